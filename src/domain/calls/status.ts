export type SuccessStatus = 200 | 201 | 202;

/** What any call's result may carry. */
export interface Queued {
  /** Present when Temporal has stored the request but no worker has judged it yet. Over REST, this is a 202. */
  queued?: true;
  /** Present when this call made the resource, which is a 201. It is not enumerable, so a copy of the result lacks it. */
  readonly created?: true;
}

/** A copy of `result` that the caller may keep, marked with the status that REST gives it. */
export function withStatus<T extends object>(status: SuccessStatus, result: T): T & Queued {
  const copy: T & Queued = structuredClone(result);
  if (status === 202) copy.queued = true;
  else delete copy.queued;
  // So that a new resource equals the same one read again, and is sent and stored as that.
  return status === 201 ? Object.defineProperty(copy, 'created', { value: true }) : copy;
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
  return 'created' in result && result.created === true ? 201 : 200;
}
