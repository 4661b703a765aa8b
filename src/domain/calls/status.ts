export type SuccessStatus = 200 | 201 | 202;

/** What any call's result may carry. */
export interface Queued {
  /** Present when Temporal has stored the request but no worker has judged it yet. Over REST, this is a 202. */
  queued?: true;
}

/** Being new is no field of a resource, so that it equals the same resource read again. */
const created = new WeakSet<object>();

/** A copy of `result` that the caller may keep, marked with the status that REST gives it. */
export function withStatus<T extends object>(status: SuccessStatus, result: T): T & Queued {
  const copy: T & Queued = structuredClone(result);
  if (status === 202) copy.queued = true;
  else delete copy.queued;
  if (status === 201) created.add(copy);
  return copy;
}

/**
 * The HTTP status that goes with a call's result: 201 if the call created it, 202 if Temporal has stored the request
 * but no worker has judged it yet, and otherwise 200. A copy of a 202 is still a 202. A copy of a 201 reads as 200.
 *
 * @example
 * const action = await parley.actions.confirm(id, { by: 'cus_1' });
 * if (statusOf(action) === 202) console.log('Stored. A worker will take it up.');
 */
export function statusOf(result: object): SuccessStatus {
  if ('queued' in result && result.queued === true) return 202;
  return created.has(result) ? 201 : 200;
}
