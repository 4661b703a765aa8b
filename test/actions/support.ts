import { z } from 'zod';
import { DEADLINES_S, eventually, unique } from '../support/parley';

/** A shop whose hooks each test scripts for its own order, and whose ledger does not dedupe. */
export function createShop() {
  const orders = new Map();
  const hook = (name, usual) => (ctx, args) => {
    const order = orders.get(args.order_id);
    order.calls.push({ name, ctx, args });
    return (order.script[name] ?? usual)(ctx, order);
  };
  const base = {
    description: 'Refund an order',
    input: z.strictObject({ order_id: z.string(), amount: z.number().positive().default(5) }),
    preview: hook('preview', (_ctx, order) => `Refund ${order.id}?`),
    execute: hook('execute', (ctx, order) => order.commit(ctx)),
  };
  const reconcile = hook('reconcile', (_ctx, order) =>
    order.ledger.length > 0 ? { outcome: 'applied', message: 'Found it' } : { outcome: 'not_applied' },
  );
  // Long enough for a busy machine to begin an attempt, since one that misses its deadline counts too.
  const quick = { timeoutS: 8, settleS: 0.2 };

  return {
    actions: [
      { ...base, code: 'refund', matchIntent: (text) => /refund/i.test(text) },
      { ...base, ...quick, code: 'hasty' },
      {
        ...base,
        ...quick,
        code: 'reconciled',
        reconcile,
        bindConfirmation: (_ctx, args) => ({ bound: args.order_id }),
      },
      { ...base, ...quick, code: 'impatient', reconcile, reconcileForS: 1 },
      {
        ...base,
        code: 'by_schema',
        input: { properties: { amount: { type: 'integer', minimum: 1 } }, required: ['amount'] },
      },
      ...DEADLINES_S.map((confirmTtlS) => ({ ...base, code: `within_${confirmTtlS}`, confirmTtlS, maxAttempts: 1 })),
      { ...base, code: 'guarded', authorizeConfirmation: hook('authorize', (ctx) => ctx.confirmedBy === 'manager') },
      {
        ...base,
        code: 'per_order',
        dedupeKey: (_customer, args) => args.order_id,
        customerTypes: ['member'],
        confirmWords: ['oui'],
      },
    ],
    order(script = {}) {
      const order = {
        id: unique('order'),
        script,
        calls: [],
        ledger: [],
        callsTo: (name) => order.calls.filter((call) => call.name === name).map(({ ctx }) => ctx),
        commit(ctx) {
          order.ledger.push(ctx.idempotencyKey);
          return { message: 'Refunded', data: { attempt: ctx.attempt } };
        },
      };
      orders.set(order.id, order);
      return order;
    },
  };
}

export const BY = { by: 'cus_1' };

export const proposal = (code, order, extra = {}) => ({
  session_id: `session-of-${order.id}`,
  code,
  arguments: { order_id: order.id },
  customer: { id: 'cus_1', type: 'member' },
  ...extra,
});

/** Proposes an action, and gives it once its preview has run, with ways to command and follow it. */
export async function propose({ api }, code, order, extra) {
  const created = await api.post('/v1/actions', proposal(code, order, extra));
  expect([201, 202]).toContain(created.status);
  const path = `/v1/actions/${created.body.id}`;
  const read = async () => (await api.get(path)).body;
  const reaches = (status) =>
    eventually(async () => {
      const action = await read();
      expect(action.status).toBe(status);
      return action;
    });
  let action = created.body;
  if (created.status === 202)
    action = await eventually(async () => {
      const latest = await read();
      expect(latest.status).not.toBe('preparing');
      return latest;
    });
  return {
    ...action,
    path,
    read,
    reaches,
    send: (name, body, headers) => api.command(`${path}/${name}`, body, headers),
  };
}

export const eventsIn = ({ timeline }) => timeline.map(({ event }) => event);

/** A promise that a test resolves when it chooses. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}
