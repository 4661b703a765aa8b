import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { propose } from '../actions/support';
import { newSecret, withHost } from '../support/host';
import { unique, withParley } from '../support/parley';
import { folderWith, Process, ROOT } from '../support/processes';

const HOST = join(ROOT, 'examples/python-host/host.py');
const BY = { by: 'cus_1' };

async function startPython() {
  const secret = newSecret();
  const python = new Process('python3', [HOST, '--port', '0'], { cwd: folderWith(), env: { REFUND_SECRET: secret } });
  const [, url] = await python.printed(/ready at (\S+)\n/);

  async function call(body, { signedWith = secret, at = new Date() } = {}) {
    const payload = JSON.stringify({ customer: { id: 'cus_1' }, arguments: { order_id: 'A-1001' }, ...body });
    const headers = {
      'webhook-id': 'msg_1',
      'webhook-timestamp': String(Math.floor(at.getTime() / 1000)),
      'webhook-signature': new Webhook(signedWith).sign('msg_1', at, payload),
    };
    const response = await fetch(url, { method: 'POST', headers, body: payload });
    return { status: response.status, body: await response.json() };
  }
  return { url, secret, call };
}

/** The example's own configuration, pointed at this test's host. */
async function exampleConfig(changes) {
  const { default: config } = await import('../../examples/python-host/parley.config.mjs');
  return { actions: config.actions.map((action) => ({ ...action, ...changes })) };
}

const refund = (desk, id) => propose(desk, 'refund_order', { id }, { session_id: unique() });

test('the Python host previews and refunds an order, once, while its secret is being rotated', async () => {
  const { url, secret } = await startPython();
  await withParley(await exampleConfig({ url, secret: [newSecret(), secret] }), {}, async (desk) => {
    const action = await refund(desk, 'A-1001');
    expect(action.prompt).toBe('Refund $42.00 for order A-1001?');
    await action.send('confirm', BY);
    expect(await action.reaches('succeeded')).toMatchObject({
      message: 'Refunded $42.00 for order A-1001.',
      data: { cents: 4200 },
    });
    expect(await refund(desk, 'A-1001')).toMatchObject({
      status: 'refused',
      message: 'This order has already been refunded.',
    });
    expect(await refund(desk, 'B-2001')).toMatchObject({ status: 'refused', message: 'There is no such order.' });
  });
});

test('a refund whose reply is lost on the way back is found in the Python host', async () => {
  const python = await startPython();
  async function lossy({ body }, response) {
    const reply = await python.call(body);
    return body.hook === 'execute' ? response.destroy() : reply.body;
  }
  await withHost(lossy, async ({ url, secret, calls }) => {
    await withParley(await exampleConfig({ url, secret }), {}, async (desk) => {
      const action = await refund(desk, 'A-1002');
      await action.send('confirm', BY);
      expect((await action.reaches('succeeded')).message).toBe('Refunded $19.99 for order A-1002.');
      expect(calls.map(({ body }) => body.hook)).toEqual(['preview', 'execute', 'reconcile']);
    });
  });
});

test('an attempt that the Python host has reported as not applied can never commit, and the next one can', async () => {
  const { call } = await startPython();
  const hook = async (name, attempt) => (await call({ hook: name, idempotency_key: 'key', attempt })).body;
  expect(await hook('reconcile', 1)).toEqual({ outcome: 'not_applied', safe_to_retry: true });
  expect(await hook('execute', 1)).toMatchObject({ outcome: 'retryable_failed' });
  expect(await hook('execute', 2)).toMatchObject({ data: { cents: 4200 } });
  expect(await hook('reconcile', 2)).toMatchObject({ outcome: 'applied' });
});

test('the Python host answers 401 to another secret and to an old signature, and refunds nothing', async () => {
  const { call } = await startPython();
  const execute = { hook: 'execute', idempotency_key: 'key', attempt: 1 };
  expect((await call(execute, { signedWith: newSecret() })).status).toBe(401);
  expect((await call(execute, { at: new Date(Date.now() - 600_000) })).status).toBe(401);
  expect((await call({ ...execute, hook: 'reconcile' })).body.outcome).toBe('not_applied');
});

test('the Python host does not start without a secret', async () => {
  const { code, stderr } = await new Process('python3', [HOST, '--port', '0'], {
    cwd: folderWith(),
    env: { REFUND_SECRET: '' },
  }).exited;
  expect(code).toBe(1);
  expect(stderr).toContain('Set REFUND_SECRET');
});
