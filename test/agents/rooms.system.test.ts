import { database, roomAt } from '../rooms/support';
import { withHost } from '../support/host';
import { withModel } from '../support/model';
import { withParley } from '../support/parley';
import { directory, gatedAgent, outcome, start, until } from './support';

const HANDLES = ['ada', 'linus', 'grace'];

async function openLedRoom(desk, lead: string) {
  const members = HANDLES.map((handle) => ({ handle, agent: handle }));
  const { body } = await desk.api.post('/v1/rooms', { name: 'Ops', members, routing: 'lead', lead_member_id: lead });
  return roomAt(desk, body.id);
}

const said = (log) =>
  log.flatMap(({ kind, actor, payload }) => (kind === 'message.member' ? [[actor.id, payload.text]] : []));

test.concurrent('three model-backed members route and hand off, each turn in a child process of its own', () => {
  const script = ({ messages }) => {
    const [system, last] = [messages[0].content, messages.at(-1)];
    if (system === 'ada') return 'For Linus: {"assign": ["linus"]}';
    if (last.role !== 'tool') return [['bash', { command: 'printf %s $PPID' }]];
    return system === 'linus' ? `Fixed in ${last.content} @grace, check it?` : `Checked in ${last.content}`;
  };
  return withModel(script, ({ baseUrl, requests }) => {
    const member = (systemPrompt: string, protocol: string) => ({
      model: 'm',
      baseUrl,
      protocol,
      systemPrompt,
      tools: ['bash'],
    });
    const agents = {
      ada: member('ada', 'openai'),
      linus: member('linus', 'anthropic'),
      grace: member('grace', 'openai'),
    };
    return withParley({ database, agents, maxSubagents: 1 }, {}, async (desk) => {
      const room = await openLedRoom(desk, 'ada');
      await room.post('The disk is full');
      const log = await room.until('room.activity');

      expect(log.find(({ kind }) => kind === 'room.assignment').payload).toMatchObject({
        member_ids: ['linus'],
        fallback: false,
      });
      expect(said(log)).toEqual([
        ['linus', expect.stringMatching(/^Fixed in \d+/)],
        ['grace', expect.stringMatching(/^Checked in \d+$/)],
      ]);
      const pids = said(log).map(([, text]) => Number(/\d+/.exec(text)[0]));
      expect(new Set([process.pid, ...pids]).size).toBe(3);
      expect(requests.at(-1).messages[1].content).toContain('@grace, check it?');
    });
  });
});

test.concurrent.each(HANDLES)('a function, a URL and a child share a room, with %s as the lead', (lead) => {
  const PICK = JSON.stringify({ assign: HANDLES });
  const reply = (routing: boolean, kind: string) => (routing ? PICK : `From a ${kind}`);
  return withModel(
    ({ messages }) => reply(String(messages[0].content).includes('"assign"'), 'child'),
    ({ baseUrl }) =>
      withHost(
        ({ body }) => ({ text: reply(body.lead_routing, 'URL') }),
        ({ url, secret, calls }) => {
          const agents = {
            ada: { run: (ctx) => reply(ctx.leadRouting, 'function') },
            linus: { url, secret },
            grace: { model: 'm', baseUrl },
          };
          return withParley({ database: `file:${directory()}/rooms.db`, agents }, {}, async (desk) => {
            const room = await openLedRoom(desk, lead);
            await room.post('Who is here?');
            expect(said(await room.until('room.activity'))).toEqual([
              ['ada', 'From a function'],
              ['linus', 'From a URL'],
              ['grace', 'From a child'],
            ]);
            expect(calls.map(({ body }) => body.lead_routing)).toEqual(lead === 'linus' ? [true, false] : [false]);
            expect(new Set(calls.map(({ body }) => body.session_id)).size).toBe(1);
            expect(calls.at(-1).body).toMatchObject({
              room: { id: room.id, name: 'Ops' },
              member: { id: 'linus', handle: 'linus' },
              messages: [
                { text: 'Who is here?', new: true },
                { text: 'From a function', new: true },
              ],
              attachments: [],
            });
          });
        },
      ),
  );
});

test.concurrent("a member's turn queues behind runs for the same slots", () => {
  const { agent, started, release } = gatedAgent();
  const cwd = directory();
  const answer = `echo '{"id":1,"result":{"text":"'$(ls ${agent.cwd}/first >/dev/null && echo After || echo Beside)'"}}'`;
  const member = { command: ['sh', '-c', answer], cwd };
  const agents = { gated: agent, ada: member, linus: member, grace: member };
  return withParley({ database: `file:${cwd}/rooms.db`, agents, maxSubagents: 1 }, {}, async (desk) => {
    const run = await start(desk, 'gated', { prompt: 'first' });
    await started('first');
    const room = await openLedRoom(desk, 'ada');
    await room.post('@linus hello');
    const { workflow_id } = (await desk.api.get(room.path)).body;
    await until(async () => {
      const { raw } = await desk.temporal.workflow.getHandle(workflow_id).describe();
      return raw.pendingActivities.some(({ activityOptions }) => activityOptions.taskQueue.name.endsWith('-subagents'));
    });
    release('first');
    expect(await outcome(desk, run)).toMatchObject({ status: 'succeeded' });
    expect(said(await room.until('room.activity'))).toEqual([['linus', 'After']]);
  });
});
