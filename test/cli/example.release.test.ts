import { join } from 'node:path';
import { Shop } from '../../examples/support-desk/shop';
import { withModel } from '../support/model';
import { ANY_PORTS, devReady, folderWith, Process } from '../support/processes';
import { restClient, serversOn, until } from './support';

jest.setTimeout(240_000);

async function npmStart(data, env = {}) {
  const desk = await devReady(new Process('npm', ['start', '--', '--data', data, ...ANY_PORTS], { env }));
  await desk.printed(/Kill it at any moment/);
  return desk;
}

/** Runs, in a shell and as printed, each `curl` that matches. */
async function runSuggestions(desk, wanted = /^(?!.*(thread_id|A-1005))/) {
  const replies = [];
  for (const command of desk.stdout.match(/^ *curl .*/gm).filter((line) => wanted.test(line))) {
    const { code, stdout } = await new Process('sh', ['-c', `${command} --fail --silent --noproxy '*'`]).exited;
    expect([command, code]).toEqual([command, 0]);
    replies.push(JSON.parse(stdout));
  }
  return replies;
}

async function repliesInRoom({ url }) {
  const api = restClient(url);
  let events = [];
  await until(async () => {
    const [room] = (await api.get('/rooms')).items;
    if (room) events = (await api.get(`/rooms/${room.id}/events`)).items;
    return events.some(({ kind }) => kind === 'room.activity');
  });
  return events
    .filter(({ kind }) => kind === 'message.member')
    .map(({ actor, payload }) => `${actor.id}: ${payload.text}`);
}

test('npm run demo narrates five scenes, in which each refund is paid once', async () => {
  const { code, stdout, stderr } = await new Process('npm', ['run', '--silent', 'demo']).exited;
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/wakes with: Afternoon[^]*assigns it to billing[^]*delivered by stream[^]*kill -9 \d+/);
  expect(stdout).toMatch(/executing → reconciling → succeeded[^]*Executions: 1\. Rows in the ledger: 1\./);
  expect(stdout).toMatch(/billing asks: [^]*kill -9[^]*cus_2[^]*mia: approved[^]*billing: We refunded \$300\.00/);
});

test('npm start leaves a question and a confirmation waiting, and each curl it prints works', async () => {
  const data = folderWith();
  const desk = await npmStart(data);
  expect(desk.stdout).toContain('Its agents are rule-based');
  const waitingFor = async ([, token]) => {
    const reply = await fetch(`${desk.url}/v1/actions?awaiting=me`, { headers: { authorization: `Bearer ${token}` } });
    return (await reply.json()).total;
  };
  const [customer, manager] = desk.stdout.matchAll(/#token=(\S+)/g);
  await until(async () => (await waitingFor(customer)) === 1);
  expect(await waitingFor(manager)).toBe(0);
  const [question, action, , , stream] = await runSuggestions(desk);
  expect([question.status, action.status, stream.status]).toEqual(['answered', 'succeeded', 'open']);
  expect(new Shop(join(data, 'shop.db')).ledger()).toMatchObject([{ order_id: 'A-1002', cents: 3200 }]);
  expect(await repliesInRoom(desk)).toEqual([
    'billing: A-1004 can be refunded once it arrives. @shipping, where is it?',
    'shipping: A-1004 (Bookshelf) is on its way.',
  ]);
  await desk.printed(/\[terminal\] bubble to cus_1/);
  const [small] = await runSuggestions(desk, /A-1005/);
  await until(async () => (await restClient(desk.url).get(`/actions/${small.id}`)).status === 'succeeded');
  expect(desk.stderr).toBe('');

  // Only npm is signalled. Its pipes close when everything that it started has ended.
  expect((await desk.stop()).stdout).toContain('Finishing what is under way');
  expect(serversOn(data)).toEqual({ keepers: [], servers: [] });

  const again = await npmStart(data);
  expect(again.stdout).not.toMatch(/waiting (question|refund)/);
  expect((await restClient(again.url).get('/clarifications')).items).toMatchObject([{ status: 'answered' }]);
  await again.kill();
});

test('with a base URL set, the desk asks that model', () =>
  withModel(['{"assign": ["repairs"]}', 'A model wrote this.'], async ({ baseUrl, requests }) => {
    const desk = await npmStart(folderWith(), { OPENAI_BASE_URL: baseUrl, PARLEY_MODEL: 'tiny' });
    await runSuggestions(desk, /A-1004/);
    expect(await repliesInRoom(desk)).toEqual(['repairs: A model wrote this.']);
    expect(requests.map(({ model }) => model)).toEqual(['tiny', 'tiny']);
    await desk.kill();
  }));

test('once the shop has said that an attempt did not pay, that attempt never can, and the next one may', () => {
  const shop = new Shop(join(folderWith(), 'shop.db'));
  const attempt = (number) => ({ idempotencyKey: 'key', attempt: number });
  expect(shop.findOrFence(attempt(1))).toBeUndefined();
  expect(shop.refund('A-1001', attempt(1))).toEqual({ kind: 'fenced' });
  expect(shop.refund('A-1001', attempt(2))).toMatchObject({ kind: 'paid' });
  expect(shop.refund('A-1001', attempt(3))).toEqual({ kind: 'not_refundable' });
  expect([shop.findOrFence(attempt(2))]).toEqual(shop.ledger());
});
