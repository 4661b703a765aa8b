import { join } from 'node:path';
import fc from 'fast-check';
import { afterReview, chargingOf, statementOf, withCharges } from '../../src/domain/actions/limits';
import { exceeds, minus, plus, toNumber } from '../../src/domain/limits/decimal';
import { Database } from '../../src/store';
import { eraseBudgets, Ledger } from '../../src/store/ledger';
import { POSTGRES_URL, withPostgres } from '../support/postgres';
import { folderWith } from '../support/processes';
import { unique } from '../support/unique';

const [MAX_CENTS, WINDOW_S, DAY_MS] = [100, 60, 86_400_000];

const request = (budget, amount, extra = {}) => ({
  kind: 'request',
  runId: unique(),
  workflowId: 'w',
  step: 0,
  charges: [budget]
    .flat()
    .map((each) => ({ budget: each, owner: each, windowS: WINDOW_S, amount, max: 1, refuses: true })),
  ...extra,
});

test('decimals add exactly, however they are written', () => {
  expect(toNumber(plus('0.1', '0.2'))).toBe(0.3);
  expect(exceeds(plus(String(1e21), String(1e-7)), String(1e21))).toBe(true);
  const amount = fc.double({ min: 0, noNaN: true, noDefaultInfinity: true });
  const undoes = fc.property(amount, amount, (a, b) => {
    expect(toNumber(minus(plus(String(a), String(b)), String(b)))).toBe(a);
    expect(exceeds(String(a), String(b))).toBe(a > b);
  });
  fc.assert(undoes, { seed: 1 });
});

const which = fc.nat(50);
const cents = fc.oneof(fc.integer({ min: 0, max: 60 }), fc.constantFrom(10, 20, 50));
const prompt = fc.boolean();
const op = (name, weight, fields) => ({ weight, arbitrary: fc.record({ name: fc.constant(name), ...fields }) });
const OPS = fc.array(
  fc.oneof(
    op('propose', 5, { cents }),
    op('amend', 3, { which, cents, applied: fc.boolean(), prompt }),
    op('end', 5, { which, status: fc.constantFrom('succeeded', 'succeeded', 'errored', 'declined'), prompt }),
    op('repeat', 3, { which }),
    op('reset', 1, { which, to: which }),
    op('wait', 2, { seconds: fc.constantFrom(7, 29, 59, 61, 200) }),
  ),
  { minLength: 10, maxLength: 30 },
);

/** Actions that keep their accounts by the workflow's rules, and whose messages come late, twice and in any order. */
async function simulate(ledger, clock, ops, refuses) {
  const line = { budget: unique(), owner: null, windowS: WINDOW_S };
  const [actions, sent, executed] = [[], [], []];
  const heardAt = new Map();
  const pick = (list, index) => list[index % list.length];
  const total = (list) => list.reduce((sum, each) => sum + each.cents, 0);
  const isRecent = (at) => at > clock.now - WINDOW_S * 1000;
  const isOpen = ({ state }) => state.resource.status === 'awaiting_confirmation';

  function post(entry) {
    if (entry.ending === 'spent' && !heardAt.has(entry.runId)) heardAt.set(entry.runId, clock.now);
    return ledger.post(entry);
  }
  async function ask(action, cents) {
    const { id, state, mostAsked = 0 } = action;
    action.mostAsked = Math.max(mostAsked, cents);
    const charges = [{ ...line, amount: cents / 100 }];
    const bound = charges.map((charge) => ({ ...charge, max: MAX_CENTS / 100, refuses }));
    sent.push({ kind: 'request', runId: id, workflowId: id, step: chargingOf(state).step, charges: bound });
    const [excess] = await post(sent.at(-1));
    return { charges, overages: excess ? [{ name: 'day' }] : [] };
  }
  async function become(action, state, isPrompt) {
    action.state = state;
    action.past.push(state);
    for (const statement of [statementOf(state) ?? []].flat()) {
      sent.push(statement);
      if (isPrompt) await post(statement);
    }
  }
  const end = (action, status, isPrompt) =>
    become(action, { ...action.state, resource: { ...action.state.resource, status } }, isPrompt);

  const run = {
    async propose({ cents }) {
      const id = unique();
      const resource = { idempotency_key: id, workflow_id: id, status: 'awaiting_confirmation' };
      const action = { id, cents, past: [], state: { resource, authorizations: 0 } };
      const charged = await ask(action, cents);
      action.asked = charged.overages.length > 0;
      if (action.asked && refuses) return void sent.pop();
      actions.push(action);
      await become(action, withCharges(action.state, charged));
    },
    async amend({ which, cents, applied, prompt }) {
      const action = pick(actions.filter(isOpen), which);
      if (!action) return;
      action.state = { ...action.state, authorizations: action.state.authorizations + 1 };
      const charged = await ask(action, cents);
      const isOver = charged.overages.length > 0;
      if (!applied || (isOver && refuses)) return become(action, afterReview(action.state), prompt);
      Object.assign(action, { cents, asked: action.asked || isOver });
      await become(action, afterReview(withCharges(action.state, charged)), prompt);
    },
    async end({ which, status, prompt }) {
      const action = pick(actions.filter(isOpen), which);
      if (!action) return;
      if (action.wasReset || status === 'declined') return end(action, 'declined', prompt);
      executed.push({ ...action, at: clock.now });
      await end(action, status, prompt);
    },
    repeat: ({ which }) => sent.length > 0 && post(pick(sent, which)),
    /** A reset run never executes. If the original did, it is in doubt, and an operator finds that it happened. */
    async reset({ which, to }) {
      const action = pick(actions, which);
      if (!action) return;
      action.wasReset = true;
      await become(action, pick(action.past, to), true);
      if (executed.some(({ id }) => id === action.id)) await end(action, 'succeeded', true);
    },
    wait: ({ seconds }) => (clock.now += seconds * 1000),
  };

  for (const each of ops) {
    await run[each.name](each);
    const recent = executed.filter(({ at }) => isRecent(at));
    expect(total(recent.filter(({ asked }) => !asked))).toBeLessThanOrEqual(MAX_CENTS);
    const mayYetRun = actions.filter((action) => isOpen(action) && !action.wasReset);
    expect(toNumber(await ledger.used(line))).toBeGreaterThanOrEqual(total([...recent, ...mayYetRun]) / 100);
  }
  for (const action of actions.filter(isOpen)) await end(action, 'cancelled');
  await Promise.all(sent.toReversed().map(post));
  const counted = actions.filter(({ id }) => isRecent(heardAt.get(id)));
  const paid = executed.filter(({ id }) => isRecent(heardAt.get(id)));
  // A reset run may not know how a later amendment ended, and then spends what was held for that.
  const atMost = counted.map(({ wasReset, cents, mostAsked }) => ({ cents: wasReset ? mostAsked : cents }));
  const used = toNumber(await ledger.used(line));
  expect(used).toBeGreaterThanOrEqual(total(paid) / 100);
  expect(used).toBeLessThanOrEqual(total(atMost) / 100);
}

