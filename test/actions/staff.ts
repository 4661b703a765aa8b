import { join } from 'node:path';
import { z } from 'zod';
import { receiver } from '../support/host';
import { sharedParley } from '../support/parley';
import { folderWith } from '../support/processes';
import { createShop, propose } from './support';

export const CUSTOMER = { by: 'customer' };
export const MANAGER = { by: 'group:managers' };

/** A shop with tiers, staff, logins and a journal. An order's script can replace the policy and the review. */
export function staffedDesk(settings = {}) {
  const shop = createShop();
  const scripts = new Map();
  const directors = new Set(['dana']);
  const heard = receiver();
  const tiers = ({ amount }) => (amount < 20 ? [] : amount <= 200 ? [CUSTOMER] : [CUSTOMER, MANAGER]);
  const lowerOnly = (before, after) => (after.amount < before.amount ? 'keep' : 'refuse');
  const tiered = {
    ...shop.actions[0],
    code: 'tiered',
    input: z.strictObject({ order_id: z.string(), amount: z.number().positive() }),
    dedupeKey: (_customer, { order_id }) => order_id,
    approval: (_ctx, args) => (scripts.get(args.order_id).approval ?? tiers)(args),
    reviewAmendment: (_ctx, before, after) => (scripts.get(before.order_id).review ?? lowerOnly)(before, after),
  };
  const { authorizeConfirmation } = shop.actions.find(({ code }) => code === 'guarded');

  const desk = sharedParley({
    actions: [
      ...shop.actions,
      tiered,
      { ...tiered, code: 'tiered_and_guarded', authorizeConfirmation },
      { ...tiered, code: 'tiered_by_arguments', dedupeKey: undefined },
    ],
    groups: {
      managers: ['mia', 'max'],
      directors: () => [...directors],
      broken: () => Promise.reject(new Error('Down')),
    },
    auth: {
      keys: [
        { key: 'service-key', role: 'service' },
        { key: 'agent-key', role: 'agent' },
      ],
      tokenSecret: 'a secret that is long enough for a test of tokens',
    },
    database: `file:${join(folderWith(), 'parley.db')}`,
    onEvent: heard.onEvent,
    ...settings,
  });

  const service = () => desk.api.as('service-key');
  return {
    desk,
    shop,
    directors,
    service,
    heard,
    /** The API as a person whose token covers these sessions. */
    async person(subject, ...session_ids) {
      return desk.api.as((await service().post('/v1/tokens', { subject, session_ids })).body.token);
    },
    async refund(amount, { code = 'tiered', session_id, ...script } = {}) {
      const order = shop.order(script);
      scripts.set(order.id, script);
      const extra = { arguments: { order_id: order.id, amount }, ...(session_id && { session_id }) };
      return { order, ...(await propose({ api: service() }, code, order, extra)) };
    },
  };
}
