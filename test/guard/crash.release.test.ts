import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { steadyPort } from '../../chaos/topology/ports';
import { Parley } from '../../src/sdk/http';
import { sample } from '../manual/pages';
import { eventually } from '../support/parley';
import { folderWith, Process, ROOT, startDev } from '../support/processes';

jest.setTimeout(240_000);

const TOOLS = `
import { appendFileSync } from 'node:fs';
import { tool } from 'ai';
import { z } from 'zod';

export const reach = (step) => step === process.env.DIE_AT && process.kill(process.pid, 'SIGKILL');
const inputSchema = z.object({ id: z.string() });
export const myTools = {
  getUser: tool({ inputSchema, execute: () => 'Ann' }),
  dropTable: tool({ inputSchema, execute: () => 'Dropped' }),
  deleteUser: tool({
    inputSchema,
    execute({ id }) {
      reach('running');
      appendFileSync(id + '.log', 'deleted\\n');
      reach('wrote');
      return { deleted: id };
    },
  }),
};`;

const MAIN = `
import * as mocks from 'ai/test';
import { reply } from './agent';
import { reach } from './tools';

const id = process.argv[2];
const model = new (mocks.MockLanguageModelV4 ?? mocks.MockLanguageModelV3)({
  async doGenerate({ prompt, tools }) {
    const told = prompt.filter(({ role }) => role === 'tool').map(({ content }) => content[0].output.value);
    const toolName = ['getUser', 'deleteUser'][told.length];
    if (!toolName) reach('told');
    const content = toolName
      ? { type: 'tool-call', toolCallId: toolName, toolName, input: JSON.stringify({ id }) }
      : { type: 'text', text: JSON.stringify({ offered: tools.map(({ name }) => name), told }) };
    return { content: [content], finishReason: { unified: toolName ? 'tool-calls' : 'stop' }, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
  },
});
reply(model, id, 'm1', 'kim', 'Delete Ann').then(console.log);`;

let cwd, port, dev, parley;
const startParley = async () => (dev = await startDev(['--port', String(port)], { cwd }));

beforeAll(async () => {
  port = await steadyPort();
  const agent = sample('docs/guard.md', 'ts', 'await guard(').replace('7470', port);
  cwd = folderWith({ 'agent.ts': agent, 'tools.ts': TOOLS, 'main.ts': MAIN });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/temporal-parley'));
  for (const name of ['ai', 'zod']) symlinkSync(join(ROOT, 'node_modules', name), join(cwd, 'node_modules', name));
  mkdirSync(join(cwd, 'v7/node_modules'), { recursive: true });
  for (const name of ['agent.ts', 'tools.ts', 'main.ts']) cpSync(join(cwd, name), join(cwd, 'v7', name));
  symlinkSync(join(process.env.PARLEY_TEST_TOOLS, 'ai-sdk-7/node_modules/ai'), join(cwd, 'v7/node_modules/ai'));
  await startParley();
  parley = new Parley({ url: dev.url });
}, 120_000);

const startAgent = (id, DIE_AT?, main = 'main.ts') =>
  new Process(join(ROOT, 'node_modules/.bin/jiti'), [main, id], { cwd, env: { DIE_AT } });
const writesOf = (id) => (existsSync(join(cwd, `${id}.log`)) ? readFileSync(join(cwd, `${id}.log`), 'utf8') : '');
const inboxOf = async (id) => (await parley.actions.list({ session_id: id })).items;
const waiting = (id) =>
  eventually(async () => {
    const items = await inboxOf(id);
    expect(items).toMatchObject([{ status: 'awaiting_confirmation' }]);
    expect(writesOf(id)).toBe('');
    return items[0].id;
  }, 90_000);

async function expectEnd(agent, id, result, writes) {
  const { stdout, stderr } = await agent.exited;
  expect(stderr).toBe('');
  expect(JSON.parse(stdout)).toMatchObject({ offered: ['getUser', 'deleteUser'], told: ['Ann', result] });
  expect([writesOf(id), (await inboxOf(id)).length]).toEqual([writes, 1]);
}

test("the guide's agent is killed at each step, and its delete has run once or is unknown", async () => {
  const UNKNOWN = { status: 'unknown_outcome' };
  const STEPS = [
    ['waiting', { deleted: 'waiting' }, 'deleted\n'],
    ['running', UNKNOWN, ''],
    ['wrote', UNKNOWN, 'deleted\n'],
    ['told', { deleted: 'told' }, 'deleted\n'],
  ];
  await Promise.all(
    STEPS.map(async ([step, result, writes]) => {
      const first = startAgent(step, step);
      const id = await waiting(step);
      if (step === 'waiting') await first.kill();
      await parley.actions.confirm(id, { by: 'kim' });
      expect((await first.exited).signal).toBe('SIGKILL');
      await expectEnd(startAgent(step), step, result, writes);
    }),
  );
});

test('`parley dev` is killed while the delete waits, and the same agent, on the AI SDK 7, then runs it once', async () => {
  const agent = startAgent('outage', undefined, 'v7/main.ts');
  const id = await waiting('outage');
  await dev.kill();
  await startParley();
  await parley.actions.confirm(id, { by: 'kim' });
  await expectEnd(agent, 'outage', { deleted: 'outage' }, 'deleted\n');
});
