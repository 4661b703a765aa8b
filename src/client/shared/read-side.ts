import { IndexCatalog } from '../visibility/catalog';
import { Visibility } from '../visibility/visibility';
import type { Catalog } from './catalog';
import type { BaseContext, ClientContext, ReadSide } from './context';

export function readSide(context: BaseContext): ReadSide {
  const visibility = new Visibility(context.temporal, context.config.listCallsPerS, context.log);
  return { visibility, catalog: new IndexCatalog(context, visibility) };
}

export function catalogOf(context: ClientContext): Catalog {
  return (context.catalog ??= new IndexCatalog(context, context.visibility));
}
