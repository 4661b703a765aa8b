import { once } from 'node:events';
import { fail, TEXTS } from '../streams/support';

/* The host that the recorder drives. What a hook does is in its arguments, or in the text that it is given. */

const hang = ({ signal }) => once(signal, 'abort').then(() => fail('unknown_outcome'));

/** `attempts` has each attempt's outcome, and `found` what `reconcile` says. */
const refund = {
  description: 'Refund an order',
  input: { type: 'object' },
  timeoutS: 30,
  preview(_ctx, { preview }) {
    if (preview === 'broken') throw new Error('The shop is away');
    return preview ? fail(preview) : 'Refund it?';
  },
  execute(ctx, { attempts = [], padding = 0 }) {
    const outcome = attempts[ctx.attempt - 1];
    if (outcome === 'pending') return { outcome, message: 'On its way', ref: ctx.actionId };
    if (outcome === 'hang') return hang(ctx);
    return outcome ? fail(outcome) : { message: 'Refunded', data: { receipt: 'r'.repeat(padding) } };
  },
};
const reconcile = (_ctx, { found }) => found;

const actions = [
  { ...refund, code: 'refund', maxAttempts: 2 },
  { ...refund, code: 'workflow', execute: undefined, workflow: { type: 'closeAccount', taskQueue: 'unserved' } },
  { ...refund, code: 'served', execute: undefined, workflow: { type: 'closeAccount', taskQueue: 'served' } },
  { ...refund, code: 'brief', confirmTtlS: 1 },
  { ...refund, code: 'reconciled', reconcile, timeoutS: 5, settleS: 0.1, bindConfirmation: () => ({ version: 7 }) },
  { ...refund, code: 'impatient', reconcile, reconcileForS: 1 },
  { ...refund, code: 'guarded', authorizeConfirmation: ({ confirmedBy }) => confirmedBy === 'manager' },
  {
    ...refund,
    code: 'slow',
    timeoutS: 5,
    execute: ({ signal }) =>
      once(signal, 'abort').then(() => new Promise((resolve) => setTimeout(resolve, 500, { message: 'At last' }))),
  },
];

const agents = {
  /** Asks, then proposes with a state too large for a history, then tells the outcome. */
  pausing: {
    actions: ['refund'],
    run({ resumed }) {
      if (!resumed) return { text: 'One moment', ask: { questions: [{ prompt: 'Which order?' }] } };
      if (resumed.state) return resumed.outcome.message;
      return { propose: { code: 'refund', arguments: { order: resumed.outcome.id } }, state: 's'.repeat(2000) };
    },
  },
  curious: {
    run: ({ resumed }) => ({ text: resumed ? 'One more' : 'First', ask: { questions: [{ prompt: 'Why?' }] } }),
  },
  brief: { run: () => 'Done' },
  lead: { run: ({ leadRouting }) => (leadRouting ? '{"assign": ["linus"]}' : 'pass') },
  chatty: { run: ({ member }) => `Over to @${member.handle === 'ada' ? 'linus' : 'ada'}` },
  broken: { run: () => Promise.reject(new Error('No model')) },
  stuck: { run: hang },
  hasty: { run: hang, timeoutS: 0.5 },
  crashing: { command: ['/bin/sh', '-c', 'exit 3'], retrySafe: true },
};

function channel(options = {}) {
  const hook = (name) => (_ctx, text) => {
    const [, outcome] = new RegExp(`${name}:(\\w+)`).exec(text) ?? [];
    if (outcome) fail(outcome);
  };
  const hooks = { refresh: hook('refresh'), finish: hook('finish'), send: hook('send'), invalidate: () => {} };
  return { ...hooks, ...TEXTS, refreshS: 300, ceilingS: 900, maxAttempts: 2, ...options };
}

const channels = {
  chat: channel(),
  dropped: channel(),
  lively: channel({ refreshS: 1, idleS: 300 }),
  brief: channel({ ceilingS: 1 }),
  narrow: channel({ frameBytes: 100 }),
};

export const settings = {
  unknownNameWaitS: 1,
  actions,
  agents,
  channels,
};
