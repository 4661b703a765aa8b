export { Database } from './database';
export { openStore } from './open';
export type { Store } from './store';
