import { spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { withModel, type ModelScript } from '../support/model';

export const DIST = path.join(__dirname, '../../dist');
export const CHILD = path.join(DIST, 'agent/main.js');

const root = realpathSync(mkdtempSync(path.join(tmpdir(), 'parley-agents-')));
afterAll(() => rmSync(root, { recursive: true, force: true }));

// Children must not load the hooks of whoever runs the tests.
process.env.PARLEY_HOME = root;

/** A new directory holding `files`. An object is written as JSON. */
export function directory(files: Record<string, string | object> = {}) {
  const dir = mkdtempSync(path.join(root, 'dir-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(dir, name)), { recursive: true });
    const data = typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content);
    writeFileSync(path.join(dir, name), data);
  }
  return dir;
}

/** The lines of a file that may not exist yet. */
export function linesOf(...parts: string[]) {
  return readFileSync(path.join(...parts), { encoding: 'utf8', flag: 'a+' })
    .split('\n')
    .filter(Boolean);
}

export async function until(condition: () => unknown, timeoutMs = 40_000) {
  for (const deadline = Date.now() + timeoutMs; !(await condition()); await sleep(25)) {
    if (Date.now() > deadline) throw new Error(`Still false after ${timeoutMs} ms: ${condition}`);
  }
}

/** A zombie has ended: it only waits for whoever adopted it to notice. */
export function isRunning(pid: string | number) {
  return /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout);
}

export function allEnd(pids: (string | number)[]) {
  expect(pids).not.toEqual([]);
  return until(() => !pids.some(isRunning), 5000);
}

export const context = (more = {}) => ({
  taskId: 't',
  sessionId: 's',
  prompt: 'Go',
  signal: new AbortController().signal,
  ...more,
});

export const request = (params: object, id: unknown = 1) =>
  `${JSON.stringify({ jsonrpc: '2.0', id, method: 'subagent/run', params })}\n`;

/** Runs the real child on `input`, to its exit. It has no key, so it can reach no vendor. */
export async function rpc(input: string, { cwd = directory(), home = directory(), env = {}, flags = [] } = {}) {
  const child = spawn(process.execPath, [...flags, CHILD], {
    cwd,
    env: { PATH: process.env.PATH, PARLEY_HOME: home, ...env },
  });
  child.stdin.on('error', () => {}).end(input);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  const responses = stdout.split('\n').slice(0, -1);
  return { code, stderr, responses: responses.map((line) => JSON.parse(line)) };
}

/** One run of the real child against a mock model. */
export function converse(script: ModelScript, params = {}, place = {}) {
  return withModel(script, async (model) => {
    const input = request({ prompt: 'Go', model: 'mock', baseUrl: model.baseUrl, ...params });
    const { responses, ...rest } = await rpc(input, place);
    expect(responses).toHaveLength(1);
    return { ...responses[0], ...rest, requests: model.requests, results: model.toolResults() };
  });
}

const GATED = String.raw`
name=$(head -n 1 | sed 's/.*"prompt":"\([^"]*\)".*/\1/')
trap '' TERM
sleep 55 &
echo "$name $$ $!" >> entered
while [ ! -e "$name" ] && kill -0 $!; do sleep 0.1; done
echo "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"text\":\"$name\"}}"`;

/** A child that ignores SIGTERM and has a child of its own. It answers with its prompt once that is released. */
export function gatedAgent() {
  const cwd = directory();
  const entries = () => linesOf(cwd, 'entered').map((line) => line.split(' '));
  const entryOf = (prompt: string) => entries().findLast(([name]) => name === prompt);
  return {
    agent: { command: ['sh', '-c', GATED], cwd },
    entered: () => entries().map(([name]) => name),
    release: (prompt: string) => writeFileSync(path.join(cwd, prompt), ''),
    /** Waits for the run of `prompt`, and gives the ids of its processes. */
    started: (prompt: string) => until(() => entryOf(prompt)).then(() => entryOf(prompt).slice(1)),
  };
}

export async function start({ api }, agent: string, more = {}) {
  const reply = await api.post('/v1/subagents', { session_id: randomUUID(), agent, prompt: 'Go', ...more });
  expect(reply).toMatchObject({ status: 201 });
  return reply.body;
}

export async function outcome({ api }, { id }) {
  return (await api.get(`/v1/subagents/${id}?wait=50`)).body;
}
