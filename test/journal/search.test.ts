import { sql } from 'kysely';
import { z } from 'zod';
import { digestOf } from '../../src/domain/shared/events';
import { indexBacklog } from '../../src/journal/indexer';
import { dropExpired } from '../../src/journal/retention';
import { recount } from '../../src/journal/tables';
import { createShop, propose } from '../actions/support';
import { eventually, startParley, unique } from '../support/parley';
import { erase, idsOf, journalOf, migrated, onBothDatabases } from './support';

const KEY = 'service-key-of-this-test-0123456789';
const shop = createShop();
const staged = {
  ...shop.actions[0],
  code: 'goodwill',
  input: z.strictObject({ order_id: z.string(), amount: z.number(), item: z.string().optional() }),
  approval: [{ by: 'group:managers' }],
  reviewAmendment: () => 'keep',
};
const settings = {
  actions: [...shop.actions, staged, { ...shop.actions[0], code: 'petty', approval: [] }],
  groups: { managers: ['marguerite'] },
  auth: { tokenSecret: 'a-token-secret-of-this-test-0123456789', keys: [{ key: KEY, role: 'service' }] },
};

/** More rows than a search reads without its index, a minute apart, as 0.2.0 wrote them. */
const OLD = Array.from({ length: 2100 }, (_, n) => ({
  id: `act_old${n}`,
  status: n % 10 ? 'succeeded' : 'declined',
  created_at: Date.parse('2020-03-09T12:00Z') - n * 60_000,
  search: `parcel-${n} ${['vase', 'vases', 'rug'][n % 3]} ${n % 97 ? '' : 'fragile'} ${n > 1700 ? '上门取件' : ''}`,
}));

