import { storage } from '../api/client';

/* With no journal, a list does not say when a resource ended. So the tab remembers the endings that it saw. */

const REMEMBERED = 50;

/** Milliseconds since the epoch, by id. */
export function timesSeenEnding(): Record<string, number> {
  return storage.load('endings') ?? {};
}

export function rememberEnding(id: string): void {
  storage.save(
    'endings',
    Object.fromEntries([...Object.entries(timesSeenEnding()).slice(-REMEMBERED), [id, Date.now()]]),
  );
}
