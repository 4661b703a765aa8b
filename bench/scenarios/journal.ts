import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { setTimeout as pause } from 'node:timers/promises';
import Database from 'libsql';
import { storedText } from '../../src/domain/journal/words';
import { INDEXING, SLOT_MS } from '../../src/store/journal-tables';
import { actionCycle, ANSWER, ask, journalHas, WAIT_ROUND, waitCycle } from '../cycles';
import {
  atLeast,
  atMost,
  compare,
  growth,
  median,
  noTarget,
  quantile,
  repeat,
  show,
  timed,
  type Figure,
} from '../measure';
import { COUNTING, countsOf, type Child, type Counts } from '../processes';
import type { Rest } from '../rest';
import type { Rig } from '../rig';

const AT_ONCE = 16;
/** `BENCH_SCALE=0.02` tries the scenarios quickly. Its figures mean nothing. */
const sized = (count: number): number => Math.ceil(count * Number(process.env.BENCH_SCALE ?? 1));

async function open(api: Rest, path: string, accept = 'text/event-stream'): Promise<IncomingMessage> {
  const [response] = (await once(get(api.url + path, { headers: { accept } }), 'response')) as [IncomingMessage];
  if (response.statusCode !== 200) throw new Error(`${path}: ${response.statusCode}`);
  return response.on('error', () => undefined);
}

/** One round of wait cycles, as a rate. With the journal on, the clock stops only when the journal has them all. */
function waitRounds(api: Rest, hasJournal: boolean, count = sized(WAIT_ROUND.cycles)): () => Promise<number> {
  let cycles = 0;
  return async () => {
    const ms = await timed(async () => {
      await repeat(count, AT_ONCE, () => waitCycle(api));
      if (hasJournal) await journalHas(api, '/v1/clarifications?status=answered', (cycles += count));
    });
    return (count * 1000) / ms;
  };
}

const databaseOf = (rig: Rig): Database.Database =>
  new Database(rig.database.slice('file:'.length), { timeout: 60_000 });

/** A row's text, for `printf`. */
const TEXT = storedText(['Refund order B-1 for cus_2: 3']).replace(/\d/g, '%s');

/**
 * Adds copies of the journal's first action, a second apart, until it has `total`. One in ten is `declined`, and five
 * are for a zeppelin. Only `searchable` ones are left for the API to index.
 */
function fillJournal(rig: Rig, total: number, { whole = false, searchable = false } = {}): void {
  const db = databaseOf(rig);
  const { have } = db.prepare('select count(*) as have from parley_journal_resources').get() as { have: number };
  db.exec(`
    pragma synchronous = off; pragma cache_size = -500000; begin immediate;
    create temp table model as select * from parley_journal_resources order by created_at desc limit 1;
    with recursive copies(n) as (select ${have} union all select n + 1 from copies where n + 1 < ${total})
    insert into parley_journal_resources (id, queue, flow, workflow_id, first_run_id, run_id, history_length, version,
      status, log_seq, session_id, code, created_at, ended_at, erased, search, indexing, decision, decision_ms, summary, resource)
    select printf('act_%09d', n), queue, flow, printf('act_%09d', n), '', '', 1, 1,
      iif(n % 10, 'succeeded', 'declined'), 0, printf('s%07d', n / 10), iif(n % 3, 'refund', 'credit'),
      created_at - n * 1000, created_at - n * 1000, 0,
      printf('${TEXT}', printf('%07d', n), n % 9973, iif(n % 30 = 0 and n <= 150, 'zeppelin', 'lamp')),
      ${searchable ? INDEXING.due : INDEXING.done}, iif(n % 10, 'approved', 'declined'), n % 600 * 1000,
      summary, ${whole ? 'resource' : "''"}
    from copies cross join model;
    delete from parley_journal_counts;
    insert into parley_journal_counts
      select queue, flow, status, code, count(*) from parley_journal_resources group by queue, flow, status, code;
    delete from parley_journal_tallies;
    insert into parley_journal_tallies select queue, created_at - created_at % ${SLOT_MS}, code, status, decision, count(*)
      from parley_journal_resources group by 1, 2, 3, 4, 5;
    commit; pragma synchronous = full; pragma wal_checkpoint(truncate);`);
  db.close();
}

