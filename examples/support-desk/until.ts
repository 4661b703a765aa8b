import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 90_000;
const POLL_MS = 25;

export async function until(holds: () => unknown): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await holds())) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${holds}`);
    await sleep(POLL_MS);
  }
}
