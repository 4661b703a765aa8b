import { setTimeout as pause } from 'node:timers/promises';
import type { Stream } from '../../src/domain/streams/state';
import { checkStreams, isOver, type StreamStory } from '../checks/streams';
import { withFinal, type Workload, type World } from './workload';

/** Twice this is past the channel's ceiling, so some answers go as fresh messages. */
const LONGEST_STEP_MS = 5000;

export function streams(world: World): Workload {
  const { api } = world;
  const stories: (Omit<StreamStory, 'final'> & { path: string })[] = [];

  return {
    async play(index, random) {
      const name = `stream-${index}`;
      const opening = { channel: 'chat', stream_id: name, request_id: name, reply_to: 'kim' };
      const [{ id }] = await api.createTwice<Stream>('/v1/streams', opening);
      const path = `/v1/streams/${id}`;
      const story: (typeof stories)[number] = { path, accepted: [] };
      stories.push(story);

      await pause(random.between(0, LONGEST_STEP_MS));
      await api.command(`${path}/progress`, { text: 'Half way' }, name);
      await pause(random.between(0, LONGEST_STEP_MS));

      /** With no text, it is a `stop`. */
      async function end(text: string | null): Promise<void> {
        const { status } = await api.command(`${path}/${text ? 'finish' : 'stop'}`, text ? { text } : {});
        if (status === 200) story.accepted.push(text);
      }
      await Promise.all(
        random.shuffled(['Answer A', random.pick(['Answer A', 'Answer A', 'Answer B', null])]).map(end),
      );
      await api.waitFor<Stream>(path, isOver);
    },

    judge: async ({ calls }) => checkStreams(await withFinal(world, stories), calls),
  };
}
