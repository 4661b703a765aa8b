import type { Grant } from '../../src/domain/actions/grants';
import { checkGrants, type GrantStory } from '../checks/grants';
import type { Random } from '../random';
import { followToEnd, proposeRefund } from './actions';
import { inParallel, withFinal, type Workload, type World } from './workload';

type Story = Omit<GrantStory, 'final'> & { path: string };

/** A customer allows refunds for the session, and takes that back. They decline whatever else they are asked. */
export function grants(world: World): Workload {
  const { api } = world;
  const stories: Story[] = [];
  const revoked = new Map<string, Random>();

  async function refund(session: string, name: string, random: Random): Promise<void> {
    const [order, followsRevocation] = [`${session}-${name}`, revoked.has(session)];
    const { id, status } = await proposeRefund(world, { code: 'remembered', order, customer: session, session });
    const story: Story = { path: `/v1/actions/${id}`, order, followsRevocation, seen: [] };
    stories.push(story);
    if (status === 'awaiting_confirmation') {
      const [word, more] = name === 'first' ? ['confirm', { remember_s: 86_400 }] : ['decline', {}];
      await api.command(`${story.path}/${word}`, { by: session, ...more });
    }
    story.seen.push(...(await followToEnd(world, story.path, random)));
  }

  return {
    async play(index, random) {
      const session = `granted-${index}`;
      for (const name of ['first', 'covered']) await refund(session, name, random);
      // There is none if the database was away at the confirm.
      const [grant] = await api.list<Grant>(`/v1/grants?session_id=${session}`);
      if (!grant) return;
      await api.delete(`/v1/grants/${grant.id}`);
      revoked.set(session, random);
      await refund(session, 'revoked', random);
    },

    /** A restore may have brought a grant's row back since. */
    async wrapUp() {
      await inParallel([...revoked], ([session, random]) => refund(session, 'last', random));
    },

    judge: async ({ ledger }) => checkGrants(await withFinal(world, stories), ledger),
  };
}
