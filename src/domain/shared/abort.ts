/** Resolves when one of `signals` aborts, or at once if one has. Safari has had `AbortSignal.any` only since 17.4. */
export async function untilAborted(...signals: AbortSignal[]): Promise<undefined> {
  if (signals.some(({ aborted }) => aborted)) return;
  const listening = new AbortController();
  await new Promise((resolve) => {
    for (const signal of signals) signal.addEventListener('abort', resolve, { signal: listening.signal });
  });
  listening.abort();
}
