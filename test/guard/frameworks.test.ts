import { ToolMessage } from '@langchain/core/messages';
import { tool as langChainTool } from '@langchain/core/tools';
import { Agent, run, setTracingDisabled, tool as openAiTool, Usage } from '@openai/agents';
import { asSchema, generateText, stepCountIs, tool as aiTool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { z } from 'zod';
import { guard as guardAi } from '../../src/sdk/adapters/ai-sdk';
import { guard as guardLangChain } from '../../src/sdk/adapters/langchain';
import { guard as guardOpenAi } from '../../src/sdk/adapters/openai-agents';
import { Parley } from '../../src/sdk/http';
import { sharedParley, unique } from '../support/parley';

setTracingDisabled(true);
const desk = sharedParley();

/** A turn in which the customer gives `decision` to all. `status` reads the last action that they were shown. */
function turn(guard, decision = 'confirm') {
  const customer = { id: unique() };
  const shown = [];
  const onPending = (action) => shown.push(action) && desk.parley.actions[decision](action.id, { by: customer.id });
  const options = { sessionId: unique(), turnId: 't', customer, onPending };
  return {
    shown,
    guarded: (tools, rules?) => guard(new Parley({ url: desk.url }), tools, { ...options, rules }),
    status: async () => (await desk.parley.actions.get(shown.at(-1).id)).status,
  };
}

test.concurrent('a `url` that ends in /v1 is named as the fault', async () => {
  const parley = new Parley({ url: `${desk.url}/v1` });
  await expect(parley.actions.get('act_1')).rejects.toThrow('address without /v1');
});

test.each([
  [guardAi, [], 'an object of tools'],
  [guardAi, new Map(), 'an object of tools'],
  [guardOpenAi, {}, 'a list of tools'],
  [guardLangChain, {}, 'a list of tools'],
])("tools in another framework's shape are refused", async (guard, tools, message) => {
  await expect(turn(guard).guarded(tools)).rejects.toThrow(message);
});

const keyed = z.object({ id: z.string(), hard: z.boolean().default(false), key: z.string() });
const KEYED = { remove: { keyArgument: 'key' } };

describe('the AI SDK', () => {
  /** Runs an agent whose model makes one call, and gives what the model is then told. */
  async function told(tools, args) {
    const call = { type: 'tool-call', toolCallId: 'c1', toolName: 'remove', input: JSON.stringify(args) };
    const model = new MockLanguageModelV3({
      doGenerate: async ({ prompt }) => ({
        content: [prompt.length === 1 ? call : { type: 'text', text: 'Done' }],
        finishReason: { unified: prompt.length === 1 ? 'tool-calls' : 'stop' },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      }),
    });
    await generateText({ model, tools, prompt: 'Go', stopWhen: stepCountIs(2) });
    return model.doGenerateCalls[1].prompt.at(-1).content[0].output;
  }
  const inputSchema = z.object({ id: z.string() });

  test.concurrent('the key is hidden and filled, and `toModelOutput` gets only the tool’s own results', async () => {
    const execute = jest.fn(async () => ({ rows: [1, 2] }));
    const toModelOutput = ({ output }) => ({ type: 'text', value: output.rows.join('+') });
    const tools = { remove: aiTool({ description: 'Remove', inputSchema: keyed, execute, toModelOutput }) };
    const { guarded, shown } = turn(guardAi);
    const { remove } = await guarded(tools, KEYED);
    expect([remove.description, Object.keys((await asSchema(remove.inputSchema).jsonSchema).properties)]).toEqual([
      'Remove',
      ['id', 'hard'],
    ]);
    for (let life = 0; life < 2; life++)
      expect(await told(await guarded(tools, KEYED), { id: 'u1' })).toEqual({ type: 'text', value: '1+2' });
    expect(execute.mock.calls).toEqual([
      [{ id: 'u1', hard: false, key: shown[0].idempotency_key }, expect.objectContaining({ toolCallId: 'c1' })],
    ]);
    expect(await told(await turn(guardAi, 'decline').guarded(tools, KEYED), { id: 'u1' })).toMatchObject({
      type: 'json',
      value: { status: 'declined' },
    });
    await expect(guarded(tools, { remove: { redact: ['pasword'] } })).rejects.toThrow('"pasword", which is not one of');
  });

  test.concurrent.each([
    ['a date', { at: new Date(0) }, ({ at }) => at.toISOString(), '1970-01-01T00:00:00.000Z'],
    ['bytes', Buffer.from('hi'), (bytes) => bytes.toString('base64'), 'aGk='],
    ['nothing', undefined, (output) => typeof output, 'undefined'],
  ])('`toModelOutput` of %s tells the model the same after a restart', async (_name, result, write, value) => {
    const execute = jest.fn(async () => result);
    const toModelOutput = ({ output }) => ({ type: 'text', value: write(output) });
    const tools = { remove: aiTool({ inputSchema, execute, toModelOutput }) };
    const { guarded } = turn(guardAi);
    for (let life = 0; life < 2; life++)
      expect(await told(await guarded(tools), { id: 'u1' })).toEqual({ type: 'text', value });
    expect(execute).toHaveBeenCalledTimes(1);
  });

  test.concurrent('a streamed result is passed on, and its last part is stored', async () => {
    const remove = aiTool({
      inputSchema,
      async *execute() {
        yield* ['Working', 'Removed'];
      },
    });
    const { guarded } = turn(guardAi);
    const parts = [];
    for await (const part of (await guarded({ remove })).remove.execute({ id: 'u1' }, {})) parts.push(part);
    expect(parts).toEqual(['Working', 'Removed']);
    expect(await told(await guarded({ remove }), { id: 'u1' })).toEqual({ type: 'text', value: 'Removed' });
  });

  test.concurrent('an error reaches the model as it would unguarded, also after a restart', async () => {
    const tools = { remove: aiTool({ inputSchema, execute: () => Promise.reject(new Error('No such user')) }) };
    const { guarded, status } = turn(guardAi);
    for (let life = 0; life < 2; life++)
      expect(await told(await guarded(tools), { id: 'u1' })).toEqual(await told(tools, { id: 'u1' }));
    expect(await status()).toBe('errored');
  });

  test('a tool that runs elsewhere needs a rule', async () => {
    const tools = { search: aiTool({ inputSchema }) };
    await expect(turn(guardAi).guarded(tools)).rejects.toThrow('search cannot be guarded');
    expect(await turn(guardAi).guarded(tools, { search: 'allow' })).toEqual(tools);
  });
});

describe('OpenAI Agents', () => {
  async function told(tools, args) {
    let result;
    const model = {
      async getResponse({ input }) {
        result = [input].flat().find(({ type }) => type === 'function_call_result');
        const output = result
          ? {
              type: 'message',
              role: 'assistant',
              status: 'completed',
              content: [{ type: 'output_text', text: 'Done' }],
            }
          : { type: 'function_call', callId: 'c1', name: 'remove', arguments: JSON.stringify(args) };
        return { usage: new Usage(), output: [output] };
      },
    };
    await run(new Agent({ name: 'Support', model, tools }), 'Go');
    return result.output.text ?? result.output;
  }
  const toolsWith = (options) => [
    openAiTool({ name: 'remove', description: 'Remove', parameters: z.object({ id: z.string() }), ...options }),
  ];

  test.concurrent('the key is hidden and filled, and only the tool’s own result meets its output schema', async () => {
    const execute = jest.fn(async () => ({ rows: 2 }));
    const tools = toolsWith({ parameters: keyed, outputSchema: z.object({ rows: z.number() }), execute });
    const args = { id: 'u1', hard: true };
    const { guarded, shown } = turn(guardOpenAi);
    expect((await guarded(tools, KEYED))[0].parameters.required).toEqual(['id', 'hard']);
    for (let life = 0; life < 2; life++) expect(await told(await guarded(tools, KEYED), args)).toBe('{"rows":2}');
    expect(execute.mock.calls.map(([given]) => given)).toEqual([{ ...args, key: shown[0].idempotency_key }]);
    expect(await told(await turn(guardOpenAi, 'decline').guarded(tools, KEYED), args)).toContain('"declined"');
  });

  test.concurrent.each([undefined, (_context, error) => `Sorry: ${error.message}`])(
    'an error that the SDK turns into text is `errored`',
    async (errorFunction) => {
      const tools = toolsWith({ errorFunction, execute: () => Promise.reject(new Error('No such user')) });
      const { guarded, status } = turn(guardOpenAi);
      for (let life = 0; life < 2; life++)
        expect(await told(await guarded(tools), { id: 'u1' })).toBe(await told(tools, { id: 'u1' }));
      expect(await status()).toBe('errored');
    },
  );

  test.concurrent.each([undefined, (_context, error) => `Sorry: ${error.message}`])(
    'a lost connection is reconciled, although the SDK turns it into text',
    async (errorFunction) => {
      const execute = jest.fn(() => Promise.reject(new TypeError('fetch failed')));
      const { guarded, status } = turn(guardOpenAi);
      const rules = { remove: { reconcile: () => ({ outcome: 'applied' }) } };
      await told(await guarded(toolsWith({ errorFunction, execute }), rules), { id: 'u1' });
      expect([await status(), execute.mock.calls.length]).toEqual(['succeeded', 1]);
    },
  );

  test.concurrent("the tool's timeout starts after the approval, and leaves the outcome unknown", async () => {
    const execute = jest.fn(() => new Promise(() => {}));
    const { guarded } = turn(guardOpenAi);
    expect(await told(await guarded(toolsWith({ timeoutMs: 1, execute })), { id: 'u1' })).toContain(
      '"unknown_outcome"',
    );
    expect(execute).toHaveBeenCalledTimes(1);
  });
});

describe('LangChain', () => {
  const told = ([tool], args) => tool.invoke({ type: 'tool_call', id: 'c1', name: 'remove', args });

  test.concurrent('the key is hidden and filled, and an artifact is kept', async () => {
    const func = jest.fn(async () => ['Removed', { rows: 2 }]);
    const tools = [langChainTool(func, { name: 'remove', schema: keyed, responseFormat: 'content_and_artifact' })];
    const { guarded, shown } = turn(guardLangChain);
    expect(Object.keys((await guarded(tools, KEYED))[0].schema.properties)).toEqual(['id', 'hard']);
    for (let life = 0; life < 2; life++)
      expect(await told(await guarded(tools, KEYED), { id: 'u1' })).toMatchObject({
        content: 'Removed',
        artifact: { rows: 2 },
        tool_call_id: 'c1',
      });
    expect(func.mock.calls.map(([given]) => given)).toEqual([{ id: 'u1', hard: false, key: shown[0].idempotency_key }]);
    expect((await told(await turn(guardLangChain, 'decline').guarded(tools, KEYED), { id: 'u1' })).content).toContain(
      '"declined"',
    );
  });

  test.concurrent('a tool that takes text and streams runs to its end', async () => {
    async function* remove(id) {
      yield 'Working';
      return `Removed ${id}`;
    }
    const { guarded, shown } = turn(guardLangChain);
    expect(await (await guarded([langChainTool(remove, { name: 'remove' })]))[0].invoke('u1')).toBe('Removed u1');
    expect(shown[0].arguments).toEqual({ input: 'u1' });
  });

  test.concurrent('a message of its own is passed on, and one that tells of an error is `errored`', async () => {
    const message = new ToolMessage({ content: 'No such user', status: 'error', tool_call_id: 'c1' });
    const tools = [langChainTool(() => message, { name: 'remove', schema: z.object({ id: z.string() }) })];
    const { guarded, status } = turn(guardLangChain);
    expect(await told(await guarded(tools), { id: 'u1' })).toBe(message);
    expect([(await told(await guarded(tools), { id: 'u1' })).content, await status()]).toEqual([
      'No such user',
      'errored',
    ]);
  });
});
