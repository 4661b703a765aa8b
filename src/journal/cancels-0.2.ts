import pMap from 'p-map';
import { sendSignal, type BroadcastRun } from '../temporal/broadcast';
import type { BroadcastTarget } from '../domain/shared/broadcast';
import type { ResourceRow } from '../store/journal-tables';
import type { Storage } from './storage';

type Noted = Pick<ResourceRow, 'workflow_id' | 'run_id' | 'owed_by' | 'owed_command'>;

const AT_ONCE = 8;

/** Does the work for its first caller and shares it with the rest, until it fails. */
function untilDone<T>(work: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () =>
    (result ??= work().catch((error: unknown) => {
      result = undefined;
      throw error;
    }));
}

/** A session's cancel of 0.2.0 set no mark, and noted its commands in the journal's rows. Some may still be unsent. */
export class NotedCancels {
  private areSent = false;

  constructor(private readonly storage: Storage) {}

  private readonly read = untilDone<Noted[]>(() =>
    this.storage.query((db) =>
      db
        .selectFrom('parley_journal_resources')
        .select(['workflow_id', 'run_id', 'owed_by', 'owed_command'])
        .where('queue', '=', this.storage.queue)
        .where('check_at', 'is not', null)
        .where('owed_by', 'is not', null)
        .where('status', 'in', ['pending', 'preparing', 'awaiting_confirmation'])
        .execute(),
    ),
  );

  readonly send = untilDone(async () => {
    await pMap(await this.read(), (row) => this.sendOne(row), { concurrency: AT_ONCE });
    this.areSent = true;
  });

  /** So that a new process's first decisions cannot overtake them. As in 0.2.0, a database that is away stops none. */
  async sendBeforeDeciding(): Promise<void> {
    if (!this.areSent && (await this.storage.ifAvailable(this.read()))) await this.send();
  }

  private async sendOne({ workflow_id: workflowId, run_id: runId, owed_by: id, owed_command }: Noted): Promise<void> {
    const { storage } = this;
    const noted =
      id && owed_command && (await storage.decode<{ run: BroadcastRun; target: BroadcastTarget }>(owed_command, id));
    if (noted) await sendSignal(storage.context.temporal, noted.run, { workflowId, runId }, noted.target);
  }
}
