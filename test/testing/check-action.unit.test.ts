import { z } from 'zod';
import { ActionRefusedError } from '../../src/domain/shared/failures';
import { actionContext, checkAction } from '../../src/testing';

/** The cases that a refund fails, when `hooksFor` replaces some hooks of one that is right. */
async function casesFailedBy(hooksFor) {
  const ledger = ['an earlier refund'];
  const pay = (key) => (ledger.push(key), { message: 'Refunded' });
  const action = {
    code: 'refund',
    input: z.object({ cents: z.number().default(500) }),
    preview: (_ctx, { cents }) => `Refund ${cents.toFixed()}?`,
    execute: ({ idempotencyKey: key }) => (ledger.includes(key) ? { message: 'Refunded' } : pay(key)),
    reconcile: ({ idempotencyKey: key }) =>
      ledger.includes(key)
        ? { outcome: 'applied', message: 'Refunded' }
        : { outcome: 'not_applied', safeToRetry: true },
  };
  return checkAction(
    { ...action, ...hooksFor({ ledger, pay, action }) },
    { arguments: {}, countEffects: async () => ledger.length },
  ).then(
    () => [],
    (error) => error.faults.map((fault) => fault.case),
  );
}

const refuse = () => Promise.reject(new ActionRefusedError('No'));

test.each([
  ['dedupes on its key', () => ({}), []],
  ['dedupes, and has no reconcile', () => ({ reconcile: undefined }), []],
  [
    'completes a lost attempt under its key',
    ({ action }) => ({ reconcile: (ctx) => ({ outcome: 'applied', ...action.execute(ctx) }) }),
    [],
  ],
  [
    'completes a lost attempt, and does not dedupe',
    ({ pay }) => ({ execute: () => pay('again'), reconcile: () => ({ outcome: 'applied', ...pay('again') }) }),
    ['reconcile', 'old attempt', 'repeated attempt'],
  ],
  ['never knows', () => ({ reconcile: () => ({ outcome: 'unknown' }) }), []],
  [
    'fences old attempts, and refuses an order that is refunded',
    ({ ledger, pay, action }) => {
      let fenced = 0;
      return {
        execute: (ctx) => (ctx.attempt <= fenced || ledger.length > 1 ? refuse() : pay(ctx.idempotencyKey)),
        reconcile: (ctx) => ((fenced = ctx.attempt), action.reconcile(ctx)),
      };
    },
    [],
  ],
  [
    'needs its binding',
    ({ action }) => ({
      bindConfirmation: (ctx) => ({ confirmed: ctx.confirmedBy, attempt: ctx.attempt }),
      execute: (ctx) => (ctx.binding.confirmed === null && ctx.binding.attempt === 0 ? action.execute(ctx) : refuse()),
    }),
    [],
  ],
  [
    'pays at every call',
    ({ pay }) => ({ execute: (ctx) => pay(ctx.idempotencyKey) }),
    ['old attempt', 'repeated attempt'],
  ],
  [
    'pays at every call, with no reconcile',
    ({ pay }) => ({ execute: () => pay(), reconcile: undefined }),
    ['repeated attempt'],
  ],
  [
    'dedupes on the attempt',
    ({ ledger, pay }) => ({
      execute: ({ attempt }) => (ledger.includes(attempt) ? { message: 'Refunded' } : pay(attempt)),
      reconcile: undefined,
    }),
    ['repeated attempt'],
  ],
  [
    'looks for an earlier payment only on a retry',
    ({ pay, action }) => ({ execute: (ctx) => (ctx.attempt === 1 ? pay(ctx.idempotencyKey) : action.execute(ctx)) }),
    ['old attempt'],
  ],
  ['never finds its payment', () => ({ reconcile: () => ({ outcome: 'not_applied' }) }), ['lost reply']],
  ['always finds a payment', () => ({ reconcile: () => ({ outcome: 'applied', message: 'Yes' }) }), ['reconcile']],
  ['cannot reconcile', () => ({ reconcile: refuse }), ['reconcile', 'reconcile']],
  ['pays in its preview', ({ pay }) => ({ preview: () => pay().message }), ['preview']],
  ['pays where countEffects does not look', () => ({ execute: () => ({ message: 'Refunded' }) }), ['lost reply']],
  ['returns no message', ({ pay }) => ({ execute: () => void pay() }), ['lost reply']],
])('a refund that %s', async (_name, hooksFor, cases) => {
  expect(await casesFailedBy(hooksFor)).toEqual(cases);
});

test('the error names the action, the case and the way out, and bad options are named too', async () => {
  let paid = 0;
  const action = {
    code: 'tip',
    input: z.object({ cents: z.number() }),
    preview: () => 'Tip?',
    execute: () => ({ message: `${++paid}` }),
  };
  const options = { arguments: { cents: 1 }, countEffects: () => paid };
  await expect(checkAction(action, options)).rejects.toThrow(
    /"tip".*\n- repeated attempt: it took effect twice.*idempotencyKey/,
  );
  await expect(checkAction(action, { ...options, arguments: {} })).rejects.toThrow(/cents/);
  await expect(checkAction(action, { ...options, countEffects: () => [] })).rejects.toThrow(/countEffects must give/);
});

test('each context is a new action, confirmed by its own customer', () => {
  const ctx = actionContext({ customer: { id: 'kim' }, attempt: 2, metadata: undefined });
  expect(ctx).toMatchObject({ confirmedBy: 'kim', approvals: [{ by: 'kim' }], attempt: 2, metadata: null });
  expect(ctx.idempotencyKey).not.toBe(actionContext().idempotencyKey);
  expect(actionContext({ confirmedBy: null })).toMatchObject({ confirmedBy: null, approvals: [] });
});
