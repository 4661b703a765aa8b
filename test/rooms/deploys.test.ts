import { loggedWith, withParley } from '../support/parley';
import { cast, roomAt, settings } from './support';
import { ParleyPlugin } from '../../src/plugin';

test('a worker that lacks an agent leaves its run and its turn to the worker that has it', () =>
  withParley(
    { ...settings, agents: { ...settings.agents, added: { run: () => 'From the new worker' } } },
    { worker: false },
    async (desk) => {
      await desk.startWorker({ plugins: [new ParleyPlugin({ ...desk.config, agents: settings.agents })] });
      const members = ['ada', 'linus'].map((handle) => ({ handle, agent: 'added' }));
      const room = roomAt(desk, (await desk.parley.rooms.create({ name: 'Ops', members })).id);
      const run = await desk.parley.subagents.create({ session_id: 's', agent: 'added', prompt: 'Go' });
      await room.post('@ada hello');
      await loggedWith({ agent: 'added', activityType: 'parleyTakeTurn' });
      await loggedWith({ agent: 'added', activityType: 'parleyFindAgent' });

      await desk.stopWorker();
      await desk.startWorker();
      expect(await room.ended()).toContain('ada: From the new worker');
      expect(await desk.parley.subagents.get(run.id, { waitS: 40 })).toMatchObject({
        status: 'succeeded',
        attempts: 1,
      });
    },
  ));

test('an agent key with a list of agents may seat and mention only those', () => {
  const keys = [
    { key: 'any-agent-key-0123456789abcdefgh', role: 'agent' },
    { key: 'no-agent-key-0123456789abcdefghi', role: 'agent', agents: [] },
    { key: 'one-agent-key-0123456789abcdefgh', role: 'agent', agents: ['safe'] },
  ];
  return withParley({ ...settings, auth: { keys } }, {}, async (desk) => {
    const [any, none, one] = keys.map(({ key }) => desk.api.as(key));
    const members = [
      { handle: 'ada', agent: 'safe' },
      { handle: 'linus', agent: 'scripted', display_name: 'Big L' },
    ];
    const { body } = cast(() => 'pass', { members });
    for (const api of [none, one]) expect((await api.post('/v1/rooms', body)).status).toBe(403);

    const { id } = (await any.post('/v1/rooms', body)).body;
    const post = async (api, text) =>
      (await api.post(`/v1/rooms/${id}/messages`, { text, by: 'cron', scheduled: true })).status;
    expect([await post(none, '@ada'), await post(one, '@Big L'), await post(one, '@all')]).toEqual([403, 403, 403]);
    for (const status of [await post(none, 'A note'), await post(one, '@ada')]) expect([201, 202]).toContain(status);
  });
});
