import { sql } from 'kysely';
import { Parley } from '../../src/sdk/http';
import { ask } from '../clarifications/support';
import { chatDesk, sees } from '../connectors/support';
import { cast, hang, openRoom, settings } from '../rooms/support';
import { eventually, unique, withParley } from '../support/parley';
import { feedReaches, journalOf, migrated, onBothDatabases, tablesOf, withSqlite } from './support';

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
  return (...more) => eventually(() => forEachTable('delete from $', 'insert into $ select * from copy_$', ...more));
}

const textsOf = (log) => log.flatMap(({ kind, payload }) => (kind === 'room.gap' ? '…' : (payload.text ?? [])));
const echo = ({ member, messages }) => (member.handle === 'ada' ? `Re: ${messages.at(-1).text}` : 'pass');

const pay = {
  description: 'Pay',
  input: { type: 'object' },
  preview: () => 'Pay?',
  execute: () => ({ message: 'Paid' }),
  reviewAmendment: () => 'keep',
};
const day = { name: 'day', sum: ({ amount }) => amount, windowS: 86_400, max: 100, over: [{ by: 'user:mia' }] };
const CONTROLLED = {
  actions: [
    { ...pay, code: 'limited', limits: [day] },
    { ...pay, code: 'kept', remember: true },
  ],
};

async function propose({ parley: { actions } }, code, amount) {
  const body = { session_id: 's', code, customer: { id: 'kim' }, arguments: { order: unique(), amount } };
  return actions.get((await actions.create(body)).id, { waitS: 60, until: 'prepared' });
}

async function hasOnly10Left(desk) {
  const over = await propose(desk, 'limited', 11);
  expect(over.over_limit).toEqual(['day']);
  await desk.parley.actions.decline(over.id, { by: 'kim' });
  await eventually(async () => expect((await desk.parley.limits.list()).items[0].used).toBe(90));
}

test.concurrent('a SQLite file that was replaced while no worker ran frees no budget', () =>
  withSqlite((database) =>
    withParley({ ...CONTROLLED, database }, {}, async (desk) => {
      await propose(desk, 'limited', 0);
      const restore = await backUp(desk);
      const { workflow_id } = await propose(desk, 'limited', 90);
      const { storage } = journalOf(desk);
      const query = `WorkflowId = '${workflow_id}' AND ParleyStatus = 'awaiting_confirmation'`;
      await eventually(async () => expect((await desk.temporal.workflow.count(query)).count).toBe(1));
      await desk.stopWorker();
      await restore();
      // A file's copy has the version that its rows name.
      await storage.query((db) =>
        sql`update parley_recounts set copy = (select schema_version from pragma_schema_version)`.execute(db),
      );
      await desk.startWorker();
      await hasOnly10Left(desk);
    }),
  ),
);

onBothDatabases((withDatabase) => {
  const withDesk = (use, more) =>
    withDatabase((database) =>
      withParley({ ...settings, database, journalSweepS: 0.3, ...more }, {}, async (desk) => {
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

  test.concurrent('a restore frees no budget, and nor does the loss of the whole ledger', () =>
    withDesk(async (desk) => {
      const decide = (word, { id }, more) => desk.parley.actions[word](id, { by: 'kim', ...more }, { waitS: 60 });
      const raised = await propose(desk, 'limited', 1);
      const restore = await backUp(desk);
      const [paid, declined] = await Promise.all([40, 7, 20].map((amount) => propose(desk, 'limited', amount)));
      await decide('amend', raised, { arguments: { amount: 30 } });
      await Promise.all([decide('confirm', paid), decide('decline', declined)]);
      await desk.temporal.workflow.getHandle(paid.workflow_id).result();
      // As any real restore does, this gives PostgreSQL's tables new files, and SQLite's schema a new version.
      const rewrite = journalOf(desk).storage.isPostgres ? 'truncate $' : 'create table again_$ (id integer)';
      await restore(rewrite, 'delete from $', 'insert into $ select * from copy_$');
      await hasOnly10Left(desk);

      await journalOf(desk).storage.transaction(async (db) => {
        for (const table of ['parley_budgets', 'parley_charges', 'parley_recounts'])
          await db.deleteFrom(table).execute();
      });
      await hasOnly10Left(desk);
    }, CONTROLLED),
  );

  test.concurrent('a restore brings back no grant that was ended', () =>
    withDesk(async (desk) => {
      const { actions, grants } = desk.parley;
      await actions.confirm((await propose(desk, 'kept')).id, { by: 'kim', remember_s: 3600 }, { waitS: 60 });
      const [{ id }] = (await grants.list()).items;
      const restore = await backUp(desk);
      await grants.delete(id);
      await restore();
      expect((await propose(desk, 'kept')).status).toBe('awaiting_confirmation');
      expect((await grants.list()).items).toEqual([]);
    }, CONTROLLED),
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
