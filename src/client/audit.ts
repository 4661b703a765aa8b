import { Readable } from 'node:stream';
import type { Options } from 'csv-stringify/sync';
import type { CallOptions } from '../domain/calls';
import { AUDIT_COLUMNS, auditFields, type AuditQuery, type AuditRow } from '../domain/journal/audit';
import { summaryQuery, type AuditSummary, type SummaryQuery } from '../domain/journal/summary';
import { needsJournal } from '../domain/shared/errors';
import { lookUp } from '../domain/shared/json';
import { object, parse } from '../domain/shared/shape';
import { auditRows } from '../journal/audit';
import { summarise } from '../journal/summary';
import type { ClientContext } from './context';

const auditQuery = object(auditFields);

/** The record of every action, erased ones included. It needs the journal. */
export class Audit {
  constructor(private readonly context: ClientContext) {}

  /** One row for each action that matches, oldest first. */
  async *rows(query: AuditQuery = {}): AsyncGenerator<AuditRow> {
    const { journal } = this.context;
    if (!journal) throw needsJournal('The audit');
    yield* auditRows(journal.storage, parse(auditQuery, query));
  }

  /** How many of the actions that match there were each day, and how people decided them. */
  async summary(query: SummaryQuery = {}, options: CallOptions = {}): Promise<AuditSummary> {
    const { journal } = this.context;
    if (!journal) throw needsJournal('The audit');
    return summarise(journal.storage, parse(summaryQuery, query), options);
  }
}

export const AUDIT_TYPES = { csv: 'text/csv', jsonl: 'application/jsonl' } as const;
export type AuditFormat = keyof typeof AUDIT_TYPES;

async function* jsonLines(rows: AsyncIterable<AuditRow>): AsyncGenerator<string> {
  for await (const row of rows) yield `${JSON.stringify(row)}\n`;
}

/** An action with free keys could otherwise bring new columns with every row. */
const MAX_ARGUMENT_COLUMNS = 200;

const CSV: Options = {
  record_delimiter: 'windows',
  // Where spreadsheets split at semicolons, an unquoted one would begin a cell.
  quoted_string: true,
  escape_formulas: true,
  cast: { boolean: String, object: (value) => ({ value: JSON.stringify(value), quoted: true }) },
};

async function* csvLines(rows: AsyncIterable<AuditRow>, sample: AsyncIterable<AuditRow> | []): AsyncGenerator<string> {
  const { stringify } = await import('csv-stringify/sync');
  // Without the mark, Excel takes the file for the machine's own code page.
  yield '\ufeff';
  const found = new Set<string>();
  for await (const row of sample) {
    for (const name of Object.keys(row.arguments ?? {})) if (found.size < MAX_ARGUMENT_COLUMNS) found.add(name);
    // Lets the reading stop if the caller has hung up.
    yield '';
  }
  const names = [...found].sort();
  yield stringify([[...AUDIT_COLUMNS, ...names.map((name) => `arguments.${name}`)]], CSV);
  for await (const row of rows) {
    const cells = AUDIT_COLUMNS.map((name) => row[name]).map((cell) => (Array.isArray(cell) ? cell.join(', ') : cell));
    yield stringify([[...cells, ...names.map((name) => lookUp(row.arguments ?? {}, name))]], CSV);
  }
}

/**
 * A CSV gets a column for each argument in `sample`, which is read first. A failure of either destroys the stream, so
 * that an export that was cut short never looks whole.
 */
export function formatAudit(
  rows: AsyncIterable<AuditRow>,
  format: AuditFormat,
  sample?: AsyncIterable<AuditRow>,
): Readable {
  return Readable.from(format === 'csv' ? csvLines(rows, sample ?? []) : jsonLines(rows), { objectMode: false });
}
