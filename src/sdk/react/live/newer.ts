import type { Collection, Resources } from './statuses';

type AnyResource = Resources[Collection];

const DELIVERY_STEPS: Record<string, number> = { pending: 0, started: 1 };

/** Stands in for a version number: it never decreases during a resource's life. */
function versionOf(resource: AnyResource): number {
  if ('timeline' in resource) return resource.timeline.length;
  if ('questions' in resource) {
    return resource.status === 'pending' ? 0 : 1 + (DELIVERY_STEPS[resource.delivery ?? ''] ?? 2);
  }
  return resource.status === 'running' ? 0 : 1;
}

/** The newer of two copies. Events, lists and reads arrive in any order, so the copy received last may be stale. */
export function newerOf<T extends AnyResource>(known: T | undefined, received: T): T {
  return known && versionOf(known) > versionOf(received) ? known : received;
}

/** Like `newerOf`, for a copy from a list or the feed. The journal's copies lack `processing`, so a read's copy wins a tie. */
export function newerOfJournalCopy<T extends AnyResource>(known: T | undefined, received: T): T {
  return known && hasUnjudgedCommands(known) ? newerOf(received, known) : newerOf(known, received);
}

/** Whether Temporal has stored commands for it that no worker has judged. */
export function hasUnjudgedCommands(resource: AnyResource): boolean {
  return 'processing' in resource && !!resource.processing?.length;
}
