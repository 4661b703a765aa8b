import path from 'node:path';
import fc from 'fast-check';
import { resolveProvider } from '../../src/agent/provider';
import { LineSplitter } from '../../src/domain/subagents/lines';
import { withModel } from '../support/model';
import { directory, request, rpc } from './support';

const MIB = 1024 * 1024;
const codes = ({ responses }) => responses.map(({ id, error }) => [id, error?.code]);

test('each bad request gets its own error, in order, and the child still exits 0', async () => {
  const run = await rpc(
    [
      'not json\n\n  \r\n',
      '[]\r\n',
      '{"id":2,"method":"subagent/run"}\n',
      '{"jsonrpc":"2.0","id":{},"method":"subagent/run"}\n',
      '{"jsonrpc":"2.0","id":"three","method":"other"}\n',
      '{"jsonrpc":"2.0","method":"notification"}\n',
      '{"jsonrpc":"2.0","id":4,"method":"subagent/run","params":[]}\n',
      request({ model: 'm' }, 5),
      request({ prompt: 'p' }, 6),
      request({ prompt: 'p', model: 'm', tools: 'read' }, 7),
      request({ prompt: 'p', model: 'm', tools: null, baseUrl: '' }, 0).trim(),
    ].join(''),
  );
  expect(codes(run)).toEqual([
    [null, -32700],
    [null, -32600],
    [2, -32600],
    [null, -32600],
    ['three', -32601],
    ...[4, 5, 6, 7].map((id) => [id, -32602]),
    [0, -32603],
  ]);
  expect(run.code).toBe(0);
});

test('runs that were read before stdin closed are all finished, in order', () =>
  withModel(['one', { error: { message: 'No such model' }, status: 404 }, 'three'], async ({ baseUrl }) => {
    const run = await rpc([1, 2, 3].map((id) => request({ prompt: 'p', model: 'm', baseUrl }, id)).join(''));
    expect(run.responses).toEqual([
      { jsonrpc: '2.0', id: 1, result: { text: 'one' } },
      { jsonrpc: '2.0', id: 2, error: { code: -32000, message: expect.stringMatching(/404.*No such model/) } },
      { jsonrpc: '2.0', id: 3, result: { text: 'three' } },
    ]);
    expect(run.code).toBe(0);
  }));

test('a line of 16 MiB is answered, and a longer one ends the child with a message', async () => {
  const run = await rpc(`${'x'.repeat(16 * MIB)}\r\n${'x'.repeat(16 * MIB + 1)}\n{}\n`);
  expect(codes(run)).toEqual([[null, -32700]]);
  expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining('16 MiB') });
});

test('a bad request loads no package, and a run loads neither Temporal nor Fastify', () =>
  withModel(['hi'], async ({ baseUrl }) => {
    const spy = directory({ 'spy.js': `process.on('exit', () => console.error(Object.keys(require.cache).join()))` });
    const flags = ['--require', path.join(spy, 'spy.js')];
    expect((await rpc(request({ prompt: 'p', model: 'm' }), { flags })).stderr).not.toContain('node_modules');
    const { stderr } = await rpc(request({ prompt: 'p', model: 'm', baseUrl }), { flags });
    expect(stderr).toContain('node_modules/ai/');
    expect(stderr).not.toMatch(/@temporalio|fastify/);
  }));

const KEYS = { OPENAI_API_KEY: 'o', ANTHROPIC_API_KEY: 'a' };
const LOCAL = 'http://127.0.0.1:1';

test.each([
  [{ model: 'claude-x' }, { protocol: 'anthropic', apiKey: 'a' }],
  [{ model: 'gpt-x' }, { protocol: 'openai-responses', apiKey: 'o' }],
  [{ model: 'ollama/x' }, { protocol: 'openai', model: 'x', baseUrl: 'http://localhost:11434/v1' }],
  [
    { model: 'claude-x', baseUrl: LOCAL },
    { protocol: 'openai', baseUrl: LOCAL },
  ],
  [
    { model: 'gpt-x', protocol: 'anthropic', baseUrl: `${LOCAL}/` },
    { protocol: 'anthropic', baseUrl: `${LOCAL}/v1` },
  ],
  [{ model: 'x', protocol: 'anthropic', baseUrl: `${LOCAL}/v1` }, { baseUrl: `${LOCAL}/v1` }],
])('%j resolves to %j', (params, provider) => {
  expect(resolveProvider(params, KEYS)).toMatchObject({ ok: true, provider });
});

test.each([
  [{ model: 'mystery' }, KEYS, 'Give a baseUrl'],
  [{ model: 'gpt-x', protocol: 'gemini' }, KEYS, 'neither openai nor anthropic'],
  [{ model: 'x', baseUrl: 'localhost:80' }, KEYS, 'http://'],
  [{ model: 'claude-x' }, { OPENAI_API_KEY: 'o' }, 'ANTHROPIC_API_KEY'],
])('%j resolves to no provider, and says why', (params, env, reason) => {
  expect(resolveProvider(params, env)).toEqual({ ok: false, reason: expect.stringContaining(reason) });
});

test('lines come out the same however the text is cut into chunks', () => {
  const chunk = fc.string({ unit: fc.constantFrom('a', 'b', '界', ' ', '\n', '\r\n') });
  const property = fc.property(fc.array(chunk), (chunks) => {
    const splitter = new LineSplitter(6, Buffer.byteLength);
    const lines = [...chunks.flatMap((one) => [...splitter.push(one)]), ...splitter.end()];
    const expected = chunks
      .join('')
      .split(/\r?\n/)
      .map((line) => (Buffer.byteLength(line) > 6 ? 'overlong' : line.trim()));
    expect(lines.map((line) => (line.kind === 'line' ? line.text : line.kind))).toEqual(expected.filter(Boolean));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
