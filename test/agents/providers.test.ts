import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { resolveProvider } from '../../src/agent/provider';
import { withModel } from '../support/model';
import { converse, directory, linesOf, request, rpc } from './support';

const FIND = { name: 'find', arguments: '{"pattern":"*"}' };
const chat = (delta, finish_reason = null) => ({ id: 'c', model: 'm', choices: [{ index: 0, delta, finish_reason }] });
const toolCall = (more = {}) => [
  chat({ tool_calls: [{ index: 0, id: 't1', type: 'function', function: FIND, ...more }] }),
  chat({}, 'tool_calls'),
];
const DONE = [chat({ content: 'Done' }), chat({}, 'stop')];
const gemini = (part) => [{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] }];

/** Runs the child against a server that streams each of `replies` in turn. A null chunk drops the connection. */
async function against(protocol, replies, params = {}) {
  const bodies = [];
  const server = createServer(async (incoming, response) => {
    const chunks = replies[bodies.push(await json(incoming)) - 1];
    const text = chunks
      .filter(Boolean)
      .map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`)
      .join('');
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .write(text, () => (chunks.includes(null) ? response.socket.end() : response.end()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
  const { responses } = await rpc(
    request({ prompt: 'Go', model: 'm', baseUrl, protocol, tools: ['find'], ...params }),
  ).finally(() => server.close());
  return { ...responses.at(-1), bodies };
}

const DETAILS = [{ type: 'reasoning.encrypted', data: 'sealed', id: 't1', format: 'google-gemini-v1', index: 0 }];
const SIGNED = { extra_content: { google: { thought_signature: 'sealed' } } };

test.each([
  ['openrouter', [chat({ reasoning_details: DETAILS }), ...toolCall()], { reasoning_details: DETAILS }],
  ['groq', [chat({ reasoning: 'Hm' }), ...toolCall()], { reasoning: 'Hm' }],
  ['cerebras', [chat({ reasoning: 'Hm' }), ...toolCall()], { reasoning: 'Hm' }],
  ['openai', toolCall(SIGNED), { tool_calls: [SIGNED] }],
])('over %s, reasoning goes back on the second step as it came', async (protocol, first, sentBack) => {
  const { result, bodies } = await against(protocol, [first, DONE]);
  expect(result).toEqual({ text: 'Done' });
  expect(bodies[1].messages[1]).toMatchObject(sentBack);
  expect(bodies[1].messages[1]).not.toHaveProperty('reasoning_content');
});

test("over google, a call's thought signature goes back with it", async () => {
  const call = { functionCall: { name: 'find', args: { pattern: '*' } }, thoughtSignature: 'sealed' };
  const { result, bodies } = await against('google', [gemini(call), gemini({ text: 'Done' })]);
  expect(result).toEqual({ text: 'Done' });
  expect(bodies[1].contents[1].parts).toMatchObject([call]);
});

test('the Responses API takes a tool call to its end', () =>
  withModel([[['find', { pattern: '*' }]], 'Done'], async ({ baseUrl, mock }) => {
    const { responses } = await rpc(request({ prompt: 'Go', model: 'gpt-5.5', baseUrl, protocol: 'openai-responses' }));
    expect(responses).toMatchObject([{ result: { text: 'Done' } }]);
    expect(mock.getRequests().map(({ path }) => path)).toEqual(['/v1/responses', '/v1/responses']);
  }));

test('a reply is streamed under the given limit and effort, and asked for again if its connection is lost', async () => {
  const params = { maxOutputTokens: 77, providerOptions: { openai: { reasoningEffort: 'low' } } };
  const { result, bodies } = await against('openai', [[chat({ content: 'Do' }), null], DONE], params);
  expect(result).toEqual({ text: 'Done' });
  expect(bodies).toMatchObject(Array(2).fill({ stream: true, max_tokens: 77, reasoning_effort: 'low' }));
});

test.each([
  ['content_filter: RECITATION', 'content filter'],
  ['model_context_window_exceeded', 'cut off'],
])('a reply that ends for the reason %j is no answer', async (reason, message) => {
  const { error } = await against('openai', [[chat({ content: 'Half a sen' }), chat({}, reason)]]);
  expect(error.message).toContain(message);
});

test('a stream that just stops is no answer', async () => {
  expect((await against('openai', [[chat({ content: 'Half a sen' })]])).error.code).toBe(-32000);
});

test.each([
  [{ model: 'gpt-x' }, { protocol: 'openai-responses' }],
  [{ model: 'x', baseUrl: 'https://eu.api.openai.com/v1' }, { protocol: 'openai-responses' }],
  [
    { model: 'x', baseUrl: 'https://api.groq.com/openai/v1' },
    { protocol: 'groq', apiKey: 'o' },
  ],
  [{ model: 'openrouter/google/gemini-x' }, { protocol: 'openrouter', model: 'google/gemini-x', apiKey: 'r' }],
  [{ model: 'gemini-x' }, { protocol: 'google', model: 'gemini-x', apiKey: 'g' }],
])('%j resolves to %j', (params, provider) => {
  const keys = { OPENAI_API_KEY: 'o', OPENROUTER_API_KEY: 'r', GOOGLE_GENERATIVE_AI_API_KEY: 'g' };
  expect(resolveProvider(params, keys)).toMatchObject({ provider });
});

test('a new child carries on from a pause in the middle of a reply, and repeats no tool call', async () => {
  const cwd = directory();
  const note = (word) => ['bash', { command: `echo ${word} >> notes` }];
  const requestTools = [{ name: 'ask_user', description: 'Ask', input_schema: { type: 'object' } }];
  const first = await converse(
    [[note('before'), ['ask_user', { question: 'Sure?' }], note('after')]],
    { requestTools },
    { cwd },
  );
  expect([first.result.ask, linesOf(cwd, 'notes')]).toEqual([{ question: 'Sure?' }, ['before']]);

  const resumed = { outcome: { status: 'answered' }, state: first.result.state };
  const second = await converse(['Done'], { requestTools, resumed }, { cwd });
  expect([second.result, linesOf(cwd, 'notes')]).toEqual([{ text: 'Done' }, ['before', 'after']]);
  expect(second.results).toEqual(['(nothing)', '{"status":"answered"}', '(nothing)']);
});
