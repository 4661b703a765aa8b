import { auditFields, type AuditQuery, type AuditRow } from '../domain/journal/audit';
import { needsJournal } from '../domain/journal/errors';
import { object, parse } from '../domain/shared/shape';
import { auditRows } from '../journal/audit';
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
}