onBothDatabases((withDatabase) => {
  let desk, service, storage, finish, finished;
  beforeAll(
    () =>
      new Promise((ready, fail) => {
        finished = withDatabase(async (database) => {
          // After the first sweep, only the tests index anything.
          desk = await startParley({ ...settings, database, journalSweepS: 3600 });
          await migrated(desk);
          [service, { storage }] = [{ api: desk.api.as(KEY) }, journalOf(desk)];
          await eventually(async () => expect((await journalOf(desk).catchUp.state()).swept_at).toBeGreaterThan(0));
          await new Promise((resolve) => ((finish = resolve), ready()));
          await desk.close();
        }).catch(fail);
      }),
  );
  afterAll(() => (finish?.(), finished));

  const get = async (path, query, { api } = service) => (await api.get(`${path}?${new URLSearchParams(query)}`)).body;
  const found = async (q, flow = 'actions', as = service) => idsOf((await get(`/v1/${flow}`, { q }, as)).items);
  const person = async (claims) => ({ api: desk.api.as((await service.api.post('/v1/tokens', claims)).body.token) });
  const indexed = async () =>
    (await storage.query((db) => db.selectFrom('parley_journal_terms').select('resource_id').execute())).map(
      ({ resource_id }) => resource_id,
    );
  async function beforeAndAfterIndexing(check) {
    await eventually(check);
    await indexBacklog(storage);
    await check();
  }

  test('rows of 0.2.0 are found as a scan would find them, before they are indexed and after', async () => {
    await storage.transaction(async (db) => {
      const rows = OLD.map((row) => ({
        ...{ queue: storage.queue, flow: 'action', workflow_id: row.id, first_run_id: '', run_id: '', code: 'old' },
        ...{ history_length: 1, version: 1, log_seq: 0, erased: 0, decision: '', ended_at: row.created_at },
        ...{ summary: JSON.stringify({ id: row.id }), ...row },
        resource: JSON.stringify({ id: row.id, status: row.status, prompt: row.search, code: 'old' }),
      }));
      for (let n = 0; n < rows.length; n += 700)
        await db
          .insertInto('parley_journal_resources')
          .values(rows.slice(n, n + 700))
          .execute();
      await recount(db, [], rows);
    });
    await beforeAndAfterIndexing(async () => {
      for (const q of ['parcel-2099', 'fragile', 'RUG fragile', '取件', 'parcel', 'rcel-20', 'nowhere']) {
        const matches = idsOf(OLD.filter(({ search }) => q.split(' ').every((w) => search.includes(w.toLowerCase()))));
        const { items, total, total_capped } = await get('/v1/actions', { q, order: '-created', limit: 20 });
        expect([q, idsOf(items), total, total_capped]).toEqual([
          q,
          matches.slice(0, 20),
          Math.min(matches.length, 1000),
          matches.length > 1000 || undefined,
        ]);
      }
    });
    expect(await indexed()).toHaveLength(OLD.length);
  });

  test('whole words come first, on every page, and nothing is lost or repeated', async () => {
    const query = { q: 'vase', status: 'succeeded,declined', limit: 200 };
    const pages = [await get('/v1/actions', query)];
    while (pages.at(-1).next_cursor)
      pages.push(await get('/v1/actions', { ...query, cursor: pages.at(-1).next_cursor }));
    const having = (word) => idsOf(OLD.filter(({ search }) => search.includes(` ${word} `)));
    expect(idsOf(pages.flatMap(({ items }) => items))).toEqual([...having('vase'), ...having('vases')]);
  });

  test('a question is found by its options, its customer, its addressees and its answers', async () => {
    const questions = [
      { prompt: 'Which order?', options: [{ label: 'E-9001 (Desk lamp)', description: 'brass' }, { label: 'None' }] },
      { prompt: 'Why?' },
      { prompt: 'Where?', schema: { type: 'string' } },
    ];
    const body = { session_id: unique(), questions, customer: { id: 'cus_900' }, to: ['user:ottoline'] };
    const { id } = (await service.api.post('/v1/clarifications', { ...body, metadata: { tier: 'platinum' } })).body;
    const finds = (words) => async () => {
      for (const q of words) expect([q, await found(q, 'clarifications')]).toEqual([q, [id]]);
      expect(await found('platinum', 'clarifications')).toEqual([]);
    };
    await beforeAndAfterIndexing(finds(['E-9001', 'lamp brass', 'cus_900', 'ottoline', id.slice(-7)]));
    const answers = [
      { question_id: 'q1', selected_options: ['q1_opt1'] },
      { question_id: 'q2', custom_text: 'It flickers' },
      { question_id: 'q3', value: 'Ljubljana' },
    ];
    await service.api.command(`/v1/clarifications/${id}/answer`, { by: 'ottoline', answers });
    await beforeAndAfterIndexing(finds(['flickers ljubljana']));
    const bystander = await person({ subject: 'kim', session_ids: [body.session_id] });
    expect(await found('flickers', 'clarifications', bystander)).toEqual([]);
  });

  test('an action is found by what all its readers see, until it is erased', async () => {
    const make = async (id, amount) => {
      const args = { order_id: shop.order().id, amount, item: 'B-3077 chair für José' };
      return propose(service, 'goodwill', shop.order(), { customer: { id }, arguments: args });
    };
    const [exact, longer] = [await make('cus_77', 480.25), await make('cus_770', 9)];
    const by = 'marguerite';
    const amendment = { by, arguments: { ...exact.arguments, amount: 120 }, reason: 'serial complainer' };
    expect((await service.api.command(`${exact.path}/amend`, amendment)).status).toBe(200);
    const customer = await person({ subject: 'cus_77', session_ids: [exact.session_id] });
    await beforeAndAfterIndexing(async () => {
      for (const q of ['cus_77 chair', 'chair cus_77']) expect(await found(q)).toEqual([exact.id, longer.id]);
      for (const q of ['#B-3077', 'B\u20113077', 'goodwill', 'fur jose', 'josé'])
        expect(await found(q)).toEqual([longer.id, exact.id]);
      for (const q of [by, 'goodwill $480.25', '$120.00', exact.idempotency_key, exact.id.slice(9, 17)])
        expect([q, await found(q)]).toEqual([q, [exact.id]]);
      expect(await found('chair', 'actions', customer)).toEqual([exact.id]);
      expect(await found('complainer', 'actions', customer)).toEqual([]);
    });

    expect(await indexed()).toContain(exact.id);
    await erase(service, { session_id: exact.session_id });
    expect(await indexed()).not.toContain(exact.id);
    expect(await found('cus_77')).toEqual([longer.id]);
    const toldTo = async (reader) =>
      (await get('/v1/events', { type: 'resource.erased' }, reader)).items.map(({ data }) => data);
    for (const reader of [undefined, customer, await person({ subject: by })])
      expect(await toldTo(reader)).toEqual([{ digests: [digestOf(exact.id)] }]);
    for (const subject of ['stranger', 'cus_77'])
      expect(await toldTo(await person({ subject, session_ids: [longer.session_id] }))).toEqual([]);
  });

  test("a summary counts by the reader's days, and the same from its tallies as from rows", async () => {
    // Clocks in New York went forward on the 8th.
    const query = { code: 'old', time_zone: 'America/New_York' };
    const summary = await get('/v1/audit/summary', query);
    const day = (date, count) => ({ date, count });
    expect(summary.days.map(({ date, statuses }) => day(date, statuses[0].count + statuses[1].count))).toEqual([
      day('2020-03-07', 239),
      day('2020-03-08', 23 * 60),
      day('2020-03-09', 8 * 60 + 1),
    ]);
    expect(await get('/v1/audit/summary', { ...query, q: 'parcel' })).toEqual(summary);
    expect(await get('/v1/audit/summary', { code: 'old', status: 'declined', since: '2020-03-09' })).toMatchObject({
      days: [{ date: '2020-03-09', statuses: [{ status: 'declined', count: 73 }] }],
    });
    expect((await get('/v1/audit/summary', { time_zone: 'Mars' })).errors).toMatchObject([{ path: 'time_zone' }]);
  });

  test('a summary tells how people decided, of what its reader may see', async () => {
    const session_id = unique();
    const [paid, declined] = await Promise.all(
      ['refund', 'refund', 'refund'].map((code) => propose(service, code, shop.order(), { session_id })),
    );
    await desk.parley.actions.create({
      session_id,
      code: 'petty',
      customer: { id: 'cus_1' },
      arguments: { order_id: shop.order().id },
    });
    await Promise.all([paid.send('confirm', { by: 'cus_1' }), declined.send('decline', { by: 'cus_1' })]);
    const took = async (action) => {
      const { created_at, timeline } = await action.read();
      return (Date.parse(timeline.find(({ by }) => by).at) - Date.parse(created_at)) / 1000;
    };
    const expected = {
      decisions: { approved: 1, declined: 1, expired: 0, automatic: 1 },
      median_decision_s: expect.closeTo(((await took(paid)) + (await took(declined))) / 2, 5),
    };
    for (const as of [service, await person({ subject: 'cus_1', session_ids: [session_id] })])
      await eventually(async () => expect(await get('/v1/audit/summary', {}, as)).toMatchObject(expected));
    expect((await get('/v1/audit/summary', {}, await person({ subject: 'nobody' }))).days).toEqual([]);
  });

  test('retention reaches the index and the tallies', async () => {
    await dropExpired(Object.create(storage, { keptSince: { value: Date.parse('2020-03-08T03:00Z') } }));
    expect((await indexed()).filter((id) => id.startsWith('act_old'))).toHaveLength(33 * 60 + 1);
    const { days } = await get('/v1/audit/summary', { code: 'old', until: '2020-03-08' });
    expect(days.flatMap(({ statuses }) => statuses).reduce((sum, { count }) => sum + count, 0)).toBe(21 * 60);
    if (storage.isPostgres) return;
    const check = sql`insert into parley_journal_index (parley_journal_index, rank) values ('integrity-check', 1)`;
    await storage.query((db) => check.execute(db));
  });
});
