import { databaseUrl } from '../../config';
import { JournalCatalog } from '../../journal/catalog';
import { Journal } from '../../journal/journal';
import { IndexCatalog } from '../visibility/catalog';
import { Visibility } from '../visibility/visibility';
import type { BaseContext, ReadSide } from './context';

export function readSide(context: BaseContext): ReadSide {
  const visibility = new Visibility(context.temporal, context.config.listCallsPerS, context.log);
  const index = new IndexCatalog(context, visibility);
  const url = context.config.journal === false ? undefined : databaseUrl(context.config);
  if (url === undefined) return { visibility, catalog: index };
  const journal = new Journal(context, url, visibility);
  return { visibility, journal, catalog: new JournalCatalog(journal.storage, index) };
}
