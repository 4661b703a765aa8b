import { sql, type Expression, type ExpressionBuilder, type RawBuilder } from 'kysely';
import { ZERO, type Decimal } from '../domain/limits/decimal';
import {
  emptyBudget,
  lineKey,
  Page,
  usedOf,
  windowKey,
  windowStart,
  type Budget,
  type Charge,
  type Entry,
  type Line,
} from '../domain/limits/ledger';
import type { Database } from './database';
import type { Db, Tables } from './schema';

/** An action has up to ten lines, and SQLite takes 32,766 values in a statement. */
const ENTRIES_AT_ONCE = 200;
/** For how long an entry that nobody waits for waits for another, with which to share a transaction. */
const LINGER_MS = 200;
const DELETED_AT_ONCE = 1000;
const LONGEST_LOOK_GAP_MS = 3_600_000;

type Window = Pick<Charge, 'budget' | 'windowS'>;
export type Excesses = (Decimal | null)[];

interface Waiting {
  entry: Entry;
  signal?: AbortSignal;
  needsWhole: string[];
  resolve: (excesses: Excesses) => void;
  reject: (error: unknown) => void;
}

const CLOCKS = {
  postgres: sql<number>`(extract(epoch from clock_timestamp()) * 1000)::bigint`,
  sqlite: sql<number>`cast(round(unixepoch('subsec') * 1000) as integer)`,
};

/** Differs after any way to an older copy: a server's restart or failover, a dump's restore, or SQLite's `.restore`. */
const COPIES = {
  postgres: sql<string>`concat_ws(' ', extract(epoch from pg_postmaster_start_time()),
    (select oid from pg_database where datname = current_database()), pg_relation_filenode('parley_charges'))`,
  sqlite: sql<string>`(select cast(schema_version as text) from pragma_schema_version)`,
};

/** A request came to a copy of the database that may have lost charges, and was not recorded. */
export class NotRecounted extends Error {
  override readonly name = 'NotRecounted';
}

/** What the budget had spent before the oldest line in the window. No row if the window holds none. */
function spentBeforeWindow(db: Pick<ExpressionBuilder<Tables, never>, 'selectFrom'>, window: Window, now: number) {
  return db
    .selectFrom('parley_charges')
    .select('spent_before')
    .where('parley_charges.budget', '=', window.budget)
    .where('parley_charges.spent_at', '>', Math.max(0, windowStart(now, window.windowS)))
    .orderBy('parley_charges.spent_at')
    .limit(1);
}

/** Creates the budgets that are new, and locks them all. Everybody locks in one order, so nobody deadlocks. */
async function lock(db: Db, charges: Charge[], clock: Expression<number>, copy: Expression<string>) {
  const wanted = [...new Map(charges.map((charge) => [charge.budget, emptyBudget(charge)])).values()];
  const rows = await db
    .insertInto('parley_budgets')
    .values(wanted.sort((a, b) => (a.budget < b.budget ? -1 : 1)))
    .onConflict((conflict) => conflict.column('budget').doUpdateSet({ held: sql.ref<Decimal>('parley_budgets.held') }))
    .returningAll()
    .returning(sql<number>`${clock}`.as('now'))
    .returning(sql<string | null>`(select string_agg(id, ' ') from parley_recounts where copy = ${copy})`.as('whole'))
    .execute();
  const budgets = new Map<string, Budget>(rows.map(({ now: _now, whole: _whole, ...row }) => [row.budget, row]));
  return { budgets, now: Math.max(...rows.map(({ now }) => now)), whole: rows[0]?.whole?.split(' ') ?? [] };
}

async function upsert(db: Db, table: keyof Tables, keys: string[], rows: object[]): Promise<void> {
  if (!rows[0]) return;
  const changing = Object.keys(rows[0]).filter((column) => !keys.includes(column));
  const updates = Object.fromEntries(changing.map((column) => [column, sql.ref(`excluded.${column}`)]));
  await db
    .insertInto(table)
    .values(rows)
    .onConflict((conflict) => conflict.columns(keys as never).doUpdateSet(updates))
    .execute();
}

