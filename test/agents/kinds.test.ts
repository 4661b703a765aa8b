import { runAgent } from '../../src/activities/agents/run';
import { agentSchema } from '../../src/config/agents';
import { startHost, withHost } from '../support/host';
import { context } from './support';

const never = () => new Promise<string>(() => {});
const failure = (kind: string, message = '') => ({
  kind: 'failed',
  error: { kind, message: expect.stringContaining(message) },
});

test('a function that throws has an error, and one that gives no string breaks the protocol', async () => {
  const run = () => {
    throw new Error('No luck');
  };
  expect(await runAgent({ run }, context())).toEqual(failure('agent_error', 'No luck'));
  expect(await runAgent({ run: async () => undefined }, context())).toEqual(failure('protocol', 'string'));
});

test('a function that hangs is left behind at the shorter timeout, with its signal aborted', async () => {
  const run = jest.fn<Promise<string>, [{ signal: AbortSignal }]>(never);
  expect(await runAgent({ run, timeoutS: 0.01 }, context(), { timeoutS: 99 })).toEqual(failure('timed_out', '0.01 s'));
  expect(await runAgent({ run }, context(), { timeoutS: 0.02 })).toEqual(failure('timed_out', '0.02 s'));
  expect(run.mock.calls.map(([{ signal }]) => signal.aborted)).toEqual([true, true]);
});

test('an agent is not entered once its signal has aborted', async () => {
  const run = jest.fn();
  expect(await runAgent({ run }, context({ signal: AbortSignal.abort() }))).toEqual(failure('worker_lost'));
  expect(run).not.toHaveBeenCalled();
});

test('a long answer is cut at 256 KiB, on a character boundary', async () => {
  const result = await runAgent({ run: () => '界'.repeat(100_000) }, context());
  expect(result).toEqual({ kind: 'text', text: '界'.repeat(87_381), truncated: true });
});

test('a function may give its text in pieces, and a generator may end in a pause', async () => {
  async function* run() {
    yield* ['One ', 'moment'];
    return { ask: { questions: [] }, state: 1 };
  }
  const heard = [];
  const result = await runAgent({ run }, context(), { onText: (text) => heard.push(text) });
  expect(result).toEqual({ kind: 'request', request: { ask: { questions: [] } }, state: 1, text: 'One moment' });
  expect(heard).toEqual(['One ', 'One moment']);
});

test.each([
  [[], 'Done', 'Done'],
  [['Let me see. '], { text: 'Done' }, 'Let me see. Done'],
  [['Do', 'ne'], 'Done', 'Done'],
  [['Done', '\n'], 'Done', 'Done'],
  [['Done'], undefined, 'Done'],
])('a generator that yields %j and returns %j has said %j', async (pieces, returned, text) => {
  async function* run() {
    yield* pieces;
    return returned;
  }
  expect(await runAgent({ run }, context())).toEqual({ kind: 'text', text });
});

test.each([
  ['', failure('timed_out')],
  [7, failure('protocol', 'pieces of text')],
])('a generator that yields %j for ever is ended', async (piece, result) => {
  let ended;
  const closed = new Promise((resolve) => (ended = resolve));
  async function* run() {
    try {
      for (;;) yield piece;
    } finally {
      ended();
    }
  }
  expect(await runAgent({ run, timeoutS: 0.05 }, context())).toEqual(result);
  await closed;
});

test('a command may stream, pause and be resumed, and a long number in its request keeps its digits', async () => {
  const script = `read -r line; echo '{"method":"subagent/text","params":{"text":"Hm"}}'
    echo '{"id":1,"result":{"text":null,"propose":{"arguments":{"id":9007199254740993}},"state":'"$line"'}}'`;
  const [heard, resumed] = [[], { outcome: { status: 'answered' }, state: 1 }];
  const result = await runAgent({ command: ['sh', '-c', script] }, context({ resumed }), {
    onText: (text) => heard.push(text),
  });
  expect(result).toMatchObject({
    request: { propose: { arguments: { id: '9007199254740993' } } },
    state: { params: { resumed } },
  });
  expect(heard).toEqual(['Hm']);
});

test('a URL agent gets its context signed and in snake_case', () =>
  withHost(
    ({ body }) => ({ text: `${body.prompt}ne` }),
    async ({ url, secret, calls }) => {
      expect(await runAgent({ url, secret }, context({ leadRouting: true }))).toEqual({ kind: 'text', text: 'Gone' });
      expect(calls[0].body).toEqual({ task_id: 't', session_id: 's', prompt: 'Go', lead_routing: true });
      expect(calls[0].headers['webhook-id']).toBe('t');
    },
  ));

test.each([
  ['answers 500', 'agent_error', (_call, response) => response.writeHead(500).end()],
  ['gives an error beside its text', 'agent_error', () => ({ text: '', error: 'Out of quota' })],
  ['gives a failed status', 'agent_error', () => ({ text: 'Half', status: 'failed' })],
  ['states a failure', 'agent_error', () => ({ outcome: 'refused', message: 'No' })],
  ['answers without text', 'protocol', () => ({ answer: 'Hi' })],
  ['hangs up', 'crashed', (_call, response) => response.destroy()],
])('a URL agent that %s ends as %s', (_what, kind, handler) =>
  withHost(handler, async ({ url, secret }) =>
    expect(await runAgent({ url, secret }, context())).toEqual(failure(kind)),
  ),
);

test('a URL agent that is silent times out, and one that is down has crashed', async () => {
  const { url, secret, close } = await startHost(never);
  expect(await runAgent({ url, secret, timeoutS: 0.2 }, context()).finally(close)).toEqual(failure('timed_out'));
  expect(await runAgent({ url, secret }, context())).toEqual(failure('crashed', 'ECONNREFUSED'));
});

test.each([
  [{}, '', 'with run, with url and secret, or with model'],
  [{ run: 'hi' }, 'run', 'a function'],
  [{ run: never, model: 'm' }, '', '"model"'],
  [{ url: 'http://localhost' }, 'secret', 'not blank'],
  [{ model: undefined }, 'model', 'required'],
  [{ model: 'm', tools: ['Bash'] }, 'tools', 'read, write'],
  [{ model: 'm', env: ['KEY=value'] }, 'env.0', 'without its value'],
  [{ model: 'm', timeoutS: 0 }, 'timeoutS', 'above 0'],
  [{ command: 'python agent.py' }, 'command', 'No shell'],
])('the agent %j is refused at start', (agent, path, message) => {
  const issues = agentSchema.safeParse(agent).error.issues.map((issue) => [issue.path.join('.'), issue.message]);
  expect(issues).toEqual([[path, expect.stringContaining(message)]]);
});
