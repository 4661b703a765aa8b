import { setTracingDisabled } from '@openai/agents';
import { asSchema } from 'ai';
import Ajv from 'ajv/dist/2020';
import { z } from 'zod';
import { parleyTools as aiSdkTools } from '../../src/sdk/adapters/ai-sdk';
import { parleyTools as openAiTools } from '../../src/sdk/adapters/openai-agents';
import { compileInput } from '../../src/config/arguments';
import { ParleyError } from '../../src/domain/shared/errors';
import { actionTool, askUserTool } from '../../src/tools/definitions';
import { readActionArguments } from '../../src/tools/arguments';

setTracingDisabled(true);

const TURN = { sessionId: 's', turnId: 't' };
const offering = (items, call?) => ({ tools: { list: async () => ({ items }), call } });
const toolOf = (input) => actionTool({}, { code: 'do-it', description: 'Do it', input });

const tree = z.object({
  size: z.number(),
  get children() {
    return z.array(tree).optional();
  },
});

/** Every object in a schema. */
const objectsIn = (value) =>
  typeof value === 'object' && value !== null
    ? [...(value.type === 'object' ? [value] : []), ...Object.values(value).flatMap(objectsIn)]
    : [];

test.each([
  ['optional fields', z.object({ a: z.email().optional(), b: z.int().default(1) }), { a: null, b: null }, { b: 1 }],
  ['free keys', z.object({ map: z.record(z.string(), z.number()) }), { map: '{"x": 1}' }, { map: { x: 1 } }],
  ['a tuple', z.object({ pair: z.tuple([z.string(), z.number()]) }), { pair: ['a', 1] }, { pair: ['a', 1] }],
  ['no fields', z.object({}), {}, {}],
  ['recursion', tree, { size: 1, children: [{ size: 2, children: null }] }, { size: 1, children: [{ size: 2 }] }],
  [
    'a union at the top',
    z.discriminatedUnion('kind', [
      z.strictObject({ kind: z.literal('a'), x: z.int() }),
      z.strictObject({ kind: z.literal('b') }),
    ]),
    { kind: 'b', x: null },
    { kind: 'b' },
  ],
  [
    'a union inside',
    z.object({
      to: z.union([z.object({ iban: z.string(), bic: z.string().optional() }), z.enum(['card'])]).optional(),
    }),
    { to: { iban: 'DE1', bic: null } },
    { to: { iban: 'DE1' } },
  ],
  [
    'open objects',
    z.object({ a: z.looseObject({}), b: z.object({ n: z.int() }).catchall(z.string()), c: z.strictObject({}) }),
    { a: '{"x":1}', b: '{"n":1,"y":"z"}', c: {} },
    { a: { x: 1 }, b: { n: 1, y: 'z' }, c: {} },
  ],
  [
    'an object with no fields listed',
    { properties: { a: { type: 'object', properties: {} } } },
    { a: '{"x":1}' },
    { a: { x: 1 } },
  ],
  [
    'untyped JSON Schema',
    { properties: { a: { enum: [1, 2] }, b: { type: ['string', 'null'] } }, required: ['b'] },
    { a: null, b: null },
    { b: null },
  ],
])('strict mode takes %s, and Parley reads back what a strict model sends', async (_kind, input, sent, meant) => {
  const [{ name, strict, parameters }] = await openAiTools(offering([toolOf(input)]), TURN);
  expect({ name, strict }).toEqual({ name: 'do-it', strict: true });
  for (const object of objectsIn(parameters)) {
    expect(object).toMatchObject({ additionalProperties: false, required: Object.keys(object.properties) });
  }
  expect(new Ajv({ strict: false }).validate(parameters, sent)).toBe(true);
  expect(await compileInput(input).check(readActionArguments({ input }, sent))).toEqual({ ok: true, value: meant });
});

test('in strict mode, arguments that have free keys themselves reach Parley whole', async () => {
  const call = jest.fn().mockResolvedValue({ status: 'succeeded' });
  const [tool] = await openAiTools(offering([toolOf(z.record(z.string(), z.int()))], call), TURN);
  const sent = { json: '{"apples":2}' };
  expect(new Ajv({ strict: false }).validate(tool.parameters, sent)).toBe(true);
  await tool.invoke({}, JSON.stringify(sent));
  expect(call.mock.calls[0][1].arguments).toBe('{"apples":2}');
});

