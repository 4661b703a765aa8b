import { setTimeout as pause } from 'node:timers/promises';
import { ConfigError, databaseUrl, poolSizeOf, type ParleyConfig } from '../config';
import { JournalCatalog } from '../journal/catalog';
import { Journal } from '../journal/journal';
import { OtherNamespaceError, prepareDatabase } from '../store';
import { IndexCatalog } from '../temporal/list-index/catalog';
import { Visibility } from '../temporal/list-index/visibility';
import { LongPolls } from '../temporal/long-polls';
import type { BaseContext, ReadSide } from './context';

/** How long a process that starts waits for the database. */
const CHECK_MS = 3000;

/** For a process that starts. Throws only if the database is another namespace's. One that is away is checked at first use. */
export async function checkDatabase(config: ParleyConfig, namespace: string): Promise<void> {
  const url = databaseUrl(config);
  if (url === undefined) return;
  const checked = prepareDatabase(url, namespace, { poolSize: poolSizeOf(config) }).catch((error: unknown) => {
    if (error instanceof OtherNamespaceError) throw new ConfigError(error.message);
  });
  await Promise.race([checked, pause(CHECK_MS, undefined, { ref: false })]);
}

export function readSide(context: BaseContext): ReadSide {
  const visibility = new Visibility(context.temporal, context.config.listCallsPerS, context.log);
  const index = new IndexCatalog(context, visibility);
  const url = context.config.journal === false ? undefined : databaseUrl(context.config);
  const seats = context.config.maxLongPolls;
  if (url === undefined) return { visibility, catalog: index, polls: new LongPolls(seats) };
  const journal = new Journal(context, url, visibility);
  const polls = new LongPolls(seats, (signal) => journal.nudges.among(journal.feed.tail.changes(signal)));
  return { visibility, journal, polls, catalog: new JournalCatalog(journal.storage, index) };
}
