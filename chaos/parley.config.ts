import { join } from 'node:path';
import type { ParleyConfig } from '../src/config';
import type { ActionContext, ActionOptions, Reconciliation } from '../src/config/actions';
import { Ledger } from './host/ledger';
import { execute, reconcile, type RefundCall, type RefundCode } from './host/refunds';
import { SETTLE_S, TIMEOUT_S } from './schedule';
import { hostUrl, journalFile, readSettings } from './settings';

/* The configuration of the run's workers and API processes. */

const settings = readSettings();
const ledger = new Ledger(settings.database);
const atHost = (path: string) => ({ url: hostUrl(settings, path), secret: 'a host on loopback' });

const refund = (code: RefundCode): ActionOptions => ({
  code,
  description: 'Refund an order',
  input: { type: 'object', properties: { order_id: { type: 'string' } }, required: ['order_id'] },
  timeoutS: TIMEOUT_S,
  settleS: SETTLE_S,
});

const callOf = (ctx: ActionContext, args: Record<string, unknown>): RefundCall => ({
  code: 'in_worker',
  arguments: { order_id: String(args.order_id) },
  idempotency_key: ctx.idempotencyKey,
  attempt: ctx.attempt,
  confirmed_by: ctx.confirmedBy,
  deadline: ctx.deadline.toISOString(),
});

export default {
  database: settings.database,
  console: false,
  actions: [
    { ...refund('fenced'), ...atHost('refund'), hooks: ['reconcile'] },
    { ...refund('brief'), ...atHost('refund'), hooks: ['reconcile'], confirmTtlS: 5 },
    { ...refund('punctual'), ...atHost('refund'), hooks: ['reconcile'] },
    { ...refund('blind'), ...atHost('refund') },
    {
      ...refund('in_worker'),
      preview: (_ctx, args) => `Refund ${String(args.order_id)}?`,
      execute: (ctx, args) =>
        new Promise((resolve, reject) => {
          const hangUp = (): void => reject(new Error('The connection was lost'));
          execute(settings.seed, ledger, callOf(ctx, args), hangUp).then(resolve, reject);
        }),
      async reconcile(ctx, args): Promise<Reconciliation> {
        const found = await reconcile(ledger, callOf(ctx, args));
        return found.outcome === 'applied' ? found : { outcome: 'not_applied', safeToRetry: found.safe_to_retry };
      },
    },
  ],
  channels: { chat: { ...atHost('chat'), refreshS: 3, ceilingS: 8, timeoutS: TIMEOUT_S } },
  agents: {
    remote: { ...atHost('agent'), timeoutS: 15 },
    child: { command: [process.execPath, join(__dirname, 'host/child.mjs'), journalFile(settings)], timeoutS: 15 },
  },
} satisfies ParleyConfig;
