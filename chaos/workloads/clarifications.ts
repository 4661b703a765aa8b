import { setTimeout as pause } from 'node:timers/promises';
import type { Clarification } from '../../src/domain/clarifications/resource';
import { checkClarifications, outcomeOf, type ClarificationStory } from '../checks/clarifications';
import { withFinal, type Workload, type World } from './workload';

const answer = (by: string) => ({ answers: [{ question_id: 'q1', custom_text: `From ${by}` }], by });

/** Each command, under the outcome that it would bring about. */
const COMMANDS = [
  { wants: 'answered by ann', name: 'answer', body: answer('ann') },
  { wants: 'answered by bob', name: 'answer', body: answer('bob') },
  { wants: 'declined by cy', name: 'decline', body: { by: 'cy' } },
  { wants: 'cancelled', name: 'cancel', body: {} },
];

/** A brief one expires at about the time that its commands are sent. */
const TIMEOUTS_S = [4, 3600, 3600];
const LONGEST_THOUGHT_MS = 5000;

export function clarifications(world: World): Workload {
  const { api } = world;
  const stories: (Omit<ClarificationStory, 'final'> & { path: string })[] = [];

  return {
    async play(index, random) {
      const session = `question-${index}`;
      const request = { session_id: session, questions: [{ prompt: 'Which?' }], timeout_s: random.pick(TIMEOUTS_S) };
      const created = await api.createTwice<Clarification>('/v1/clarifications', request, session);
      const path = `/v1/clarifications/${created[0].id}`;
      const story: (typeof stories)[number] = { path, ids: created.map(({ id }) => id), seen: [], commands: [] };
      stories.push(story);

      async function wait(): Promise<void> {
        story.seen.push(outcomeOf(await api.waitFor<Clarification>(path, ({ status }) => status !== 'pending')));
      }
      const thought = pause(random.between(0, LONGEST_THOUGHT_MS));
      async function send({ wants, name, body }: (typeof COMMANDS)[number]): Promise<void> {
        await thought;
        const { status, acceptedAt } = await api.command(`${path}/${name}`, body);
        story.commands.push({ wants, status, acceptedAt });
      }
      await Promise.all([
        wait(),
        wait(),
        ...random
          .shuffled(COMMANDS)
          .slice(0, random.pick([1, 2, 3]))
          .map(send),
      ]);
    },

    judge: async () => checkClarifications(await withFinal(world, stories)),
  };
}
