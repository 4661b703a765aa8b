import { object, text, type Infer } from './shape';

/** Asks a workflow to send `SETTLED_SIGNAL`, with its resource's id, to another workflow when it has an outcome. */
export const WATCH_SIGNAL = 'parleyWatch';
export const SETTLED_SIGNAL = 'parleySettled';

export const watchBody = object({ workflow_id: text({ maxBytes: 1000 }) });
export type Watcher = Infer<typeof watchBody>;
