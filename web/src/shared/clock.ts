import { useEffect, useState } from 'preact/hooks';

/** A `Date` header counts whole seconds and takes time to arrive, so a smaller difference is noise. */
const MIN_SKEW_MS = 5000;
let skew = 0;

/** Notes how far the server's clock is from this one. Deadlines go by the server's, and a phone's may be wrong. */
export function setClock(dateHeader: string | null): void {
  const difference = Date.parse(dateHeader ?? '') - Date.now();
  if (!Number.isNaN(difference)) skew = Math.abs(difference) < MIN_SKEW_MS ? 0 : difference;
}

export function msUntil(time: string): number {
  return Date.parse(time) - Date.now() - skew;
}

/** How long is left until `deadline`, in words, or null once it has passed. */
function timeLeft(deadline: string): string | null {
  const seconds = Math.ceil(msUntil(deadline) / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (seconds <= 0) return null;
  if (minutes < 1) return `${seconds} s left`;
  if (hours < 1) return `${minutes} min left`;
  if (hours < 48) return minutes % 60 === 0 ? `${hours} h left` : `${hours} h ${minutes % 60} min left`;
  return `${Math.floor(hours / 24)} days left`;
}

/** The time left in words, kept current. Undefined with no deadline, and null once the deadline has passed. */
export function useTimeLeft(deadline: string | null | undefined): string | null | undefined {
  const [, setShown] = useState<string | null>();
  useEffect(() => {
    if (!deadline) return undefined;
    const timer = setInterval(() => setShown(timeLeft(deadline)), 1000);
    return () => clearInterval(timer);
  }, [deadline]);
  return deadline ? timeLeft(deadline) : undefined;
}
