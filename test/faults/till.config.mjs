// The configuration of the processes that the crash tests kill. Its hooks tell the test's till how far they have got.
import { randomUUID } from 'node:crypto';
import { Webhook } from 'standardwebhooks';

export function tillConfig({ url, secret, taskQueue }) {
  async function tell(step, { attempt }) {
    const [id, now, body] = [randomUUID(), new Date(), JSON.stringify({ step, attempt })];
    const headers = {
      'webhook-id': id,
      'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
      'webhook-signature': new Webhook(secret).sign(id, now, body),
    };
    return (await fetch(url, { method: 'POST', headers, body })).json();
  }

  const refund = {
    description: 'Refund an order',
    input: { type: 'object' },
    // An attempt that a slow machine starts too late is used up, unharmed.
    maxAttempts: 20,
    timeoutS: 6,
    settleS: 0.2,
    preview: () => 'Refund it?',
    // It ignores `ctx.signal`, as careless code would.
    async execute(ctx) {
      await tell('enter', ctx);
      const { paid } = await tell('commit', ctx);
      if (!paid) throw Object.assign(new Error('This attempt was fenced'), { outcome: 'retryable_failed' });
      return { message: 'Refunded' };
    },
  };
  const reconcile = (ctx) => tell('reconcile', ctx);
  return {
    taskQueue,
    actions: [
      { ...refund, code: 'reconciled', reconcile },
      { ...refund, code: 'patient', reconcile, timeoutS: 60 },
      { ...refund, code: 'blind' },
    ],
  };
}

/** Each poll that a frozen worker has open loses a task until that task times out, so it opens as few as it can. */
const fewPolls = {
  name: 'few-polls',
  configureWorker: (options) => ({
    ...options,
    maxConcurrentActivityTaskExecutions: 1,
    maxConcurrentActivityTaskPolls: 1,
    maxConcurrentWorkflowTaskPolls: 2,
  }),
};

export default process.env.TILL && { ...tillConfig(JSON.parse(process.env.TILL)), plugins: [fewPolls] };
