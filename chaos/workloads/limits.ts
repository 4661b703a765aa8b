import type { Action } from '../../src/domain/actions/resource';
import { MANAGERS } from '../checks/approvals';
import { BUDGETS, checkLimits, type LimitStory } from '../checks/limits';
import type { Random } from '../random';
import { followToEnd, proposeRefund } from './actions';
import { inParallel, withFinal, type Workload, type World } from './workload';

/** The policy asks nobody for the first. */
const AMOUNTS = [19, 19, 30, 45, 60];
const [ROUNDS, AT_ONCE] = [2, 3];
const ODDS = { amending: 0.3, declining: 0.15, managerAgrees: 0.2 };

type Story = Omit<LimitStory, 'final'> & { path: string };

/** A customer's agent proposes several refunds at once, which together are over the budgets. */
export function limits(world: World): Workload {
  const { api } = world;
  const stories: Story[] = [];
  const customers: { id: string; paidWithin: number; random: Random }[] = [];

  async function refund(customer: (typeof customers)[number], code: string, name: string, amount: number) {
    const { id, random } = customer;
    const order = `${id}-${name}`;
    let shown = await proposeRefund(world, { code, order, customer: id, amount });
    const story: Story = { path: `/v1/actions/${shown.id}`, order, amendments: 0, seen: [] };
    stories.push(story);

    for (; shown.status === 'awaiting_confirmation'; shown = await api.get<Action>(story.path)) {
      const { revision, stage = 0, stages = [] } = shown.approval ?? {};
      const isOver = stages[stage]?.by.includes('group:managers');
      const by = isOver ? random.pick(MANAGERS) : id;
      if (revision === 1 && !isOver && random.chance(ODDS.amending)) {
        const args = { order_id: order, amount: random.pick(AMOUNTS.filter((other) => other !== amount)) };
        if ((await api.command(`${story.path}/amend`, { by, revision, arguments: args })).status === 200)
          story.amendments++;
      } else {
        const agrees = random.chance(isOver ? ODDS.managerAgrees : 1 - ODDS.declining);
        await api.command(`${story.path}/${agrees ? 'confirm' : 'decline'}`, { by, revision });
      }
    }
    story.seen.push(...(await followToEnd(world, story.path, random)));
    if (story.seen.includes('succeeded') && !shown.over_limit?.length)
      customer.paidWithin += Number(shown.arguments.amount);
  }

  return {
    async play(index, random) {
      const customer = { id: `limited-${index}`, paidWithin: 0, random };
      customers.push(customer);
      for (let round = 0; round < ROUNDS; round++) {
        const refunds = Array.from({ length: AT_ONCE }, (_, each) =>
          refund(customer, random.pick(['limited', 'pooled']), `${round}-${each}`, random.pick(AMOUNTS)),
        );
        await Promise.all(refunds);
      }
    },

    /** Each asks for one more than is left, which fits if any fault has lost one of their charges. */
    async wrapUp() {
      await inParallel(customers, (customer) =>
        refund(customer, 'limited', 'last', Math.max(BUDGETS.customer.max - customer.paidWithin, 0) + 1),
      );
    },

    judge: async ({ ledger }) => checkLimits(await withFinal(world, stories), ledger),
  };
}
