/** The longest that a request waits for the host's own code, such as `dedupeKey`, a group or `interpretReply`. */
export const MAX_HOST_CALL_S = 10;

export class HostTimeoutError extends Error {
  override readonly name = 'HostTimeoutError';
}

/** Runs the host's code, and rejects with a `HostTimeoutError` if it has not returned in time. */
export async function callHost<T>(timeoutS: number, call: (signal: AbortSignal) => T): Promise<Awaited<T>> {
  const seconds = Math.min(timeoutS, MAX_HOST_CALL_S);
  const aborter = new AbortController();
  const timer = setTimeout(() => aborter.abort(new HostTimeoutError(`No answer came in ${seconds} s`)), seconds * 1000);
  const expiry = new Promise<never>((_resolve, reject) =>
    aborter.signal.addEventListener('abort', () => reject(aborter.signal.reason as Error)),
  );
  try {
    return await Promise.race([call(aborter.signal), expiry]);
  } finally {
    clearTimeout(timer);
  }
}
