import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { Database } from '../../../src/store';
import { eventually, withParley } from '../../support/parley';
import { folderWith } from '../../support/processes';
import { settings } from '../settings';
import { interruptions } from '../tape';

const roomOf = (ada, linus, more = {}) => ({
  name: 'Ops',
  members: Object.entries({ ada, linus }).map(([handle, agent]) => ({ handle, agent })),
  ...more,
});

export async function open(tape, ada, linus, more = {}) {
  const room = await tape.create('rooms', roomOf(ada, linus, more));
  const { api } = tape.desk;
  return {
    ...room,
    post: (text, extra = {}) => eventually(() => room.send('messages', { text, by: 'kim', ...extra }, 201)),
    /** Waits for the `count`th event of a kind, and gives its payload. */
    logs: (kind, count = 1) =>
      eventually(async () => {
        const { items } = (await api.get(`${room.path}/events`)).body;
        return items.filter((event) => event.kind === kind)[count - 1].payload;
      }, 120_000),
    async close() {
      await api.delete(room.path);
      await room.ends('closed');
    },
  };
}

async function midTurn(tape, more = {}) {
  const room = await open(tape, 'stuck', 'brief', more);
  const { thread_id } = await room.post('@ada the disk is full');
  await room.has('activityTaskScheduled');
  return { ...room, thread_id };
}

const discussed =
  (ada, linus, more) =>
  async (tape, { heard }) => {
    const room = await open(tape.on(heard), ada, linus, more);
    await room.post('磁盘满了', { attachments: [{ name: 'df.txt', kind: 'file' }] });
    expect(await room.logs('room.activity')).toMatchObject({ status: 'settled' });
    await room.rests('open');
    await room.close();
  };

const LED = { routing: 'lead', lead_member_id: 'ada' };

export default {
  everyone: discussed('brief', 'broken'),
  routed: discussed('lead', 'brief', LED),
  'routed-to-nobody': discussed('brief', 'brief', LED),
  ...interruptions('mid-turn', midTurn, 'closed'),

  async 'bounded-and-continued'(tape) {
    const room = await open(tape, 'chatty', 'chatty', { max_rounds: 2 });
    const { thread_id } = await room.post('@ada begin');
    expect(await room.logs('room.activity')).toMatchObject({ status: 'bounded' });
    await room.send('continue', { thread_id });
    await room.logs('room.activity', 2);
    await tape.desk.api.patch(room.path, { name: 'Night shift' });
    await room.rests({ name: 'Night shift' });
  },

  async 'updated-if-its-members-stand'(tape) {
    const room = await open(tape, 'brief', 'brief');
    const [{ members }, { members: others }] = [roomOf('brief', 'brief'), roomOf('lead', 'brief')];
    const patch = async (body) => (await tape.desk.api.patch(room.path, body)).status;
    await room.post('A note', { scheduled: true });
    expect(await patch({ if_members: members, members: others })).toBe(200);
    await room.handle.signal('update', { if_members: members, name: 'Stale' });
    await room.close();
    await room.reaches({ name: 'Ops' });
  },

  async 'deferred-retried-and-discarded'(tape) {
    const room = await midTurn(tape, { turn_timeout_s: 1 });
    const { task_id } = await room.logs('turn.deferred');
    await room.rests();
    await room.send('retry', { task_id });
    await room.logs('turn.deferred', 2);
    await room.send('discard', { task_id });
    await room.close();
  },

  async 'deferred-for-too-long'(tape) {
    const room = await midTurn(tape, { turn_timeout_s: 1, defer_timeout_s: 1 });
    await room.rests({ open_discussions: 0 });
  },

  async 'superseded-and-stopped'(tape) {
    const room = await midTurn(tape);
    await room.rests({ open_discussions: 1 });
    await room.post('@ada never mind', { thread_id: room.thread_id });
    await room.send('stop');
    await room.close();
  },

  async 'continued-as-new'(tape) {
    const room = await midTurn(tape, { turn_timeout_s: 1 });
    const { task_id } = await room.logs('turn.deferred');
    await room.outgrow();
    await room.rests({ open_discussions: 1 });
    await room.send('discard', { task_id });
    await room.close();
  },

  async reset(tape, { heard }) {
    const room = await midTurn(tape.on(heard));
    await room.reset();
    await room.post('A reminder', { scheduled: true });
    await room.close();
  },

  async 'asked-and-proposed'(tape, { heard }) {
    const room = await open(tape.on(heard), 'pausing', 'brief');
    const { thread_id } = await room.post('@ada a refund');
    for (const [index, text] of ['A-1', 'yes'].entries()) {
      await room.logs('turn.waiting', index + 1);
      await room.rests({ open_discussions: 1 });
      await room.post(text, { thread_id });
    }
    expect(await room.logs('room.activity')).toMatchObject({ status: 'settled' });
    await room.close();
  },

  async 'waiting-superseded-and-closed'(tape) {
    const room = await open(tape, 'pausing', 'brief');
    const { thread_id } = await room.post('@ada a refund');
    for (const [index, text] of ['A-1', '@ada another one'].entries()) {
      await room.logs('turn.waiting', index + 1);
      await room.post(text, { thread_id });
    }
    await room.logs('turn.waiting', 3);
    await room.close();
  },

  async 'continued-as-new-in-mid-turn'(tape) {
    const room = await midTurn(tape);
    await room.handle.signal('padding', ' '.repeat(600_000));
    await room.outgrow(() => room.post('A note', { scheduled: true }));
    await room.send('stop', { thread_id: room.thread_id });
    await room.close();
  },

  async 'by-an-operator'(tape) {
    const room = await tape.start('parleyRoom', roomOf('brief', 'brief'));
    await room.handle.signal('post', { text: '@ada @linus hello', by: 'kim' });
    await room.has('activityTaskCompleted', 2);
    await room.handle.signal('close');
    await room.ends('closed');
  },

  'database-restored'(tape) {
    const url = `file:${join(folderWith(), 'rooms.db')}`;
    return withParley({ ...settings, database: url }, {}, async (desk) => {
      const room = await open(tape.on(desk), 'brief', 'brief');
      await room.post('@ada hello');
      await room.logs('room.activity');
      const database = new Database(url);
      for (const table of ['parley_rooms', 'parley_room_events'])
        await database.query((db) => db.deleteFrom(table).execute());
      await database.close();
      await room.post('@ada again');
      await room.logs('room.gap');
      await room.close();
    });
  },

  'database-away'(tape) {
    const obstacle = join(folderWith({ data: '' }), 'data');
    return withParley({ ...settings, database: `file:${obstacle}/rooms.db` }, {}, async (desk) => {
      const room = await open(tape.on(desk), 'brief', 'brief');
      await room.handle.signal('post', { text: '@ada hello', by: 'kim' });
      await room.has('activityTaskScheduled');
      await room.rests();
      rmSync(obstacle);
      await room.logs('room.activity');
      await room.close();
    });
  },
};
