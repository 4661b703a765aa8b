import { setTimeout as pause } from 'node:timers/promises';
import type { Subagent } from '../../src/domain/subagents/resource';
import { checkRuns, type RunStory } from '../checks/runs';
import { withFinal, type Workload, type World } from './workload';

/** About as long as a run takes, so that a cancel races with the answer. */
const LONGEST_REGRET_MS = 1500;

export function runs(world: World): Workload {
  const { api } = world;
  const stories: (Omit<RunStory, 'final'> & { path: string })[] = [];

  return {
    async play(index, random) {
      const prompt = `errand-${index}`;
      const request = { session_id: prompt, agent: random.pick(['remote', 'child', 'added']), prompt };
      const [{ id }] = await api.createTwice<Subagent>('/v1/subagents', request, prompt);
      const path = `/v1/subagents/${id}`;
      const story: (typeof stories)[number] = { path, prompt, seen: [] };
      stories.push(story);

      if (random.chance(0.2)) {
        await pause(random.between(0, LONGEST_REGRET_MS));
        if ((await api.command(`${path}/cancel`, {})).status === 200) story.seen.push('cancelled');
      }
      story.seen.push((await api.waitFor<Subagent>(path, ({ status }) => status !== 'running')).status);
    },

    judge: async ({ calls }) => checkRuns(await withFinal(world, stories), calls),
  };
}
