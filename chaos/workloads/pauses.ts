import { setTimeout as pause } from 'node:timers/promises';
import { PAUSE_SETTLES_MS, type Pause } from '../../src/domain/actions/pauses';
import { checkPauses, type PauseStory, type Span } from '../checks/pauses';
import { OVERDUE_MS } from '../schedule';
import { followToEnd, proposeRefund } from './actions';
import { withFinal, type Workload, type World } from './workload';

type Story = Omit<PauseStory, 'final'> & { path: string };

/** One refund is confirmed as a pause begins, and another during it. Pauses overlap, and cover only `pausable`. */
export function pauses(world: World): Workload {
  const { api } = world;
  const stories: Story[] = [];
  const spans: Span[] = [];

  async function propose(order: string): Promise<Story> {
    const { id } = await proposeRefund(world, { code: 'pausable', order });
    const story = { path: `/v1/actions/${id}`, order, approved: false, seen: [] };
    stories.push(story);
    return story;
  }

  async function confirm(story: Story): Promise<void> {
    story.approved = (await api.command(`${story.path}/confirm`, { by: story.order })).status === 200;
  }

  return {
    async play(index, random) {
      const name = `paused-${index}`;
      const both = await Promise.all([propose(`${name}-racing`), propose(`${name}-held`)]);
      async function hold(forMs: number): Promise<void> {
        const { id } = await api.create<Pause>('/v1/pauses', { codes: ['pausable'], reason: name, by: 'ops' }, name);
        const from = Date.now();
        await confirm(both[1]);
        await pause(forMs);
        spans.push({ from, to: Date.now() });
        await api.delete(`/v1/pauses/${id}`);
      }
      await Promise.all([
        hold(random.between(1000, OVERDUE_MS)),
        pause(random.between(0, PAUSE_SETTLES_MS / 4)).then(() => confirm(both[0])),
      ]);
      await Promise.all(both.map(async ({ path, seen }) => seen.push(...(await followToEnd(world, path, random)))));
    },

    judge: async ({ ledger, calls }) => checkPauses(spans, await withFinal(world, stories), ledger, calls),
  };
}
