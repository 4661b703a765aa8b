import type { Journal } from '../journal/journal';
import type { Database } from '../store';
import type { Visibility } from '../temporal/list-index/visibility';
import type { BaseContext } from '../temporal/context';
import type { LongPolls } from '../temporal/long-polls';
import type { Catalog } from '../temporal/catalog';

export type { BaseContext };

/** Where lists and changes come from. */
export interface ReadSide {
  visibility: Visibility;
  catalog: Catalog;
  polls: LongPolls;
  /** Absent with no database, or with `journal: false`. */
  journal?: Journal;
}

/** What the parts of one `ParleyClient` share. */
export interface ClientContext extends BaseContext, ReadSide {
  /** Rooms, and what agents have saved. Its commits are on disk when they return, which the journal's need not be. */
  database: Database;
  /** Runs what was given to `onClose`, which ends every wait. */
  cleanUp: () => Promise<void>;
}
