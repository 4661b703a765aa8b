import { existsSync } from 'node:fs';
import { withModel } from '../support/model';
import { allEnd, converse, directory, linesOf, request, rpc } from './support';

const PROTOCOLS = ['openai', 'anthropic'];
const offered = ({ tools = [] }) => tools.map((tool) => tool.function.name);

test.concurrent.each(PROTOCOLS)('over %s, the calls of one turn run in order and all go back', async (protocol) => {
  const calls = [
    ['bash', { command: 'sleep 0.1; echo 你好 world > a.txt' }],
    ['edit', { path: 'a.txt', old_string: 'world', new_string: 'there' }],
    ['read', { path: 'a.txt' }],
  ];
  const run = await converse([calls, 'Done'], { protocol, systemPrompt: 'Be brief' });
  expect(run.result).toEqual({ text: 'Done' });
  expect(run.results).toEqual(['(nothing)', 'Made 1 replacement in a.txt.', '你好 there\n']);
  expect(run.requests[0].messages).toMatchObject([{ role: 'system', content: 'Be brief' }, { content: 'Go' }]);
  expect(offered(run.requests[0])).toEqual(['read', 'write', 'edit', 'grep', 'find', 'bash']);
});

test.concurrent.each(PROTOCOLS)('over %s, bad arguments and tools not offered go back as errors', async (protocol) => {
  const cwd = directory({ 'a.txt': 'fine' });
  const calls = [
    ['read', '{"path": "a.t'],
    ['read', { path: 7 }],
    ['bash', { command: 'touch ran' }],
    ['constructor', {}],
    ['read', { path: 'a.txt' }],
  ];
  const run = await converse([calls, 'Recovered'], { protocol, tools: ['read', 'teleport'] }, { cwd });
  expect(run.result).toEqual({ text: 'Recovered' });
  expect(run.results).toEqual([...Array(4).fill(expect.stringMatching(/^Error: /)), 'fine']);
  expect(offered(run.requests[0])).toEqual(['read']);
  expect(existsSync(`${cwd}/ran`)).toBe(false);
});

test.concurrent.each(PROTOCOLS)('over %s, a 429 is waited out', async (protocol) => {
  const busy = { error: { message: 'Slow down', type: 'rate_limit_error' }, status: 429, retryAfter: 0 };
  const run = await converse([busy, 'At last'], { protocol, tools: ['none'] });
  expect(run.result).toEqual({ text: 'At last' });
  expect(run.requests.map(offered)).toEqual([[], []]);
});

test.concurrent.each(PROTOCOLS)('over %s, a reply cut off at the token limit fails the run', async (protocol) => {
  const run = await converse([{ content: 'The answer is', finishReason: 'length' }], { protocol });
  expect(run.error).toEqual({ code: -32000, message: expect.stringContaining('cut off') });
});

test.concurrent.each(PROTOCOLS)('over %s, a body that is not whole JSON fails the run', (protocol) =>
  withModel(['unseen'], async ({ baseUrl, mock }) => {
    mock.setChaos({ malformedRate: 1 });
    const { responses } = await rpc(request({ prompt: 'p', model: 'm', baseUrl, protocol }));
    expect(responses).toMatchObject([{ error: { code: -32000 } }]);
  }),
);

test.concurrent('a reply that the provider cut short with an error fails the run', async () => {
  const run = await converse([{ content: 'Half a sen', finishReason: 'error' }]);
  expect(run.error).toEqual({ code: -32000, message: expect.stringContaining('in the middle of the reply') });
});

test.concurrent('a model that ends with nothing to say has given its last text', async () => {
  const beside = { content: 'It is 42.', toolCalls: [{ name: 'find', arguments: '{"pattern":"*"}' }] };
  expect((await converse([beside, '<think>I have said it.</think>'])).result).toEqual({ text: 'It is 42.' });
});

test.concurrent('a connection that drops is tried again', () =>
  withModel(['Second try'], async ({ baseUrl, mock }) => {
    let dropped = 0;
    mock.mount('/v1/chat', { handleRequest: async ({ socket }) => dropped++ === 0 && Boolean(socket.destroy()) });
    const { responses } = await rpc(request({ prompt: 'p', model: 'm', baseUrl }));
    expect(responses).toMatchObject([{ result: { text: 'Second try' } }]);
    expect(dropped).toBe(2);
  }),
);

test.concurrent.each([
  ['openai', 'OPENAI_API_KEY', 'authorization'],
  ['anthropic', 'ANTHROPIC_API_KEY', 'x-api-key'],
])('over %s, the key in %s is sent, and reaches neither a command nor an error', (protocol, name, header) => {
  const script = [[['bash', { command: 'env' }]], { error: { message: 'Bad key sk-hunter2' }, status: 401 }];
  return withModel(script, async ({ baseUrl, mock, toolResults }) => {
    const sent = [];
    mock.mount('/v1', { handleRequest: async ({ headers }) => !sent.push(headers[header]) });
    const run = await rpc(request({ prompt: 'p', model: 'm', baseUrl, protocol }), { env: { [name]: 'sk-hunter2' } });
    expect(sent[0]).toContain('sk-hunter2');
    expect(run.responses[0].error.message).toContain('Bad key');
    expect(JSON.stringify([run, toolResults()])).not.toContain('hunter2');
  });
});

test.concurrent('a model that never stops is given 50 steps', async () => {
  const run = await converse([[['find', { pattern: '*' }]]]);
  expect(run.error).toEqual({ code: -32000, message: expect.stringContaining('50 steps') });
  expect(run.requests).toHaveLength(50);
});

test.concurrent('a background process lasts from one call to the next, and ends with the run', async () => {
  const cwd = directory();
  const start = ['bash', { command: 'sleep 50 & echo $! > pids' }];
  const run = await converse(
    [[start], [['bash', { command: 'kill -0 $(cat pids) && echo alive' }]], 'ok'],
    {},
    { cwd },
  );
  expect(run.results[1]).toBe('alive\n');
  await allEnd(linesOf(cwd, 'pids'));
});