/** Gives undefined for an entry that needs a recount first. */
async function postAll(db: Db, batch: Waiting[], clock: Expression<number>, copy: Expression<string>) {
  const entries = batch.map(({ entry }) => entry);
  const charges = entries.flatMap((entry): Charge[] => entry.charges);
  const { budgets, now, whole } = await lock(db, charges, clock, copy);
  const runIds = entries.map(({ runId }) => runId);
  const lines = await db.selectFrom('parley_charges').selectAll().where('run_id', 'in', runIds).execute();

  const spentBefore = new Map<string, Decimal>();
  for (const charge of entries.flatMap((entry) => (entry.kind === 'request' ? entry.charges : []))) {
    if (spentBefore.has(windowKey(charge))) continue;
    const { spent, spent_at } = budgets.get(charge.budget) as Budget;
    const isEmpty = spent_at <= windowStart(now, charge.windowS);
    const oldest = isEmpty ? undefined : await spentBeforeWindow(db, charge, now).executeTakeFirst();
    spentBefore.set(windowKey(charge), oldest?.spent_before ?? spent);
  }

  const page = new Page(
    now,
    budgets,
    new Map(lines.map((line) => [lineKey(line.run_id, line.budget), line])),
    spentBefore,
  );
  const results = batch.map(({ entry, needsWhole }) =>
    needsWhole.every((id) => whole.includes(id)) ? page.post(entry) : undefined,
  );
  if (page.changed.size === 0) return results;
  await upsert(db, 'parley_charges', ['run_id', 'budget'], [...page.changed]);
  await upsert(db, 'parley_budgets', ['budget'], [...budgets.values()]);
  return results;
}

/** Deletes the budgets of a customer or a session. Their lines in shared budgets stay, and name nobody. */
export async function eraseBudgets(db: Db, owner: string): Promise<void> {
  for (const { budget } of await db
    .selectFrom('parley_budgets')
    .select('budget')
    .where('owner', '=', owner)
    .execute()) {
    await db.transaction().execute(async (transaction) => {
      await transaction.deleteFrom('parley_budgets').where('budget', '=', budget).execute();
      await transaction.deleteFrom('parley_charges').where('budget', '=', budget).execute();
    });
  }
}

/**
 * The limits' ledger in SQL. A process runs one transaction at a time, for all the entries that came during the last
 * one. So a budget that every action shares is locked once for many of them.
 */
export class Ledger {
  private readonly waiting: Waiting[] = [];
  /** False while every waiting entry may linger. */
  private isWanted = false;
  private posting?: Promise<void>;
  private lingering?: NodeJS.Timeout;

  /** `clock` is the database's by default, so that a process whose own is wrong misleads no other. */
  constructor(
    private readonly database: Database,
    private readonly clock?: () => number,
  ) {}

  /**
   * Resolves once the entry is on disk. It is dropped if `signal` aborts before its turn, and refused
   * unless this copy of the database is whole for the limits in `needsWhole`.
   */
  post(
    entry: Entry,
    {
      signal,
      lingers = false,
      needsWhole = [],
    }: { signal?: AbortSignal; lingers?: boolean; needsWhole?: string[] } = {},
  ): Promise<Excesses> {
    if (entry.charges.length === 0) return Promise.resolve([]);
    return new Promise((resolve, reject) => {
      this.waiting.push({ entry, signal, needsWhole, resolve, reject });
      if (lingers) this.lingering ??= setTimeout(() => this.drain(), LINGER_MS);
      else this.drain();
    });
  }

  async used(window: Window): Promise<Decimal> {
    const row = await this.database.query(async (db) => {
      const now = await this.now(db);
      return db
        .selectFrom('parley_budgets')
        .select((row) => ['held', 'spent', spentBeforeWindow(row, window, now).as('before')])
        .where('budget', '=', window.budget)
        .executeTakeFirst();
    });
    return row ? usedOf(row, row.before ?? row.spent) : ZERO;
  }

  heldIn(budget: string, limit: number): Promise<Line[]> {
    return this.database.query((db) =>
      db
        .selectFrom('parley_charges')
        .selectAll()
        .where('budget', '=', budget)
        .where('spent_at', 'is', null)
        .limit(limit)
        .execute(),
    );
  }

  async heldBy(runId: string): Promise<Line[]> {
    return (await this.linesOf(runId)).filter(({ state }) => state === 'held');
  }

  linesOf(runId: string): Promise<Line[]> {
    return this.database.query((db) =>
      db.selectFrom('parley_charges').selectAll().where('run_id', '=', runId).execute(),
    );
  }

  get isFile(): boolean {
    return !this.database.require().startsWith('postgres');
  }

  /** Which copy of the database this is, and what it knows of each limit. */
  wholeness(): Promise<{ copy: string; now: number; rows: Tables['parley_recounts'][] }> {
    return this.database.query(async (db) => ({
      ...(await db.selectNoFrom(this.copy().as('copy')).executeTakeFirstOrThrow()),
      now: await this.now(db),
      rows: await db.selectFrom('parley_recounts').selectAll().execute(),
    }));
  }

  /** `copy` is the one in which the recount began. This may be another by now, so only `stillWhole` moves a time on. */
  async setWhole(ids: string[], copy: string, whole_at: number): Promise<void> {
    await this.database.query((db) =>
      db
        .insertInto('parley_recounts')
        .values(ids.toSorted().map((id) => ({ id, copy, whole_at })))
        .onConflict((conflict) => conflict.column('id').doUpdateSet({ copy }))
        .execute(),
    );
  }

