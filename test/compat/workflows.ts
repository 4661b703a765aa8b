import { ask, delegate, propose } from '../../src/workflows/steps';

export * from '../../src/workflows';

/** Stands for a user's workflow. Its histories are fixtures, so it never changes. */
export async function errand(steps) {
  const statuses = [];
  for (const [name, body] of steps) statuses.push((await { ask, delegate, propose }[name](body)).status);
  return statuses;
}