test.each([
  z.object({ user: z.object({ nickname: z.string().nullish() }) }),
  { properties: { user: { properties: { nickname: { type: 'string', nullable: true } } } } },
  { properties: { user: { properties: { nickname: { $ref: '#/$defs/n' } } } }, $defs: { n: { enum: ['x', null] } } },
])('an optional field that takes null can be left out, and can be cleared (%#)', async (input) => {
  const call = jest.fn().mockResolvedValue({ status: 'succeeded' });
  const [tool] = await openAiTools(offering([toolOf(input)], call), TURN);
  expect(tool.strict).toBe(false);
  for (const sent of [{ user: {} }, { user: { nickname: null } }]) {
    expect(new Ajv({ strict: false, validateSchema: false }).validate(tool.parameters, sent)).toBe(true);
    await tool.invoke({}, JSON.stringify(sent));
    const args = readActionArguments({ input }, call.mock.lastCall[1].arguments);
    expect(await compileInput(input).check(args)).toEqual({ ok: true, value: sent });
  }
});

test.each([
  [{ type: ['string', 'null'], enum: ['x', null] }, { anyOf: [{ type: 'string', enum: ['x'] }, { type: 'null' }] }],
  [
    { enum: ['x', 1] },
    {
      anyOf: [
        { type: 'string', enum: ['x'] },
        { type: 'number', enum: [1] },
      ],
    },
  ],
  [
    { type: 'integer', enum: [1, 1.5, null] },
    { type: 'integer', enum: [1] },
  ],
  [
    { type: ['string', 'null'], const: 'x' },
    { type: 'string', const: 'x' },
  ],
])('each branch of %j has only values of its type', async (a, offered) => {
  const [{ parameters }] = await openAiTools(offering([toolOf({ properties: { a }, required: ['a'] })]), TURN);
  expect(parameters.properties.a).toEqual(offered);
});

test('a value of any type may be an object', async () => {
  const [{ strict, parameters }] = await openAiTools(offering([toolOf(z.object({ value: z.unknown() }))]), TURN);
  expect([strict, new Ajv({ strict: false }).validate(parameters, { value: { a: [1] } })]).toEqual([false, true]);
});

test('strict mode takes ask_user', async () => {
  const [{ parameters }] = await openAiTools(offering([askUserTool()]), TURN);
  const question = {
    id: null,
    title: null,
    prompt: 'Size?',
    options: ['S'],
    multiple: null,
    allow_custom_text: null,
    schema: null,
  };
  expect(new Ajv({ strict: false }).validate(parameters, { questions: [question], context: null })).toBe(true);
});

test('the AI SDK shows the model an object with free keys as open', async () => {
  const input = { type: 'object', properties: { extra: { type: 'object' } } };
  const tools = await aiSdkTools(offering([toolOf(input)]), TURN);
  expect((await asSchema(tools['do-it'].inputSchema).jsonSchema).properties.extra.additionalProperties).toEqual({});
});

test.each([{ turnId: undefined }, { sessionId: ' ' }, { customer: {} }, { waitS: -1 }])(
  'the option %p is refused',
  async (bad) => {
    await expect(aiSdkTools(offering([]), { ...TURN, ...bad })).rejects.toThrow(Object.keys(bad)[0]);
  },
);

test('a call that has begun waits through an outage, but not through a refusal', async () => {
  const after = async (code) => {
    const call = jest
      .fn()
      .mockResolvedValueOnce({ status: 'pending', id: 'clar_1' })
      .mockRejectedValueOnce(new ParleyError({ code, message: code }))
      .mockResolvedValueOnce({ status: 'answered', id: 'clar_1' });
    return (await aiSdkTools(offering([askUserTool()], call), TURN)).ask_user.execute({ question: 'Size?' });
  };
  expect(await after('unavailable')).toMatchObject({ status: 'answered' });
  await expect(after('unauthenticated')).rejects.toThrow('unauthenticated');
});

test('`waitS` holds while the client would go on retrying', async () => {
  const untilAborted = (_name, _body, { signal }) =>
    new Promise((_resolve, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  const call = jest.fn().mockResolvedValueOnce({ status: 'pending', id: 'clar_1' }).mockImplementation(untilAborted);
  const tools = await aiSdkTools(offering([askUserTool()], call), { ...TURN, waitS: 0.2 });
  expect(await tools.ask_user.execute({ question: 'Size?' })).toMatchObject({ status: 'pending' });
  expect(call).toHaveBeenCalledTimes(2);
});
