import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { sql } from 'kysely';
import type { Request } from '../../src/domain/limits/ledger';
import { codecOf, Database } from '../../src/store';
import { Ledger } from '../../src/store/ledger';
import { actionCycle } from '../cycles';
import { atLeast, atMost, compare, median, perSecond, repeat, timed, type Figure } from '../measure';
import type { Rig } from '../rig';

const AT_ONCE = 16;
const ACTIONS_A_ROUND = 96;
const CHECKS_A_ROUND = 100;
const CHARGES = { few: 10_000, many: 1_000_000 };
const WINDOW_S = 86_400;

/** Every `limited` action is charged to one budget. */
export async function limitCost(rig: Rig): Promise<Figure[]> {
  const { api } = await rig.deploy({ config: join(__dirname, 'limits.config.mjs') });
  const round = (code: string) => () => perSecond(ACTIONS_A_ROUND, AT_ONCE, () => actionCycle(api, code));
  // Both sides run in the same processes, so each warms the other.
  const throughput = await compare('a second', round('limited'), round('refund'), 1);
  return [atLeast('Actions that share one budget, against none with a limit; 16 at once', 0.9, throughput)];
}

/** A ledger with one budget, which has spent 1 on each of `count` actions in the last hour. */
async function ledgerWith(rig: Rig, count: number): Promise<Ledger> {
  const { namespace } = rig.temporal.options;
  const url = `file:${join(rig.folder, `ledger-${count}.db`)}`;
  const database = new Database(url, () => ({ ...codecOf(), namespace }), { deferFlush: true });
  const from = Date.now() - 3_600_000;
  const due_at = from + 2 * WINDOW_S * 1000;
  await database.query(async (db) => {
    await sql`insert into parley_charges
      with recursive numbers(n) as (select 0 union all select n + 1 from numbers where n + 1 < ${count})
      select lower(hex(randomblob(18))), 'shared', 'w', 'spent', '1', '1', 1, ${WINDOW_S * 1000},
        ${from * 1000} + n, cast(n as text), ${from}, ${due_at} from numbers`.execute(db);
    const budget = { budget: 'shared', owner: null, held: '0', spent: String(count), spent_at: from * 1000 + count };
    await db
      .insertInto('parley_budgets')
      .values({ ...budget, due_at })
      .execute();
  });
  const ledger = new Ledger(database);
  const used = Number(await ledger.used({ budget: 'shared', windowS: WINDOW_S }));
  if (used !== count) throw new Error(`The window holds ${used} charges, and should hold ${count}.`);
  return ledger;
}

export async function limitCheck(rig: Rig): Promise<Figure[]> {
  const [many, few] = [await ledgerWith(rig, CHARGES.many), await ledgerWith(rig, CHARGES.few)];
  const charges = [{ budget: 'shared', owner: null, windowS: WINDOW_S, amount: 1, max: 1e9, refuses: true }];
  const request = (): Request => ({ kind: 'request', runId: randomUUID(), workflowId: 'w', step: 0, charges });
  const round = (ledger: Ledger) => async () =>
    median(await repeat(CHECKS_A_ROUND, 1, () => timed(() => ledger.post(request()))));
  const time = await compare('ms', round(many), round(few), 1);
  await Promise.all([many.close(), few.close()]);
  return [atMost('Charging a budget with 1,000,000 charges in its window, against 10,000', 2, time)];
}