/** An API with no worker, whose journal holds one real action. */
async function withOneAction(rig: Rig, env?: Record<string, string>): Promise<{ api: Rest; child: Child }> {
  const { api, processes } = await rig.deploy();
  await actionCycle(api);
  await journalHas(api, '/v1/actions?status=succeeded', 1);
  await Promise.all([processes.worker.stop(), processes.api.stop()]);
  return rig.startApi({ config: COUNTING, env });
}

/** From the sending of an answer to its event on a stream, with cycles arriving at half the rate that can be kept up. */
export async function feed(rig: Rig): Promise<Figure[]> {
  const { api } = await rig.deploy();
  const rates = await repeat(2, 1, waitRounds(api, true));
  const rate = (rates.at(-1) ?? 0) / 2;
  const [sentAt, delays] = [new Map<string, number>(), [] as number[]];
  const stream = await open(api, '/v1/events?after=now&type=clarification.answered');
  createInterface(stream)
    .on('error', () => undefined)
    .on('line', (line) => {
      if (!line.startsWith('data: ')) return;
      const { data } = JSON.parse(line.slice('data: '.length)) as { data: { id: string } };
      delays.push(performance.now() - (sentAt.get(`/v1/clarifications/${data.id}`) ?? NaN));
    });

  const cycle = async (_: unknown, index: number): Promise<void> => {
    await pause((index * 1000) / rate);
    const path = await ask(api);
    sentAt.set(path, performance.now());
    await Promise.all([api.get(`${path}?wait=60`), api.post(`${path}/answer`, ANSWER)]);
  };
  const cycles = await Promise.all(Array.from({ length: sized(rate * 15) }, cycle));
  while (delays.length < cycles.length) await pause(20);
  stream.destroy();
  const measured = `${show(median(delays))} ms at p50, ${show(quantile(delays, 0.99))} at p99, at ${show(rate)} cycles a second`;
  return [
    { work: 'From an answer to the feed, at half load', measured, target: '250 ms at p50', met: median(delays) <= 250 },
  ];
}

export async function idleReaders(rig: Rig): Promise<Figure[]> {
  const withReaders = async (readers: number): Promise<Child> => {
    const taskQueue = `of-${readers}`;
    const { api, processes } = await rig.deploy({
      config: COUNTING,
      taskQueue,
      database: `${rig.database}-${taskQueue}`,
    });
    await waitCycle(api);
    const more = () => open(api, `/v1/events?after=now&session_id=${randomUUID()}`);
    await repeat(readers, AT_ONCE, async () => (await more()).resume());
    return processes.api;
  };
  const costOf = async (api: Child): Promise<Counts> => {
    await pause(1000);
    const before = await countsOf(api);
    await pause(sized(20_000));
    const after = await countsOf(api);
    return { ...after, statements: after.statements - before.statements, calls: after.calls - before.calls };
  };
  const apis = await Promise.all([withReaders(10), withReaders(10 + sized(990))]);
  const [few, many] = await Promise.all([costOf(apis[0]), costOf(apis[1])]);
  return [
    // The allowance is for a poll that falls just inside one span of time and outside the other.
    atMost(
      'SQL of 1,000 idle feed readers, against ten',
      1.02,
      growth(many.statements, few.statements, 'statements in 20 s'),
    ),
    {
      work: 'Their Temporal calls',
      measured: `${many.calls} against ${few.calls}`,
      target: 'no more',
      met: many.calls <= few.calls,
    },
  ];
}

export async function frontends(rig: Rig): Promise<Figure[]> {
  const { api } = await rig.startApi();
  // One session in ten has more rows than a page holds.
  const sessions = Array.from({ length: sized(200) }, (_, index) => ({ id: randomUUID(), rows: index % 10 ? 1 : 60 }));
  const rows = sessions.flatMap(({ id, rows }) => Array.from({ length: rows }, () => id));
  await repeat(rows.length, AT_ONCE, (n) =>
    api.post('/v1/clarifications', { session_id: rows[n], questions: [{ prompt: `${n}?` }] }),
  );

  const times: number[] = [];
  let refused = 0;
  const poll = async ({ id }: { id: string }, index: number): Promise<void> => {
    await pause((index * 1000) / sessions.length);
    for (let polls = 0; polls < sized(20); polls++) {
      const ms = await timed(() =>
        api.get(`/v1/clarifications?session_id=${id}&status=pending`).catch(() => refused++),
      );
      times.push(ms);
      await pause(Math.max(1000 - ms, 0));
    }
  };
  await Promise.all(sessions.map(poll));
  const measured = `${refused} of ${times.length} refused; ${show(median(times))} ms at p50`;
  return [
    { work: '200 frontends poll their own sessions each second', measured, target: 'none refused', met: refused === 0 },
  ];
}

