import { Pool } from 'pg';

export interface Row {
  order_id: string;
  key: string;
  attempt: number;
  confirmed_by: string | null;
  /** Only an action that runs in the worker has these. */
  amount?: number | null;
  approved_by?: string[] | null;
  /** The database adds it. */
  at?: Date;
}

/** No unique index, and `pay` never looks at the ledger: whatever is asked twice is paid twice. */
const SCHEMA = `
  create table ledger (order_id text, key text, attempt int, confirmed_by text, amount int, approved_by text[],
    at timestamptz default clock_timestamp());
  create index on ledger (key);
  create table fences (key text, attempt int);

  create function pay(order_id text, k text, n int, confirmed_by text, amount int, approved_by text[], deadline timestamptz)
  returns boolean as $$
  begin
    perform pg_advisory_xact_lock(hashtext(k));
    if clock_timestamp() > deadline or exists (select from fences where key = k and attempt >= n) then
      return false;
    end if;
    insert into ledger values (order_id, k, n, confirmed_by, amount, approved_by);
    return true;
  end $$ language plpgsql;

  create function was_paid(k text, fence int) returns boolean as $$
  begin
    perform pg_advisory_xact_lock(hashtext(k));
    if exists (select from ledger where key = k) then return true; end if;
    if fence is not null then insert into fences values (k, fence); end if;
    return false;
  end $$ language plpgsql;`;

/** The host's books, in PostgreSQL. */
export class Ledger {
  private readonly pool: Pool;

  constructor(url: string) {
    this.pool = new Pool({ connectionString: url, max: 8, allowExitOnIdle: true });
    // A lost connection fails its own query. With no listener it would also end the process.
    this.pool.on('error', () => undefined);
    this.pool.on('connect', (client) => client.on('error', () => undefined));
  }

  async create(): Promise<void> {
    await this.pool.query(SCHEMA);
  }

  /** False if this attempt has been fenced, or `deadline` has passed. */
  pay({ order_id, key, attempt, confirmed_by, amount, approved_by }: Row, deadline: string | null): Promise<boolean> {
    return this.ask('pay($1, $2, $3, $4, $5, $6, $7)', [
      order_id,
      key,
      attempt,
      confirmed_by,
      amount,
      approved_by,
      deadline,
    ]);
  }

  /** If it was not, attempts up to `fence` can never pay. */
  wasPaid(key: string, fence: number | null): Promise<boolean> {
    return this.ask('was_paid($1, $2)', [key, fence]);
  }

  async rows(): Promise<Row[]> {
    return (await this.pool.query<Row>('select * from ledger order by at')).rows;
  }

  private async ask(call: string, values: unknown[]): Promise<boolean> {
    return (await this.pool.query<{ yes: boolean }>(`select ${call} as yes`, values)).rows[0]?.yes === true;
  }
}
