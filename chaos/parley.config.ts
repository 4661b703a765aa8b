import { join } from 'node:path';
import type { ParleyConfig } from '../src/config';
import type { ActionContext, ActionOptions, Limit, Reconciliation } from '../src/config/actions';
import type { TurnReady } from '../src/domain/shared/turns';
import { LIMITS, MANAGERS, MANAGERS_NEEDED } from './checks/approvals';
import { PLACEHOLDER } from './checks/chats';
import { BUDGETS } from './checks/limits';
import { billing, clerk } from './host/agents';
import { record } from './host/calls';
import { Ledger } from './host/ledger';
import { execute, reconcile, type RefundCall, type RefundCode } from './host/refunds';
import { Random } from './random';
import { SETTLE_S, TIMEOUT_S } from './schedule';
import { callsFile, hostUrl, readSettings, ROLLED_BACK_VARIABLE, TELEGRAM_CHANNEL } from './settings';

/*
 * The configuration of the run's workers and API processes. A `rollback` fault restarts one of them on an earlier
 * version, which lacks the action and the agent named `added`, and one `authorizeConfirmation`.
 */

const settings = readSettings();
const isCurrent = !process.env[ROLLED_BACK_VARIABLE];
const ledger = new Ledger(settings.ledger);
const atHost = (path: string) => ({ url: hostUrl(settings, path), secret: 'a host on loopback' });

/** The share of calls to a hook in the worker that forget an `await`. */
const CARELESS_HOOKS = 0.05;

function perhapsLeaveRejection(subject: string): void {
  if (!new Random(settings.seed, 'rejection', subject).chance(CARELESS_HOOKS)) return;
  record(callsFile(settings), { kind: 'rejection', subject: `rejection in ${subject}`, text: '' });
  void Promise.reject(new Error(`A promise that the chaos run leaves behind in ${subject}`));
}

const refund = (code: RefundCode): ActionOptions => ({
  code,
  description: 'Refund an order',
  input: {
    type: 'object',
    properties: { order_id: { type: 'string' }, amount: { type: 'integer' } },
    required: ['order_id'],
  },
  timeoutS: TIMEOUT_S,
  settleS: SETTLE_S,
});

type Args = Record<string, unknown>;

const callOf = (ctx: ActionContext, args: Args): RefundCall => ({
  code: 'in_worker',
  arguments: { order_id: String(args.order_id), amount: args.amount as number | undefined },
  idempotency_key: ctx.idempotencyKey,
  attempt: ctx.attempt,
  confirmed_by: ctx.confirmedBy,
  approved_by: ctx.approvals.map(({ by }) => by),
  deadline: ctx.deadline.toISOString(),
});

const hooksInWorker = {
  preview(_ctx: unknown, args: Args): string {
    perhapsLeaveRejection(`the preview of ${String(args.order_id)}`);
    return `Refund ${String(args.order_id)}?`;
  },
  execute(ctx: ActionContext, args: Args): Promise<{ message: string }> {
    perhapsLeaveRejection(`the execution of ${String(args.order_id)}`);
    return new Promise((resolve, reject) => {
      const hangUp = (): void => reject(new Error('The connection was lost'));
      execute(settings.seed, ledger, callOf(ctx, args), hangUp).then(resolve, reject);
    });
  },
  async reconcile(ctx: ActionContext, args: Args): Promise<Reconciliation> {
    const found = await reconcile(ledger, callOf(ctx, args));
    return found.outcome === 'applied' ? found : { outcome: 'not_applied', safeToRetry: found.safe_to_retry };
  },
};

const stages = {
  approval(_ctx: unknown, args: Args) {
    const amount = Number(args.amount);
    if (amount < LIMITS.automatic) return [];
    const managers = amount > LIMITS.customerAlone ? [{ by: 'group:managers', count: MANAGERS_NEEDED }] : [];
    return [{ by: 'customer' }, ...managers];
  },
  reviewAmendment: (_ctx: unknown, before: Args, after: Args) =>
    Number(after.amount) < Number(before.amount) ? ('keep' as const) : ('reconfirm' as const),
};

const budget = { sum: ({ amount }: Args) => Number(amount), over: [{ by: 'group:managers' }] };
const perCustomer: Limit = { name: 'customer', per: 'customer', ...BUDGETS.customer, ...budget };
const shared: Limit = { name: 'shared', ...BUDGETS.shared, ...budget };

/** It is noted in the worker, since a host that is frozen would note it late. */
function executeNoted(ctx: ActionContext, args: Args): Promise<{ message: string }> {
  record(callsFile(settings), { kind: 'attempt', subject: String(args.order_id), text: '' });
  return hooksInWorker.execute(ctx, args);
}

const authorizeConfirmation = ({ confirmedBy, customer }: ActionContext): boolean => confirmedBy === customer.id;
const remoteAgent = { ...atHost('agent'), timeoutS: 15 };

export default {
  database: settings.database,
  console: false,
  publicUrl: settings.publicUrl,
  journalSweepS: 1,
  // So few that waiters are often parked, as they are at scale.
  maxLongPolls: 8,
  groups: { managers: MANAGERS },
  onEvent({ id, type, data }) {
    if (type === 'turn.ready')
      record(callsFile(settings), { kind: type, subject: (data as TurnReady).turn_id, text: '' });
    perhapsLeaveRejection(`the event ${id}`);
  },
  actions: [
    { ...refund('fenced'), ...atHost('refund'), hooks: ['reconcile'] },
    { ...refund('brief'), ...atHost('refund'), hooks: ['reconcile'], confirmTtlS: 5 },
    { ...refund('punctual'), ...atHost('refund'), hooks: ['reconcile'] },
    { ...refund('automatic'), ...atHost('refund'), hooks: ['reconcile'], approval: [] },
    { ...refund('blind'), ...atHost('refund') },
    { ...refund('in_worker'), ...hooksInWorker, ...(isCurrent && { authorizeConfirmation }) },
    { ...refund('staged'), ...hooksInWorker, ...stages },
    { ...refund('limited'), ...hooksInWorker, ...stages, limits: [perCustomer] },
    { ...refund('pooled'), ...hooksInWorker, ...stages, limits: [perCustomer, shared] },
    { ...refund('pausable'), ...hooksInWorker, execute: executeNoted },
    { ...refund('remembered'), ...hooksInWorker, remember: true },
    { ...refund('deferred'), ...atHost('payout'), hooks: ['reconcile'] },
    ...(isCurrent ? [{ ...refund('added'), ...hooksInWorker }] : []),
  ],
  channels: {
    chat: { ...atHost('chat'), refreshS: 3, ceilingS: 8, timeoutS: TIMEOUT_S },
    [TELEGRAM_CHANNEL]: { telegram: settings.telegram, agent: 'clerk', placeholder: PLACEHOLDER, timeoutS: TIMEOUT_S },
  },
  agents: {
    remote: remoteAgent,
    billing: { run: billing, actions: ['in_worker'], retrySafe: true },
    clerk: { run: clerk, actions: ['in_worker'], retrySafe: true },
    child: { command: [process.execPath, join(__dirname, 'host/child.mjs'), callsFile(settings)], timeoutS: 15 },
    ...(isCurrent && { added: remoteAgent }),
  },
} satisfies ParleyConfig;
