export class DeadlineError extends Error {
  override readonly name = 'DeadlineError';
}

/**
 * Runs `work` with a signal that aborts at `deadline`, and rejects then with a `DeadlineError` even if `work` ignores
 * the signal. So a hook that hangs holds no activity slot.
 */
export async function withinDeadline<T>(deadline: number, work: (signal: AbortSignal) => T | Promise<T>): Promise<T> {
  const aborter = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<never>((_resolve, reject) => {
    timer = setTimeout(() => {
      const error = new DeadlineError('No answer came before the deadline');
      reject(error);
      aborter.abort(error);
    }, deadline - Date.now());
  });
  try {
    return await Promise.race([work(aborter.signal), expiry]);
  } finally {
    clearTimeout(timer);
  }
}
