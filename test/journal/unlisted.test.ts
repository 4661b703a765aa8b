import { sql } from 'kysely';
import { BY, createShop, propose } from '../actions/support';
import { ask } from '../clarifications/support';
import { eventually, unique, withParley } from '../support/parley';
import { journalOf, migrated, withSqlite } from './support';

const shop = createShop();

function withSession(use, { journal = true } = {}) {
  return withSqlite((database) =>
    withParley({ actions: shop.actions, database, journal, journalSweepS: 3600 }, {}, async (desk) => {
      if (journal) await migrated(desk);
      const session_id = unique();
      await use({
        desk,
        session_id,
        refund: () => propose(desk, 'refund', shop.order(), { session_id }),
        say: (text) =>
          desk.api.command(`/v1/sessions/${session_id}/reply`, { text, ...BY }, { 'idempotency-key': unique() }),
        run: (statement) => journalOf(desk).storage.query((db) => sql.raw(statement).execute(db)),
        stallIndex() {
          const service = desk.temporal.workflowService;
          const list = service.listWorkflowExecutions.bind(service);
          service.listWorkflowExecutions = async (request) =>
            request.query.includes(desk.taskQueue) || request.query.includes('claim_probe')
              ? { executions: [] }
              : list(request);
          return () => void (service.listWorkflowExecutions = list);
        },
      });
    }),
  );
}

const FULL = "create trigger full before insert on parley_journal_resources begin select raise(fail, 'full'); end";
const BOTH = { decision: 'unclear', waiting: [expect.anything(), expect.anything()] };

test('with a full database and an index that is behind, a yes does not pay the older action', () =>
  withSession(async ({ refund, say, run, stallIndex }) => {
    const older = await refund();
    const resume = stallIndex();
    await run(FULL);
    await refund();
    expect((await say('yes').finally(resume)).body).toMatchObject(BOTH);
    expect((await older.read()).status).toBe('awaiting_confirmation');
  }));

test('with no journal and an index that is behind, an answer finds its question', () =>
  withSession(
    async ({ desk, session_id, say, stallIndex }) => {
      const resume = stallIndex();
      const { id } = await ask(desk, { session_id });
      expect((await say('1').finally(resume)).body).toMatchObject({ decision: 'answer', resource: { id } });
    },
    { journal: false },
  ));

test('a row that a restore or a crash lost is made up for by the index', () =>
  withSession(async ({ desk, session_id, refund, say, run }) => {
    const [, lost] = [await refund(), await refund()];
    await run(FULL);
    await run(`delete from parley_journal_resources where id = '${lost.id}'`);
    const query = `ParleySession = '${session_id}' AND ParleyStatus = 'awaiting_confirmation'`;
    await eventually(async () => expect((await desk.temporal.workflow.count(query)).count).toBe(2));
    expect((await say('yes')).body).toMatchObject(BOTH);
  }));

test('while the database is away, a reply goes through only once the index has caught up', () =>
  withSession(async ({ refund, say, run, stallIndex }) => {
    const { id } = await refund();
    await run('alter table parley_journal_resources rename to away');
    const resume = stallIndex();
    expect((await say('yes').finally(resume)).status).toBe(503);
    expect((await say('yes')).body).toMatchObject({ decision: 'confirm', resource: { id } });
  }));

test('a write from before a restore is dropped, although its row has reached the same version again', () =>
  withSession(async ({ desk, session_id, run }) => {
    await desk.stopWorker();
    await ask(desk, { session_id });
    const row = await eventually(async () => {
      const { rows } = await run('select * from parley_journal_resources');
      expect(rows).toHaveLength(1);
      return rows[0];
    });
    const write = (history_length) =>
      journalOf(desk).writer.write({ row, replaces: { version: row.version, history_length }, people: [], events: [] });
    expect([await write(row.history_length + 8), await write(row.history_length)]).toEqual([false, true]);
  }));
