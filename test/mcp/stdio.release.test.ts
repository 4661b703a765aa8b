import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { BY, createShop } from '../actions/support';
import { sharedParley, unique } from '../support/parley';
import { parley, PARLEY } from '../support/processes';
import { idOf } from './support';

const shop = createShop();
const key = unique('agent');
const desk = sharedParley({ actions: shop.actions, auth: { keys: [{ key, role: 'agent' }] } });

async function withStdio({ flags, env = { PARLEY_KEY: key }, options }, use) {
  const client = new Client({ name: 'test', version: '1' }, options);
  const args = [PARLEY, 'mcp', '--url', desk.url, ...flags];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env }));
  try {
    await use(client);
  } finally {
    await client.close();
  }
}

test.each([
  ['2025', undefined],
  ['current', { versionNegotiation: { mode: { pin: '2026-07-28' } } }],
])('a %s client asks and refunds through `parley mcp`', async (_line, options) => {
  const [session, order] = [unique(), shop.order()];
  await withStdio({ flags: ['--session', session, '--customer', BY.by], options }, async (client) => {
    const call = async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent;
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(
      expect.arrayContaining(['ask_user', 'refund', 'wait']),
    );

    const asking = call('ask_user', { question: 'Why?' });
    const answers = [{ question_id: 'q1', custom_text: 'Broken' }];
    await desk.parley.clarifications.answer(await idOf(desk.parley.clarifications, session, 'pending'), { answers });
    expect(await asking).toMatchObject({ status: 'answered', answers });

    const refunding = call('refund', { order_id: order.id });
    await desk.parley.actions.confirm(await idOf(desk.parley.actions, session, 'awaiting_confirmation'), BY);
    expect(await refunding).toMatchObject({ status: 'succeeded' });
    expect(order.ledger).toHaveLength(1);

    expect(await call('refund', { order_id: 2 ** 53 })).toMatchObject({ status: 'error', code: 'invalid_request' });
    await expect(call('confirm', {})).rejects.toThrow('no tool "confirm"');
  });
});

test('without its key, the client is told what is missing', () =>
  withStdio({ flags: ['--session', 's'], env: {} }, (client) =>
    expect(client.listTools()).rejects.toThrow(/valid key/),
  ));

test('it ends when its client closes stdin, having printed nothing', async () => {
  expect(await parley(['mcp', '--url', desk.url, '--session', 's']).exited).toMatchObject({ code: 0, stdout: '' });
});
