import { sql } from 'kysely';
import { Parley } from '../../src/sdk/http';
import { ask } from '../clarifications/support';
import { chatDesk, sees } from '../connectors/support';
import { cast, hang, openRoom, settings } from '../rooms/support';
import { eventually, unique, withParley } from '../support/parley';
import { feedReaches, journalOf, migrated, onBothDatabases, tablesOf } from './support';

/** Copies every table, and gives a function that puts the copy back. */
async function backUp(desk) {
  const { storage } = journalOf(desk);
  const tables = await tablesOf(desk);
  const forEachTable = (...statements) =>
    storage.transaction(async (db) => {
      if (storage.isPostgres) await sql.raw(`lock ${tables.map(({ name }) => name).join()}`).execute(db);
      for (const { name } of tables)
        for (const text of statements) await sql.raw(text.replaceAll('$', name)).execute(db);
    });
  await eventually(() => forEachTable('create table copy_$ as select * from $'));
  return () => eventually(() => forEachTable('delete from $', 'insert into $ select * from copy_$'));
}

const textsOf = (log) => log.flatMap(({ kind, payload }) => (kind === 'room.gap' ? '…' : (payload.text ?? [])));
const echo = ({ member, messages }) => (member.handle === 'ada' ? `Re: ${messages.at(-1).text}` : 'pass');

onBothDatabases((withDatabase) => {
  const withDesk = (use) =>
    withDatabase((database) =>
      withParley({ ...settings, database, journalSweepS: 0.3 }, {}, async (desk) => {
        await migrated(desk);
        await use(desk);
      }),
    );

  test.concurrent('after a restore, rooms carry on and mark what was lost', () =>
    withDesk(async (desk) => {
      const older = await openRoom(desk, echo);
      await older.post('one');
      const kept = await older.until('room.activity');
      const restore = await backUp(desk);
      const [newer, idle, closed] = await Promise.all([0, 1, 2].map(() => openRoom(desk, echo)));
      const busy = await openRoom(desk, hang);
      for (const room of [older, newer, idle, closed, busy]) await room.post('lost');
      const [before] = await Promise.all([
        older.until('room.activity', 2),
        ...[newer, idle, closed].map((room) => room.until('room.activity')),
        busy.called(),
      ]);
      await desk.parley.rooms.close(closed.id);
      await desk.temporal.workflow.getHandle(closed.id).result();
      await restore();

      for (const room of [older, newer]) expect((await room.post('two')).status).toBeLessThan(300);
      const log = await older.until('room.activity', 2);
      expect(textsOf(log)).toEqual(['one', 'Re: one', '…', 'two', 'Re: two']);
      expect(log[kept.length]).toMatchObject({ seq: before.length + 1, payload: { from_seq: kept.length + 1 } });
      expect(textsOf(await newer.until('room.activity'))).toEqual(['…', 'two', 'Re: two']);
      for (const room of [idle, closed, busy]) expect(textsOf(await room.until('room.gap'))).toEqual(['…']);
      expect(older.calls.filter(({ member }) => member.handle === 'ada')).toHaveLength(3);
    }),
  );

  test.concurrent('after a restore, the journal catches up, and a cursor into what was lost is refused', () =>
    withDesk(async (desk) => {
      const session_id = unique();
      const pending = (count) => feedReaches(desk.api, session_id, Array(count).fill('clarification.pending'));
      await ask(desk, { session_id, context: unique() });
      const [kept] = await pending(1);
      const restore = await backUp(desk);
      await ask(desk, { session_id, context: unique() });
      const [, lost] = await pending(2);
      const followers = [desk.parley, new Parley({ url: desk.url })].map(({ events }) =>
        events.follow({ after: kept.cursor }),
      );
      for (const follower of followers) expect((await follower.next()).value.id).toBe(lost.id);
      const next = followers.map((follower) => follower.next().catch((error) => error));

      await restore();
      await ask(desk, { session_id, context: unique() });
      const all = await pending(3);
      expect(await desk.api.get(`/v1/events?after=${lost.cursor}`)).toMatchObject({
        status: 410,
        body: { code: 'cursor_lost' },
      });
      for (const error of await Promise.all(next)) expect(error.message).toContain('Start again');
      expect((await desk.parley.events.list({ after: kept.cursor })).items).toEqual(all.slice(1));
    }),
  );

  test.concurrent('times that a clock an hour ahead has stored do not stop the sweeps', () =>
    withDesk(async (desk) => {
      const { workflow_id, session_id } = await ask(desk);
      await feedReaches(desk.api, session_id, ['clarification.pending']);
      const ahead = Date.now() + 3_600_000;
      await journalOf(desk).storage.query(async (db) => {
        await db.updateTable('parley_journal_resources').set({ check_at: ahead }).execute();
        await db
          .updateTable('parley_journal_sweeps')
          .set({ swept_at: ahead, fully_swept_at: ahead, due_at: ahead })
          .execute();
      });
      await desk.temporal.workflow.getHandle(workflow_id).terminate();
      await feedReaches(desk.api, session_id, ['clarification.pending', 'clarification.cancelled']);
    }),
  );
});

describe('a chat with a room', () => {
  const desk = chatDesk({ agents: settings.agents, channels: { shop: { room: cast(echo).body } } });

  test('is answered after a restore, whether it began before the copy or after', async () => {
    const [older, newer] = [desk.person('telegram').telegram, desk.person('telegram').telegram];
    async function talk(chat, ...texts) {
      desk.telegram.say(chat, texts.at(-1));
      await sees(desk.telegram, chat, ...texts.map((text) => `Re: ${text}`));
    }
    // A turn that a restore interrupts fails, and the chat is told so.
    const discussionsEnd = (count) =>
      eventually(async () =>
        expect(
          (await desk.parley.events.list({ type: 'room.event', limit: 1000 })).items.filter(({ data }) =>
            JSON.stringify(data).includes('room.activity'),
          ),
        ).toHaveLength(count),
      );
    await talk(older, 'one');
    await discussionsEnd(1);
    const restore = await backUp(desk);
    await Promise.all([talk(older, 'one', 'lost'), talk(newer, 'lost')]);
    await discussionsEnd(3);
    await restore();
    await Promise.all([talk(older, 'one', 'lost', 'two'), talk(newer, 'lost', 'two')]);
  });
});
