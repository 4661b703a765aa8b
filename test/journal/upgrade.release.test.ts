import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pick, question } from '../clarifications/support';
import { eventually } from '../support/parley';
import { ANY_PORTS, devReady, folderWith, Process, startDev } from '../support/processes';
import { restClient } from '../support/rest';

const RELEASES = join(process.env.PARLEY_TEST_TOOLS, 'releases');

const CONFIG = `export default {
  actions: [{ code: 'pay', description: 'Pay', input: { type: 'object' }, preview: () => 'Pay?', execute: () => ({ message: 'Paid' }) }],
  agents: { quick: { run: () => 'pass' }, slow: { run: () => new Promise(() => {}), retrySafe: true } },
  channels: { chat: { refresh() {}, finish() {}, send() {} } },
};`;
const MEMBERS = ['ada', 'bo'].map((handle) => ({ handle, agent: 'quick' }));

/** For each flow: the body of its nth resource, and the command that ends one. */
const FLOWS = {
  clarifications: [() => question(), 'answer', pick('Small')],
  actions: [
    (n) => ({ session_id: 'a', code: 'pay', arguments: { n }, customer: { id: 'kim' } }),
    'confirm',
    { by: 'kim' },
  ],
  rooms: [() => ({ name: 'Ops', members: MEMBERS })],
  streams: [
    (n) => ({ channel: 'chat', stream_id: `${n}`, request_id: '1', reply_to: 'kim' }),
    'finish',
    { text: 'Hi' },
  ],
  subagents: [() => ({ session_id: 'a', agent: 'slow', prompt: 'Go' }), 'cancel', {}],
};

test.each(readdirSync(RELEASES).filter((name) => !name.endsWith('.done')))(
  'a data folder of %s appears whole in the lists and the audit, and its open work can be finished',
  async (release) => {
    const cwd = folderWith({ 'parley.config.mjs': CONFIG });
    const old = await devReady(
      new Process(process.execPath, [join(RELEASES, release, 'dist/cli/main.js'), 'dev', ...ANY_PORTS], { cwd }),
    );
    const before = restClient(old.url);
    const ids = {};
    for (const [flow, [body, command, ending]] of Object.entries(FLOWS)) {
      ids[flow] = [];
      for (const n of [0, 1]) ids[flow].push((await before.post(`/v1/${flow}`, body(n))).body.id);
      const path = `/v1/${flow}/${ids[flow][0]}`;
      if (flow === 'rooms')
        await before.command(`${path}/messages`, { text: 'Hello', by: 'kim' }, { 'idempotency-key': 'k' });
      await eventually(async () =>
        expect((await (command ? before.post(`${path}/${command}`, ending) : before.delete(path))).status).toBe(200),
      );
      await before.get(`${path}?wait=30`);
    }
    await old.kill();

    const { url } = await startDev([], { cwd });
    const api = restClient(url);
    for (const flow of Object.keys(FLOWS)) {
      await eventually(async () => {
        const resources = await Promise.all(ids[flow].map(async (id) => (await api.get(`/v1/${flow}/${id}`)).body));
        const [closed, open] = resources.map(({ id, status }) => ({ id, status }));
        expect((await api.get(`/v1/${flow}?order=created`)).body).toMatchObject({
          total: 2,
          items: [{ ...closed, ended_at: expect.any(String) }, open],
        });
      });
    }
    await eventually(async () => {
      const read = async (path) => (await fetch(url + path)).json();
      expect((await read('/v1/actions?q=kim&status=succeeded')).items).toMatchObject([{ id: ids.actions[0] }]);
      expect((await read('/v1/audit/summary')).decisions.approved).toBe(1);
    });
    const audit = await (await fetch(`${url}/v1/audit?format=jsonl`)).text();
    expect(
      audit
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toMatchObject([
      { id: ids.actions[0], status: 'succeeded', approved_by: ['kim'], proposed_arguments: { n: 0 } },
      { id: ids.actions[1], status: 'awaiting_confirmation', approved_by: null },
    ]);
    expect(JSON.stringify((await api.get('/v1/events?type=room.event')).body)).toContain('Hello');

    const ENDS = { clarifications: 'answered', actions: 'succeeded', streams: 'delivered', subagents: 'cancelled' };
    for (const [flow, status] of Object.entries(ENDS)) {
      const [, command, ending] = FLOWS[flow];
      await api.command(`/v1/${flow}/${ids[flow][1]}/${command}`, ending);
      expect((await api.get(`/v1/${flow}/${ids[flow][1]}?wait=30`)).body.status).toBe(status);
    }
    await api.command(`/v1/rooms/${ids.rooms[1]}/messages`, { text: 'Again', by: 'kim' }, { 'idempotency-key': 'k' });
    const { body } = await api.post('/v1/actions', FLOWS.actions[0](0));
    expect(body).toMatchObject({ status: 'awaiting_confirmation', repeats: { id: ids.actions[0] } });
  },
  240_000,
);
