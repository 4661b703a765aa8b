/** The name is stored in histories. Everywhere else, a sweep is the journal's scan of Temporal. */
export const BROADCAST_WORKFLOW = 'parleySweep';

/** One kind of resource that a broadcast ends, and the command that ends it. */
export interface BroadcastTarget {
  workflowType: string;
  statuses: string[];
  signal: string;
  body: object;
}

/** A broadcast workflow's input: send a command to everything that matches and began before the broadcast did. */
export interface Broadcast {
  targets: BroadcastTarget[];
  sessionId?: string;
  /** Fields that a list row must have, with these values. */
  where?: Record<string, string>;
}
