import { unique } from '../support/parley';
import { folderWith, startApi, startWorker } from '../support/processes';
import { restClient } from '../support/rest';

/** A few times what an idle process needs, so that one which hoards what it is sent runs out. */
const HEAP_MIB = 160;

export const KEYS = { service: 'the-service-key-of-these-tests', agent: 'the-agent-key-of-these-tests' };

const CONFIG = `
const action = { description: 'A write', input: { type: 'object' }, preview: () => 'Sure?', maxAttempts: 1 };
const channel = { refresh() {}, finish() {}, send() {}, refreshS: 300, ceilingS: 900 };
const fail = (outcome) => () => Promise.reject(Object.assign(new Error('No'), { outcome }));
export default {
  taskQueue: '${unique('queue')}',
  database: 'file:rooms.db',
  publicUrl: 'https://parley.example',
  listCallsPerS: 50,
  auth: {
    keys: [{ key: '${KEYS.service}', role: 'service' }, { key: '${KEYS.agent}', role: 'agent', agents: ['echo'] }],
    tokenSecret: 'a long secret that signs the tokens of these tests',
  },
  actions: [
    { ...action, code: 'refund', execute: (_ctx, args) => ({ message: 'Done', data: args }) },
    { ...action, code: 'amendable', approval: [{ by: 'customer' }], reviewAmendment: () => 'keep', execute: fail('refused') },
    { ...action, code: 'busy', execute: fail('retryable_failed') },
    { ...action, code: 'lost', execute: fail('unknown_outcome') },
  ],
  agents: {
    echo: { run: ({ prompt }) => prompt },
    quiet: { run: () => 'pass' },
    chatty: { run: () => 'Over to @all' },
    stuck: { run: () => new Promise(() => {}) },
    flood: { run: () => 'x'.repeat(8_000_000) },
  },
  channels: { chat: channel, elsewhere: channel },
};`;

/** Lends the tests of a file a `parley api` and a `parley worker`, each with its heap capped. */
export function cappedParley() {
  const desk = {};
  beforeAll(async () => {
    const cwd = folderWith({ 'parley.config.mjs': CONFIG });
    const options = { cwd, env: { NODE_OPTIONS: `--max-old-space-size=${HEAP_MIB}` } };
    const [server, worker] = await Promise.all([startApi([], options), startWorker([], options)]);
    Object.assign(desk, { server, worker, url: server.url, api: restClient(server.url).as(KEYS.service) });
  }, 240_000);
  return desk;
}

let serial = 0;
export const fresh = () => `n${++serial}`;

export const members = (agent, count = 2) => Array.from({ length: count }, (_, n) => ({ handle: `m${n}`, agent }));

/** The least that creates a resource of each flow. */
export const BODIES = {
  clarifications: () => ({ session_id: 'chat', questions: [{ prompt: fresh() }] }),
  actions: () => ({ session_id: 'chat', code: 'refund', arguments: { order: fresh() }, customer: { id: 'kim' } }),
  rooms: () => ({ name: 'Ops', members: members('quiet') }),
  streams: () => ({ channel: 'chat', stream_id: fresh(), request_id: 'r', reply_to: 'kim' }),
  subagents: () => ({ session_id: 'chat', agent: 'stuck', prompt: 'Hello' }),
};

/** Creates a resource that is ready for commands, and gives its path. */
export async function create({ api }, flow, extra = {}) {
  const { status, body } = await api.post(`/v1/${flow}`, { ...BODIES[flow](), ...extra });
  expect([201, 202]).toContain(status);
  const path = `/v1/${flow}/${body.id}`;
  if (status === 202) await api.get(`${path}?wait=60`);
  return path;
}
