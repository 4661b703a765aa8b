export { authorKey, codecOf, type Codec } from './codec';
export { Database, openStore, prepareDatabase } from './database';
export { OtherNamespaceError } from './namespace';
export type { Db } from './schema';
export type { Store } from './store';
