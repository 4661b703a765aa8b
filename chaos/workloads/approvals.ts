import { setTimeout as pause } from 'node:timers/promises';
import type { Action } from '../../src/domain/actions/resource';
import { checkApprovals, MANAGERS, type ApprovalStory } from '../checks/approvals';
import type { Random } from '../random';
import { followToEnd, prepared } from './actions';
import { withFinal, type Workload, type World } from './workload';

/** On each side of each limit of the policy, and mostly above both. */
const AMOUNTS = [10, 20, 200, 201, 300, 400, 500];
const AMENDING = 0.3;
/** After these, amendments stop, so that the votes can add up. */
const ROUNDS_WITH_AMENDMENTS = 3;
/** A round in which everyone votes meets at least one stage. */
const MOST_ROUNDS = ROUNDS_WITH_AMENDMENTS + 4;
const LONGEST_DELAY_MS = 400;

type Story = Omit<ApprovalStory, 'final'> & { path: string };

export function approvals(world: World): Workload {
  const { api } = world;
  const stories: Story[] = [];

  /** Everyone looks at the action, and then all vote or amend at about the same time, in turn or out of it. */
  async function playRound(story: Story, shown: Action, mayAmend: boolean, random: Random): Promise<void> {
    const revision = shown.approval?.revision ?? 1;
    const amount = Number(shown.arguments.amount);
    const people = [shown.customer.id, ...MANAGERS];

    async function vote(by: string): Promise<void> {
      const { status } = await api.command(`${story.path}/confirm`, { by, revision });
      story.votes.push({ by, revision, amount, status });
    }
    async function amend(by: string, to: number): Promise<void> {
      const body = { by, revision, arguments: { ...shown.arguments, amount: to } };
      if ((await api.command(`${story.path}/amend`, body)).status === 200) story.amended.push(revision);
    }
    const amenders = people.filter(() => mayAmend && random.chance(AMENDING));
    const moves = [
      ...[...people, random.pick([...people, 'stranger'])].map((by) => () => vote(by)),
      ...amenders.map((by) => amend.bind(null, by, random.pick(AMOUNTS.filter((other) => other !== amount)))),
    ];
    await Promise.all(moves.map((move) => pause(random.between(0, LONGEST_DELAY_MS)).then(move)));
  }

  return {
    async play(index, random) {
      const [order, amount] = [`staged-${index}`, random.pick(AMOUNTS)];
      const args = { order_id: order, amount };
      const proposal = { session_id: order, code: 'staged', arguments: args, customer: { id: `customer-${index}` } };
      let shown = await prepared(world, await api.create<Action>('/v1/actions', proposal, order));
      const path = `/v1/actions/${shown.id}`;
      const story: Story = { path, order, proposedAmount: amount, votes: [], amended: [], seen: [] };
      stories.push(story);

      for (let round = 0; shown.status === 'awaiting_confirmation'; round++) {
        if (round === MOST_ROUNDS)
          throw new Error(`${shown.id} still waits, though everyone has voted again and again`);
        await playRound(story, shown, round < ROUNDS_WITH_AMENDMENTS, random);
        shown = await api.get<Action>(path);
      }
      story.seen.push(...(await followToEnd(world, path, random)));
    },

    async judge({ ledger }) {
      const rows = ledger.filter(({ order_id }) => order_id.startsWith('staged-'));
      return checkApprovals(await withFinal(world, stories), rows);
    },
  };
}
