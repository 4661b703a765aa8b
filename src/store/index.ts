export { authorKey, codecOf, type Codec } from './codec';
export { Database } from './database';
export { openStore } from './open';
export type { Db } from './schema';
export type { Store } from './store';
