import type { RefObject } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { RoomEvent } from '../api/types';
import { scrollArea } from '../ui/steady';
import type { Thread } from './threads';

/** What a reader could miss, because it is not at the end of the log. */
export interface Unseen {
  /** The `seq` of each message that came into an older thread while the room was open. */
  fresh: number[];
  /** The first thing that has not been on the screen yet, and the way to it. */
  marker?: { label: string; show: () => void };
}

export function useUnseen(
  log: RefObject<HTMLElement | null>,
  threads: Thread[],
  openedAtSeq: number,
  name: string,
): Unseen {
  const [seen, setSeen] = useState<number[]>([]);

  const replies = threads.flatMap(({ entries }, index) => {
    // From the start of the next thread on, this one is no longer at the end of the log.
    const since = Math.max(openedAtSeq, threads[index + 1]?.entries[0]?.seq ?? Infinity);
    const isOwn = ({ actor }: RoomEvent): boolean => actor.kind === 'user' && actor.id === name;
    return entries.filter((event) => event.seq > since && event.kind.startsWith('message.') && !isOwn(event));
  });
  const awaitingPerson = threads
    .flatMap(({ turns }) => turns)
    .filter(({ kind }) => kind === 'turn.deferred' || kind === 'turn.waiting');
  const unseen = [...awaitingPerson, ...replies].filter(({ seq }) => !seen.includes(seq));
  const elementOf = (seq: number) => log.current?.querySelector(`[data-seq="${seq}"]`);

  /** Only what the observer has reported as out of view, so that the marker never flashes. */
  const [outOfView, setOutOfView] = useState<number[]>([]);
  useEffect(() => {
    const watcher = new IntersectionObserver((reports) => {
      for (const { target, isIntersecting } of reports) {
        const seq = Number(target.getAttribute('data-seq'));
        (isIntersecting ? setSeen : setOutOfView)((old) => (old.includes(seq) ? old : [...old, seq]));
      }
    });
    for (const { seq } of unseen) {
      const element = elementOf(seq);
      if (element) watcher.observe(element);
    }
    return () => watcher.disconnect();
  }, [unseen.map(({ seq }) => seq).join()]);

  const first = unseen.find(({ seq }) => outOfView.includes(seq));
  return {
    fresh: replies.map(({ seq }) => seq),
    marker: first && {
      label: first.kind.startsWith('turn.') ? 'A thread is waiting for a decision' : 'New reply in an earlier thread',
      show() {
        const [area, element] = [log.current, elementOf(first.seq)];
        if (!area || !element) return;
        element.closest('article')?.focus({ preventScroll: true });
        scrollArea(
          area,
          element.getBoundingClientRect().top - area.getBoundingClientRect().top - area.clientHeight / 4,
        );
      },
    },
  };
}
