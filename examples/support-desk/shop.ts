import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import Database from 'libsql';

export interface Order {
  id: string;
  customer_id: string;
  item: string;
  cents: number;
  status: 'delivered' | 'shipped' | 'refunded';
}

export interface Refund {
  id: number;
  order_id: string;
  cents: number;
  idempotency_key: string;
}

/** One try at a refund: the action's idempotency key and the number of the attempt. */
export interface Attempt {
  idempotencyKey: string;
  attempt: number;
}

export type RefundResult = { kind: 'paid'; refund: Refund } | { kind: 'fenced' } | { kind: 'not_refundable' };

// The ledger has no unique key but its own, so a refund that ran twice would not be hidden by a constraint.
const SCHEMA = `
  PRAGMA busy_timeout = 5000;
  PRAGMA journal_mode = WAL;
  CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, customer_id TEXT, item TEXT, cents INTEGER, status TEXT);
  CREATE TABLE IF NOT EXISTS ledger (id INTEGER PRIMARY KEY, order_id TEXT, cents INTEGER, idempotency_key TEXT);
  CREATE TABLE IF NOT EXISTS fences (idempotency_key TEXT, attempt INTEGER);
  INSERT OR IGNORE INTO orders VALUES
    ('A-1001', 'cus_1', 'Steel kettle', 4900, 'delivered'),
    ('A-1002', 'cus_1', 'Desk lamp', 3200, 'delivered'),
    ('A-1003', 'cus_1', 'Wool blanket', 8500, 'delivered'),
    ('A-1004', 'cus_1', 'Bookshelf', 12900, 'shipped'),
    ('A-1005', 'cus_1', 'Tea towel', 900, 'delivered'),
    ('A-1006', 'cus_1', 'Oak table', 30000, 'delivered'),
    ('A-2001', 'cus_2', 'Teapot', 2400, 'delivered');`;

export const dollars = (cents: number): string => `$${(cents / 100).toFixed(2)}`;

/** The business system. It has a database of its own and knows nothing of Parley. */
export class Shop {
  readonly #db: Database.Database;

  constructor(file: string) {
    mkdirSync(dirname(file), { recursive: true });
    this.#db = new Database(file);
    this.#db.exec(SCHEMA);
  }

  orders(): Order[] {
    return this.#db.prepare('SELECT * FROM orders ORDER BY id').all() as Order[];
  }

  order(id: string): Order | undefined {
    return this.#db.prepare('SELECT * FROM orders WHERE id = ?').all(id)[0] as Order | undefined;
  }

  ledger(): Refund[] {
    return this.#db.prepare('SELECT * FROM ledger ORDER BY id').all() as Refund[];
  }

  /** Checks the fence and the order, and pays, in one transaction. An order is refunded once, in full by default. */
  refund(orderId: string, { idempotencyKey, attempt }: Attempt, cents?: number): RefundResult {
    return this.#exclusively(() => {
      const fences = this.#db.prepare('SELECT 1 FROM fences WHERE idempotency_key = ? AND attempt >= ?');
      if (fences.all(idempotencyKey, attempt).length > 0) return { kind: 'fenced' };
      const order = this.order(orderId);
      if (order?.status !== 'delivered') return { kind: 'not_refundable' };
      this.#db.prepare("UPDATE orders SET status = 'refunded' WHERE id = ?").run(orderId);
      const pay = this.#db.prepare(
        'INSERT INTO ledger (order_id, cents, idempotency_key) VALUES (?, ?, ?) RETURNING *',
      );
      return { kind: 'paid', refund: pay.all(orderId, cents ?? order.cents, idempotencyKey)[0] as Refund };
    });
  }

  /**
   * Gives the refund made under this key. If there is none, the same transaction fences off this attempt and all
   * before it, so that the answer stays true even if a frozen worker wakes up later.
   */
  findOrFence({ idempotencyKey, attempt }: Attempt): Refund | undefined {
    return this.#exclusively(() => {
      const [refund] = this.#db.prepare('SELECT * FROM ledger WHERE idempotency_key = ?').all(idempotencyKey);
      if (!refund) this.#db.prepare('INSERT INTO fences VALUES (?, ?)').run(idempotencyKey, attempt);
      return refund as Refund | undefined;
    });
  }

  #exclusively<T>(work: () => T): T {
    return this.#db.transaction(work).immediate();
  }
}
