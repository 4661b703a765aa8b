import { load, save } from './storage';

/* With no journal, a list does not say when a resource ended. So the tab remembers the endings that it saw. */

const REMEMBERED = 50;

/** Milliseconds since the epoch, by id. */
export function timesSeenEnding(): Record<string, number> {
  return load('endings') ?? {};
}

export function rememberEnding(id: string): void {
  save('endings', Object.fromEntries([...Object.entries(timesSeenEnding()).slice(-REMEMBERED), [id, Date.now()]]));
}