  /** Brings the time of these limits up to now. False if one needs a recount. */
  async stillWhole(ids: string[]): Promise<boolean> {
    const { numUpdatedRows } = await this.database.query((db) =>
      db
        .updateTable('parley_recounts')
        .set({ whole_at: this.time() })
        .where('id', 'in', ids)
        .where('copy', '=', this.copy())
        .executeTakeFirst(),
    );
    return Number(numUpdatedRows) === ids.length;
  }

  /** Held lines that are due a look. Each goes to one process, and is due again when it is twice as old. */
  takeDue(limit: number): Promise<Line[]> {
    return this.database.query(async (db) => {
      const now = await this.now(db);
      const due = db.selectFrom('parley_charges').selectAll().where('state', '=', 'held').where('due_at', '<=', now);
      const taken: Line[] = [];
      for (const line of await due.orderBy('due_at').limit(limit).execute()) {
        const { run_id, budget, due_at, charged_at } = line;
        const { numUpdatedRows } = await db
          .updateTable('parley_charges')
          .set({ due_at: now + Math.min(now - charged_at, LONGEST_LOOK_GAP_MS) })
          .where((row) => row.and({ run_id, budget, due_at }))
          .executeTakeFirst();
        if (numUpdatedRows > 0) taken.push(line);
      }
      return taken;
    });
  }

  /** Deletes some of what no window holds any more. True if there may be more. */
  prune(): Promise<boolean> {
    return this.database.query(async (db) => {
      const now = await this.now(db);
      const lines = db.selectFrom('parley_charges');
      const old = lines.where('state', 'in', ['spent', 'returned']).where('due_at', '<=', now).limit(DELETED_AT_ONCE);
      const { numDeletedRows } = await db
        .deleteFrom('parley_charges')
        .where(sql`(run_id, budget)`, 'in', old.select(['run_id', 'budget']))
        .executeTakeFirst();
      const idle = db
        .selectFrom('parley_budgets')
        .select('budget')
        .where('owner', 'is not', null)
        .where('due_at', '<=', now);
      const budgets = await idle.limit(DELETED_AT_ONCE).execute();
      for (const { budget } of budgets) {
        await db.transaction().execute(async (transaction) => {
          // The lock comes first, or a line that is being added would not be seen.
          const locked = transaction.updateTable('parley_budgets').set({ due_at: now + LONGEST_LOOK_GAP_MS });
          await locked.where('budget', '=', budget).execute();
          await transaction
            .deleteFrom('parley_budgets')
            .where('budget', '=', budget)
            .where((row) => row.not(row.exists(lines.select('run_id').where('parley_charges.budget', '=', budget))))
            .execute();
        });
      }
      return numDeletedRows >= DELETED_AT_ONCE || budgets.length >= DELETED_AT_ONCE;
    });
  }

  async close(): Promise<void> {
    this.drain();
    await this.posting;
    await this.database.close();
  }

  private time(): Expression<number> {
    if (this.clock) return sql`cast(${this.clock()} as bigint)`;
    return CLOCKS[this.isFile ? 'sqlite' : 'postgres'];
  }

  private copy(): RawBuilder<string> {
    return COPIES[this.isFile ? 'sqlite' : 'postgres'];
  }

  private async now(db: Db): Promise<number> {
    return (await db.selectNoFrom(sql<number>`${this.time()}`.as('now')).executeTakeFirstOrThrow()).now;
  }

  private drain(): void {
    clearTimeout(this.lingering);
    this.lingering = undefined;
    this.isWanted = this.waiting.length > 0;
    if (this.isWanted) this.posting ??= this.postWaiting();
  }

  private async postWaiting(): Promise<void> {
    // Entries of the same turn of the event loop go together.
    await new Promise(setImmediate);
    while (this.isWanted) {
      const batch = this.waiting.splice(0, ENTRIES_AT_ONCE);
      this.isWanted = this.waiting.length > 0;
      await this.postBatch(batch);
    }
    this.posting = undefined;
  }

  private async postBatch(all: Waiting[]): Promise<void> {
    for (const { signal, reject } of all) if (signal?.aborted) reject(signal.reason);
    const batch = all.filter(({ signal }) => !signal?.aborted);
    if (batch.length === 0) return;
    try {
      const results = await this.database.query((db) =>
        db.transaction().execute((transaction) => postAll(transaction, batch, this.time(), this.copy())),
      );
      await this.database.flush();
      for (const [index, { resolve, reject }] of batch.entries()) {
        const excesses = results[index];
        if (excesses) resolve(excesses);
        else reject(new NotRecounted("The limits' charges have yet to be recounted"));
      }
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
  }
}