const onSqlite = (use) => use(`file:${join(folderWith(), 'parley.db')}`);

describe.each([['SQLite', onSqlite, 30], ...(POSTGRES_URL ? [['PostgreSQL', withPostgres, 8]] : [])])(
  'on %s',
  (_name, withDatabase, numRuns) => {
    /** Each ledger stands for a process, and so has a pool of its own. */
    const withLedgers = (count, clock, use) =>
      withDatabase(async (url) => {
        const databases = Array.from(
          { length: count },
          (_, index) => new Database(url, undefined, { poolSize: index + 1 }),
        );
        const ledgers = databases.map((database) => new Ledger(database, clock && (() => clock.now)));
        await use(ledgers, databases[0]).finally(() => Promise.all(ledgers.map((ledger) => ledger.close())));
      });

    test('what is executed unasked never sums to more than max in any window, and every total comes out exact', () => {
      const clock = { now: Date.now() };
      const runs = Number(process.env.PARLEY_TEST_RUNS ?? numRuns);
      return withLedgers(1, clock, ([ledger]) =>
        fc.assert(
          fc.asyncProperty(OPS, fc.boolean(), (ops, refuses) => simulate(ledger, clock, ops, refuses)),
          { seed: 25, numRuns: runs },
        ),
      );
    });

    test('processes that race for two budgets, in either order, get exactly what fits', () =>
      withLedgers(3, undefined, async (ledgers) => {
        const race = async (ledger, index) => {
          let within = 0;
          for (let round = 0; round < 5; round++) {
            const excesses = await ledger.post(request(index % 2 ? ['a', 'b'] : ['b', 'a'], 0.05));
            if (excesses.every((excess) => excess === null)) within++;
          }
          return within;
        };
        const counts = await Promise.all([...ledgers, ...ledgers, ...ledgers].map(race));
        expect(counts.reduce((a, b) => a + b)).toBe(20);
        expect(toNumber(await ledgers[0].used({ budget: 'a', windowS: WINDOW_S }))).toBe(1);
      }));

    test('old lines and idle budgets are deleted, held ones are not, and an erasure takes only its own', () => {
      const clock = { now: Date.now() };
      return withLedgers(1, clock, async ([ledger], database) => {
        const left = (table) =>
          database.query(async (db) =>
            (await db.selectFrom(table).select('budget').orderBy('budget').execute()).map(({ budget }) => budget),
          );
        const paid = request('old', 1);
        await Promise.all([paid, request(['open', 'erased'], 1)].map((entry) => ledger.post(entry)));
        await ledger.post({ ...paid, kind: 'statement', step: 1, ending: 'spent' });
        await database.query((db) => eraseBudgets(db, 'erased'));
        await ledger.prune();
        expect(await left('parley_charges')).toEqual(['old', 'open']);

        clock.now += 2 * DAY_MS;
        await ledger.prune();
        expect([await left('parley_charges'), await left('parley_budgets')]).toEqual([['open'], ['open']]);
        expect(await ledger.takeDue(10)).toMatchObject([{ budget: 'open' }]);
        expect(await ledger.takeDue(10)).toEqual([]);
      });
    });
  },
);
