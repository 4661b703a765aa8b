import type { Collection, Resources } from './types';

type AnyResource = Resources[Collection];

const DELIVERY_STEPS: Record<string, number> = { pending: 0, started: 1 };

/** A number that never falls as a resource moves on. */
function progressOf(resource: AnyResource): number {
  if ('timeline' in resource) return resource.timeline.length;
  if ('questions' in resource) {
    return resource.status === 'pending' ? 0 : 1 + (DELIVERY_STEPS[resource.delivery ?? ''] ?? 2);
  }
  return resource.status === 'running' ? 0 : 1;
}

/** The feed, lists, reads and verdicts overtake each other, so the copy that came last may be the older one. */
export function newerOf<T extends AnyResource>(known: T | undefined, received: T): T {
  return known && progressOf(known) > progressOf(received) ? known : received;
}
