import { eventually, operator, unique } from '../support/parley';
import { restClient } from '../support/rest';
import { node } from './support';

const env = { PORT: '0', TASK_QUEUE: unique('shop') };

async function startShop() {
  const child = await node(['node_modules/jiti/lib/jiti-cli.mjs', 'examples/embedded/main.ts'], env);
  const [, url] = await child.printed(/The shop is at (\S+)\n/);
  const as = (login) => restClient(url, { cookie: `login=${login}` });
  return { child, customer: as('demo-1'), other: as('demo-2'), stranger: restClient(url) };
}

let shop;
beforeAll(async () => void (shop = await startShop()), 180_000);

const only = (path) =>
  eventually(async () => {
    const { items } = (await shop.customer.get(path)).body;
    expect(items).toHaveLength(1);
    return items[0].id;
  });

test("the shop's own workflow asks, proposes and delegates, across a kill -9", async () => {
  const order = unique('order');
  expect((await shop.customer.post(`/returns/${order}`)).status).toBe(202);
  const question = `/parley/v1/clarifications/${await only('/parley/v1/clarifications?status=pending')}`;
  expect((await shop.other.get(question)).status).toBe(404);

  await shop.child.kill();
  shop = await startShop();
  await shop.customer.command(`${question}/answer`, {
    answers: [{ question_id: 'why', selected_options: ['Damaged'] }],
  });
  const action = await only('/parley/v1/actions?status=awaiting_confirmation');
  await shop.customer.command(`/parley/v1/actions/${action}/confirm`, {});

  const [, note] = await shop.child.printed(/Closed the ticket for \S+ (.*)\n/);
  expect(note).toBe(`For the file: Order ${order} was refunded. Reason: Damaged.`);
  expect(shop.child.stdout.match(/Paid the refund/g)).toHaveLength(1);
  expect(shop.child.stdout).toMatch(/Audit: parleyExecuteAction[^]*Audit: closeTicket/);
}, 120_000);

test.each([
  ['XX00', 'refused', ['lock', 'stop', 'resume', 'unlock']],
  ['DE89', 'succeeded', ['lock', 'stop', 'pay']],
])(
  'closing an account with the IBAN %s is %s, though its worker is killed at each step',
  async (iban, status, steps) => {
    expect((await shop.customer.post(`/leave/${iban}`)).status).toBe(202);
    const path = `/parley/v1/actions/${await only('/parley/v1/actions?status=awaiting_confirmation')}`;
    const { idempotency_key: key } = (await shop.customer.command(`${path}/confirm`, {})).body;

    let log = '';
    for (const step of steps) {
      await shop.child.printed(new RegExp(`Begun: ${step} .*${key}`));
      await shop.child.kill();
      log += shop.child.stdout;
      shop = await startShop();
    }
    const [, note] = await shop.child.printed(/Closed the ticket for cus_1: (.*)\n/);
    // The shop would join the next request to this one, while its workflow is open.
    await operator('leave/cus_1').result();
    const action = (await shop.customer.get(path)).body;
    expect(action).toMatchObject({ status, message: note, attempts: 1, ref: `close_account-${key}-1` });
    expect(action.timeline.map(({ event }) => event).slice(-2)).toEqual(['submitted', status]);
    const done = [...(log + shop.child.stdout).matchAll(new RegExp(`Done: (\\w+) .*${key}`, 'g'))].map(
      ([, step]) => step,
    );
    // A kill that comes just after a step has it run again, under the same key.
    expect(done.filter((step, index) => step !== done[index - 1])).toEqual(steps);
  },
  400_000,
);

test("the shop and Parley each keep their own errors, and the shop's hooks cover both", async () => {
  const [own, mounted] = [await shop.stranger.post('/returns/A'), await shop.stranger.get('/parley/v1/actions')];
  expect(own).toMatchObject({ status: 401, body: { sorry: 'Please sign in.' } });
  expect(mounted).toMatchObject({ status: 401, body: { code: 'unauthenticated' } });
  expect([own, mounted].map(({ headers }) => headers.get('x-served-by'))).toEqual(['shop', 'shop']);
  expect((await shop.customer.get('/parley/nothing')).body).toMatchObject({ code: 'not_found' });
  expect((await shop.customer.get('/nothing')).body).toMatchObject({ error: 'Not Found' });
});

test('each has its own API docs', async () => {
  const { get } = shop.stranger;
  const own = (await get('/docs/json')).body;
  expect([own.info.title, Object.keys(own.paths)]).toEqual(['Shop', ['/returns/{order}', '/leave/{iban}']]);
  expect((await get('/parley/docs/json')).body).toMatchObject({
    info: { title: 'Parley' },
    servers: [{ url: '/parley' }],
  });
  const scripts = [...(await get('/parley/docs')).body.matchAll(/src="([^"]+)"/g)].map(([, src]) => src);
  expect(scripts.length).toBeGreaterThan(0);
  for (const src of scripts)
    expect([src, (await get(src)).status]).toEqual([expect.stringMatching(/^\/parley\//), 200]);
});
