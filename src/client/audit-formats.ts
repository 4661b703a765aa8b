import { pipeline, Readable } from 'node:stream';
import { AUDIT_COLUMNS, type AuditRow } from '../domain/journal/audit';

export const AUDIT_TYPES = { csv: 'text/csv', jsonl: 'application/jsonl' } as const;
export type AuditFormat = keyof typeof AUDIT_TYPES;

async function* jsonLines(rows: AsyncIterable<AuditRow>): AsyncGenerator<string> {
  for await (const row of rows) yield `${JSON.stringify(row)}\n`;
}

/** A failure of `rows` destroys the stream, so that an export that was cut short never looks whole. */
export async function formatAudit(rows: AsyncIterable<AuditRow>, format: AuditFormat): Promise<Readable> {
  if (format === 'jsonl') return Readable.from(jsonLines(rows), { objectMode: false });
  const { stringify } = await import('csv-stringify');
  const csv = stringify({
    columns: [...AUDIT_COLUMNS],
    header: true,
    // Without the mark, Excel takes the file for the machine's own code page.
    bom: true,
    record_delimiter: 'windows',
    // Where spreadsheets split at semicolons, an unquoted one would begin a cell.
    quoted_string: true,
    escape_formulas: true,
    cast: {
      object: (value) => ({ value: Array.isArray(value) ? value.join(', ') : JSON.stringify(value), quoted: true }),
    },
  });
  return pipeline(rows, csv, () => undefined);
}
