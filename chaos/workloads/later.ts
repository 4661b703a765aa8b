import { setTimeout as pause } from 'node:timers/promises';
import type { Action } from '../../src/domain/actions/resource';
import { eventIdPrefix } from '../../src/domain/shared/events';
import { checkPayouts, checkTurns, wasWoken, type PayoutStory, type TurnStory } from '../checks/later';
import { readCalls } from '../host/calls';
import { BY_WEBHOOK } from '../host/refunds';
import { callsFile, type Settings } from '../settings';
import { followToEnd, isUnderWay, prepared, proposeRefund } from './actions';
import { withFinal, type Workload, type World } from './workload';

/** Several times what the loss of a worker delays an event. */
const WAKING = { looks: 90, gapMs: 1000 };

/** The host says that a payout is pending. Its `reconcile` settles every other one, and its webhook the rest. */
export function payouts(world: World): Workload {
  const { api } = world;
  const stories: (Omit<PayoutStory, 'final'> & { path: string })[] = [];
  return {
    async play(index, random) {
      const order = `payout-${index}${index % 2 ? '' : BY_WEBHOOK}`;
      const { id } = await proposeRefund(world, { code: 'deferred', order });
      const story: (typeof stories)[number] = { path: `/v1/actions/${id}`, order, seen: [] };
      stories.push(story);
      await api.command(`${story.path}/confirm`, { by: order });
      story.seen.push(...(await followToEnd(world, story.path, random)));
      if (!story.seen.includes('submitted')) return;

      if (order.endsWith(BY_WEBHOOK)) {
        story.found = (await api.list<Action>(`/v1/actions?ref=${order}`)).map((action) => action.id);
        const body = { outcome: 'applied', ref: order, by: 'provider' };
        const deliver = (found: string) => api.command(`/v1/actions/${found}/resolve`, body, order);
        await Promise.all([...story.found, ...story.found].map(deliver));
      }
      await api.waitFor<Action>(story.path, (action) => action.status !== 'submitted' && !isUnderWay(action));
    },
    judge: async ({ ledger }) => checkPayouts(await withFinal(world, stories), ledger),
  };
}

/** A turn ends at a call that needs its customer. At `turn.ready` it runs twice, and the customer says yes to anything. */
export function turns(world: World, settings: Settings): Workload {
  const { api, operator } = world;
  const stories: (Omit<TurnStory, 'final' | 'lostEvents'> & { path: string })[] = [];
  return {
    async play(index, random) {
      const order = `turn-${index}`;
      const call = { session_id: order, turn_id: order, customer: { id: order }, arguments: { order_id: order } };
      const run = () => api.callTool('fenced', { ...call, suspend: true });
      const confirm = async (id: string): Promise<void> => {
        // With no worker, the call returns before there is a prompt to confirm.
        await prepared(world, await api.get<Action>(`/v1/actions/${id}`));
        await api.command(`/v1/actions/${id}/confirm`, { by: order });
      };
      const { id, suspended } = await run();
      // The operator ended it first.
      if (!id || !suspended) return;
      const story: (typeof stories)[number] = { path: `/v1/actions/${id}`, order, seen: [], rejoined: [] };
      stories.push(story);
      await confirm(id);
      story.seen.push(...(await followToEnd(world, story.path, random)));

      for (let look = 0; look < WAKING.looks && !wasWoken(order, readCalls(callsFile(settings))); look++)
        await pause(WAKING.gapMs);
      story.rejoined = (await Promise.all([run(), run()])).map((result) => result.id);
      for (const other of story.rejoined) if (other && other !== id) await confirm(other);
    },
    async judge({ ledger, calls }) {
      const ended = (await withFinal<(typeof stories)[number], Action>(world, stories)).map((story) => ({
        ...story,
        lostEvents: operator.hasEndedAny(eventIdPrefix(story.final.idempotency_key)),
      }));
      return checkTurns(ended, ledger, calls);
    },
  };
}
