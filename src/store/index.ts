export { authorKey, codecOf, type Codec } from './codec';
export { Database, prepareDatabase } from './database';
export { OtherNamespaceError } from './namespace';
export { openStore } from './open';
export type { Db } from './schema';
export type { Store } from './store';
