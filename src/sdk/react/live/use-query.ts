import { useState } from 'react';
import { isTemporary, settle, type Problem } from './problems';
import { pause, RETRY_MS, useTask } from './tasks';

export interface Query<T> {
  /** The latest result. It stays while the next is being read. */
  data?: T;
  problem?: Problem;
}

/** Reads something whenever `inputs` change, and tries again for as long as the failure is temporary. */
export function useQuery<T>(read: (signal: AbortSignal) => Promise<T>, inputs: unknown[], everyMs?: number): Query<T> {
  const [query, setQuery] = useState<Query<T>>({});
  useTask(async (signal) => {
    while (!signal.aborted) {
      const reply = await settle(read(signal));
      if (signal.aborted) return;
      setQuery((old) => (reply.ok ? { data: reply.body } : { ...old, problem: reply.problem }));
      const gap = reply.ok ? everyMs : isTemporary(reply.problem) ? Math.max(RETRY_MS, everyMs ?? 0) : undefined;
      if (gap === undefined) return;
      await pause(gap, signal);
    }
  }, inputs);
  return query;
}