/** How much longer each of `paths` takes with 1,000,000 rows than with 10,000. */
async function growthOf(
  api: Rest,
  paths: Record<string, string>,
  fill: (rows: number) => Promise<void> | void,
  { runs, most }: { runs: number; most: number },
): Promise<Figure[]> {
  const timesAt = async (rows: number): Promise<number[]> => {
    await fill(sized(rows));
    const times: number[] = [];
    for (const path of Object.values(paths)) {
      times.push(median((await repeat(runs, 1, () => timed(() => api.get(path)))).slice(runs / 2)));
    }
    return times;
  };
  const [small, large] = [await timesAt(10_000), await timesAt(1_000_000)];
  return Object.keys(paths).map((name, index) =>
    atMost(`${name}, from 1,000,000 rows against 10,000`, most, growth(large[index] ?? NaN, small[index] ?? NaN, 'ms')),
  );
}

export async function pages(rig: Rig): Promise<Figure[]> {
  const { api } = await withOneAction(rig);
  const since = new Date(Date.now() - 3600_000).toISOString();
  const paths = {
    'A page by status': '/v1/actions?status=declined',
    'A page by statuses and code': '/v1/actions?status=declined,succeeded&code=credit',
    'A page by session': '/v1/actions?session_id=s0000007',
    'A page by the last hour, by ending': `/v1/actions?since=${since}&status=declined&order=-ended`,
  };
  return growthOf(api, paths, (rows) => fillJournal(rig, rows), { runs: 600, most: 2 });
}

export async function search(rig: Rig): Promise<Figure[]> {
  const { api } = await withOneAction(rig);
  const paths = {
    'A search for a rare word': '/v1/actions?q=zeppelin',
    'A search for a common word': '/v1/actions?q=refund',
    'A search for a common word and an id': '/v1/actions?q=refund+B-0000077',
    "History's chart": '/v1/audit/summary?time_zone=Europe/Paris',
    "History's chart of a search": '/v1/audit/summary?q=refund',
  };
  const fill = async (rows: number): Promise<void> => {
    fillJournal(rig, rows, { searchable: true });
    const db = databaseOf(rig);
    const backlog = db.prepare(`select id from parley_journal_resources where indexing < ${INDEXING.done} limit 1`);
    while (backlog.all().length > 0) await pause(1000);
    db.close();
  };
  return growthOf(api, paths, fill, { runs: 40, most: 3 });
}

export async function audit(rig: Rig): Promise<Figure[]> {
  const { api, child } = await withOneAction(rig, { NODE_OPTIONS: '--expose-gc' });
  const heapFor = async (rows: number): Promise<{ heapMiB: number; ms: number }> => {
    fillJournal(rig, rows, { whole: true });
    await countsOf(child);
    let lines = 0;
    const ms = await timed(async () => {
      for await (const _line of createInterface(await open(api, '/v1/audit?format=csv', 'text/csv'))) lines++;
    });
    if (lines !== rows + 1) throw new Error(`The audit of ${rows} actions had ${lines} lines.`);
    return { heapMiB: (await countsOf(child)).heapMiB, ms };
  };
  const [small, large] = [await heapFor(sized(10_000)), await heapFor(sized(100_000))];
  return [
    atMost(
      "The API's heap in an audit of 100,000 actions, against 10,000",
      1.1,
      growth(large.heapMiB, small.heapMiB, 'MiB'),
    ),
    noTarget('The time of that audit', `${show(large.ms / 1000)} s`),
  ];
}

export async function journalCost(rig: Rig): Promise<Figure[]> {
  const [on, off] = await Promise.all([rig.deploy(), rig.deploy({ taskQueue: 'plain', database: null })]);
  const rates = await compare('a second', waitRounds(on.api, true), waitRounds(off.api, false), WAIT_ROUND.warmUps);
  return [atLeast('Ask, wait, answer with the journal, against without', 0.9, rates)];
}
