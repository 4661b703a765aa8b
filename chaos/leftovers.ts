import { setTimeout as pause } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Leftover } from './checks/system';

/** A task that was lost with its worker is tried again within 10 s. One that is still failing after this is stuck. */
const RECOVERY_MS = 25_000;
const LOOK_GAP_MS = 2000;

async function look(temporal: Client): Promise<Leftover[]> {
  const leftovers: Leftover[] = [];
  const query = 'ExecutionStatus IN ("Running", "Failed", "TimedOut")';
  for await (const { workflowId: id, runId, type } of temporal.workflow.list({ query })) {
    // The list lags behind.
    const { status, raw } = await temporal.workflow.getHandle(id, runId).describe();
    const tasks = [
      { name: 'its workflow task', attempt: raw.pendingWorkflowTask?.attempt },
      ...(raw.pendingActivities ?? []).map(({ activityType, attempt }) => ({ name: activityType?.name, attempt })),
    ];
    const failing = tasks.flatMap(({ name, attempt }) =>
      (attempt ?? 0) > 1 ? `on attempt ${attempt} at ${name}` : [],
    );
    if (['RUNNING', 'FAILED', 'TIMED_OUT'].includes(status.name))
      leftovers.push({ id, type, status: status.name, failing });
  }
  return leftovers;
}

/** Asks Temporal itself which workflows have not completed, and why. */
export async function findLeftovers(temporal: Client): Promise<Leftover[]> {
  const giveUpAt = Date.now() + RECOVERY_MS;
  for (;;) {
    const leftovers = await look(temporal);
    if (Date.now() > giveUpAt || leftovers.every(({ failing }) => failing.length === 0)) return leftovers;
    await pause(LOOK_GAP_MS);
  }
}
