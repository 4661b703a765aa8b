import { setTimeout as pause } from 'node:timers/promises';
import type { Client } from '@temporalio/client';

/** On a fast machine, the shortest leaves time between two faults for work to be under way. */
const GAP_MS = { shortest: 50, longest: 2000 };
/** An action makes about this many calls that queue for Temporal's database, one after another. */
const CALLS_PER_CLIENT = 10;
/** So few make no backlog, and each fault should find at least this many under way. */
const FEWEST_CLIENTS = 20;

/**
 * Waits in proportion to how slowly Temporal answers, so that a slow machine gets a longer run. With a backlog, every
 * attempt would miss its deadline, and the run would test little else.
 */
export async function keepPace(temporal: Client, underWay: number): Promise<void> {
  if (underWay < FEWEST_CLIENTS) return pause(GAP_MS.shortest);
  const began = Date.now();
  const probe = () => temporal.workflow.getHandle('no such workflow').describe();
  await temporal.withDeadline(began + GAP_MS.longest / CALLS_PER_CLIENT, probe).catch(() => undefined);
  const tookMs = Date.now() - began;
  await pause(Math.max(Math.min(tookMs * CALLS_PER_CLIENT, GAP_MS.longest), GAP_MS.shortest));
}
