import type { Action } from '../../src/domain/actions/resource';
import { checkRepeats, type RepeatStory } from '../checks/repeats';
import type { Random } from '../random';
import { followToEnd, prepared } from './actions';
import type { Workload, World } from './workload';

const ROUNDS = 3;

/** An agent proposes one refund again and again, under a policy that asks nobody. */
export function repeats(world: World): Workload {
  const { api } = world;
  const stories: RepeatStory[] = [];

  /** As an MCP client does after a broken stream, in a later turn, or over REST. A twin that is open may refuse it. */
  async function propose({ order, customer }: RepeatStory, round: number, random: Random): Promise<string | undefined> {
    const call = { session_id: order, customer: { id: customer }, arguments: { order_id: order } };
    const name = `${order}-${round}`;
    const way = random.pick(['the same call', 'a later turn', 'REST']);
    if (way !== 'REST') {
      return (await api.callTool('automatic', way === 'a later turn' ? { ...call, turn_id: name } : call)).id;
    }
    const { status, body } = await api.tryCreate<Action>('/v1/actions', { ...call, code: 'automatic' }, name);
    return status === 409 ? undefined : body.id;
  }

  return {
    async play(index, random) {
      const story: RepeatStory = { order: `repeat-${index}`, customer: `customer-${index}`, asked: 0, agreed: false };
      const by = story.customer;
      stories.push(story);

      for (let round = 0; round < ROUNDS; round++) {
        const id = await propose(story, round, random);
        if (!id) continue;
        const path = `/v1/actions/${id}`;
        if ((await prepared(world, await api.get<Action>(path))).status === 'awaiting_confirmation') {
          story.asked++;
          // The customer says yes at most once. That same message is then delivered at each later prompt too.
          story.agreed ||= random.chance(0.5);
          if (story.agreed) await api.command(`/v1/sessions/${story.order}/reply`, { text: 'Yes', by }, 'yes');
          await api.command(`${path}/decline`, { by });
        }
        await followToEnd(world, path, random);
      }
    },

    judge: async ({ ledger }) => checkRepeats(stories, ledger),
  };
}
