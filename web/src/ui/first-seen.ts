import type { RefObject } from 'preact';
import { useEffect } from 'preact/hooks';

/** Calls `onSeen` once, when the element first scrolls into view. */
export function useFirstSeen(ref: RefObject<HTMLElement | null>, onSeen: (() => void) | undefined): void {
  useEffect(() => {
    if (!onSeen || !ref.current) return undefined;
    const observer = new IntersectionObserver((entries) => {
      if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
      observer.disconnect();
      onSeen();
    });
    observer.observe(ref.current);
    return () => observer.disconnect();
  }, [onSeen !== undefined]);
}
