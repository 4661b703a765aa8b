import type { RefObject } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { RoomEvent } from '../api/types';
import { scrollArea } from '../ui/steady';
import type { Thread } from './threads';

/** How many pixels of something tall must be in view. A card's upper edge alone tells nobody what it is. */
const ENOUGH_PX = 120;

type Side = 'above' | 'below';

/** What a reader could miss, because it is out of view. */
export interface Unseen {
  /** The `seq` of each message that came into an older thread while the room was open. */
  fresh: number[];
  /** The first thing that has not been on the screen yet, and the way to it. */
  marker?: { label: string; side: Side; show: () => void };
}

/** Undefined if it is in view. */
function sideOf(element: Element, area: Element): Side | undefined {
  const [box, view] = [element.getBoundingClientRect(), area.getBoundingClientRect()];
  const visible = Math.min(box.bottom, view.bottom) - Math.max(box.top, view.top);
  if (visible + 1 >= Math.min(ENOUGH_PX, box.height, view.height / 2)) return undefined;
  return box.top < view.top ? 'above' : 'below';
}

export function useUnseen(
  log: RefObject<HTMLElement | null>,
  threads: Thread[],
  openedAtSeq: number,
  name: string,
): Unseen {
  const [seen, setSeen] = useState(new Set<number>());
  const [missed, setMissed] = useState<{ seq: number; side: Side }>();

  const isNews = ({ seq, kind, actor }: RoomEvent): boolean =>
    seq > openedAtSeq && kind.startsWith('message.') && !(actor.kind === 'user' && actor.id === name);
  // From the start of the next thread on, a thread is no longer at the end of the log.
  const fresh = threads.flatMap(({ entries }, index) =>
    entries.filter((event) => isNews(event) && event.seq > (threads[index + 1]?.entries[0]?.seq ?? Infinity)),
  );
  const awaitingPerson = threads
    .flatMap(({ turns }) => turns)
    .filter(({ kind }) => kind === 'turn.deferred' || kind === 'turn.waiting');
  const news = threads.flatMap(({ entries }) => entries.filter(isNews));
  const unseen = [...awaitingPerson, ...news].filter(({ seq }) => !seen.has(seq));
  const elementOf = (seq: number) => log.current?.querySelector(`[data-seq="${seq}"]`);

  useEffect(() => {
    const area = log.current;
    if (!area) return undefined;
    const measure = (): void => {
      const sides = unseen.map((event) => {
        const element = elementOf(event.seq);
        const side = element ? sideOf(element, area) : undefined;
        // The log has run past it, in the order in which things were said.
        const isPassed = side === 'above' && event.kind.startsWith('message.') && !fresh.includes(event);
        return { seq: event.seq, side: isPassed ? undefined : side };
      });
      const inView = sides.flatMap(({ seq, side }) => (side ? [] : seq));
      if (inView.length > 0) setSeen((old) => new Set([...old, ...inView]));
      const [first] = sides.flatMap(({ seq, side }) => (side ? { seq, side } : []));
      setMissed((old) => (old?.seq === first?.seq && old?.side === first?.side ? old : first));
    };
    // It reports once at the start, and each time after the log has followed its end, so the marker never flashes.
    const observer = new ResizeObserver(measure);
    for (const each of [area, ...area.children]) observer.observe(each);
    area.addEventListener('scroll', measure);
    return () => {
      observer.disconnect();
      area.removeEventListener('scroll', measure);
    };
  }, [unseen.map(({ seq }) => seq).join()]);

  const first = unseen.find(({ seq }) => seq === missed?.seq);
  return {
    fresh: fresh.map(({ seq }) => seq),
    marker: missed &&
      first && {
        side: missed.side,
        label: first.kind.startsWith('turn.')
          ? 'A thread is waiting for a decision'
          : fresh.includes(first)
            ? 'New reply in an earlier thread'
            : 'New message',
        show() {
          const [area, element] = [log.current, elementOf(first.seq)];
          if (!area || !element) return;
          element.closest('article')?.focus({ preventScroll: true });
          const { top, height } = element.getBoundingClientRect();
          const margin = Math.max(0, Math.min(area.clientHeight / 4, area.clientHeight - height));
          scrollArea(area, top - area.getBoundingClientRect().top - margin);
        },
      },
  };
}
