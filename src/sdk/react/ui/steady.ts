/*
 * Keeps a click from landing on something that nobody chose, on a page that changes by itself. A deciding button
 * ignores a click just after it has appeared or moved, and a card gets shorter only when nobody is aiming below it.
 */

import { useEffect, useLayoutEffect, useRef, useState, type RefObject } from 'react';

/** About the longest gap between the two clicks of a double click, and longer than it takes to notice a change. */
const SETTLE_MS = 500;
/** Browsers round scroll positions, so a smaller shift is no movement. */
const TOLERANCE_PX = 2;

interface Place {
  x: number;
  y: number;
  /** How far the areas around it are scrolled, and how long they are, in all. */
  scrolledX: number;
  scrolledY: number;
  extent: number;
}

/** Undefined while the element is hidden. */
function placeOf(element: Element): Place | undefined {
  const { left, top, width } = element.getBoundingClientRect();
  if (width === 0) return undefined;
  const place = { x: left, y: top, scrolledX: 0, scrolledY: 0, extent: 0 };
  for (let area = element.parentElement; area; area = area.parentElement) {
    place.scrolledX += area.scrollLeft;
    place.scrolledY += area.scrollTop;
    place.extent += area.scrollHeight;
    if (area.tagName === 'DIALOG') break;
  }
  return place;
}

/** One function for each guarded button, which checks whether the button has moved. */
const guards = new Set<(uncovered?: boolean) => void>();
/** Where the latest single click landed. A second click counts only if it lands there too. */
let firstClicked: EventTarget | null = null;
let stopWatching: (() => void) | undefined;

/** Call when something that covered the page has gone, since the buttons under it have then just appeared. */
export function reportUncovered(): void {
  for (const check of guards) check(true);
}

/** Calls `onChange` whenever something on the page may have moved. Gives the means to stop. */
export function watchLayout(onChange: () => void): () => void {
  const stop = new AbortController();
  const observer = new MutationObserver(onChange);
  const attributeFilter = ['class', 'style', 'hidden', 'open'];
  observer.observe(document.body, { subtree: true, childList: true, characterData: true, attributeFilter });
  for (const type of ['resize', 'input', 'scroll'])
    window.addEventListener(type, onChange, { capture: true, passive: true, signal: stop.signal });
  return () => {
    observer.disconnect();
    stop.abort();
  };
}

function notePress({ detail, target }: MouseEvent): void {
  if (detail === 1) firstClicked = target;
}

/** The page is watched only while it has a deciding button. */
function addGuard(check: (uncovered?: boolean) => void): () => void {
  if (guards.size === 0) {
    stopWatching = watchLayout(() => guards.forEach((each) => each()));
    document.addEventListener('mousedown', notePress, true);
  }
  guards.add(check);
  return () => {
    guards.delete(check);
    if (guards.size > 0) return;
    stopWatching?.();
    document.removeEventListener('mousedown', notePress, true);
  };
}

export interface ClickGuard {
  /** True while a click would be ignored. */
  settling: boolean;
  accepts(click: { detail: number; timeStamp: number }): boolean;
}

/** Guards a deciding button. Give the button a new `key` when its meaning changes, so that it counts as new. */
export function useClickGuard(ref: RefObject<HTMLElement | null>): ClickGuard {
  const [settling, setSettling] = useState(true);
  const seen = useRef({ appearedAt: Infinity, movedAt: Infinity, grewAt: -Infinity, timer: 0 });
  const place = useRef<Place>(undefined);

  function check(uncovered = false): void {
    const state = seen.current;
    const before = place.current;
    const now = ref.current ? placeOf(ref.current) : undefined;
    const at = performance.now();
    place.current = now;
    if (!now) return;
    if (before && !uncovered) {
      if (now.extent !== before.extent) state.grewAt = at;
      const [dx, dy] = [now.x - before.x, now.y - before.y];
      if (Math.hypot(dx, dy) <= TOLERANCE_PX) {
        // Small steps must add up, as in an animation.
        place.current = { ...before, extent: now.extent };
        return;
      }
      // Scrolling is the reader's own, unless the page has just grown: a chat then scrolls by itself.
      const unscrolled = Math.hypot(dx + now.scrolledX - before.scrolledX, dy + now.scrolledY - before.scrolledY);
      if (unscrolled <= TOLERANCE_PX && at - state.grewAt > SETTLE_MS) return;
    }
    state.movedAt = at;
    if (!before) state.appearedAt = at;
    setSettling(true);
    clearTimeout(state.timer);
    state.timer = window.setTimeout(() => setSettling(false), SETTLE_MS);
  }

  useLayoutEffect(() => {
    const remove = addGuard(check);
    check();
    return () => {
      remove();
      clearTimeout(seen.current.timer);
      place.current = undefined;
    };
  }, []);

  return {
    settling,
    accepts({ detail, timeStamp }) {
      check();
      if (detail > 1 && firstClicked !== ref.current) return false;
      // The keyboard presses the button that has the focus, wherever it has moved to.
      const changedAt = detail === 0 ? seen.current.appearedAt : seen.current.movedAt;
      return timeStamp - changedAt >= SETTLE_MS - 1;
    },
  };
}

/** Whether the mouse rests on something further down, which would slide away if `card` got shorter. */
function isAimingBelow(card: Element): boolean {
  const pointed = matchMedia('(hover: hover)').matches && document.querySelector('article:hover');
  return !!pointed && card.compareDocumentPosition(pointed) === Node.DOCUMENT_POSITION_FOLLOWING;
}

/**
 * Keeps a card from getting shorter under a click that is on its way. Soon after each change of `phase` it gives up its
 * blank space, and comes back into view if that space was all that showed of it.
 */
export function useKeptHeight(ref: RefObject<HTMLElement | null>, phase: string): void {
  const width = useRef(0);
  function keep(card: HTMLElement): void {
    if (card.offsetWidth === 0) return;
    if (card.offsetWidth !== width.current) card.style.minHeight = '';
    width.current = card.offsetWidth;
    card.style.minHeight = `${card.getBoundingClientRect().height}px`;
  }

  useLayoutEffect(() => {
    const card = ref.current;
    if (!card) return undefined;
    keep(card);
    const observer = new ResizeObserver(() => keep(card));
    observer.observe(card);
    return () => observer.disconnect();
  }, []);

  const firstPhase = useRef(phase);
  useEffect(() => {
    const card = ref.current;
    if (!card || phase === firstPhase.current) return undefined;
    const timer = setInterval(() => {
      if (isAimingBelow(card)) return;
      clearInterval(timer);
      const before = card.getBoundingClientRect();
      const middle = document.elementFromPoint(before.left + before.width / 2, innerHeight / 3);
      card.style.minHeight = '';
      keep(card);
      const wasWatched = before.bottom > 0 && (card.contains(middle) || card.contains(document.activeElement));
      if (wasWatched && card.offsetHeight < before.height - TOLERANCE_PX) card.scrollIntoView({ block: 'nearest' });
    }, 2 * SETTLE_MS);
    return () => clearInterval(timer);
  }, [phase]);
}

/** A ref for a container with `tabIndex={-1}`. When a render removes the focused control, the container gets the focus. */
export function useFocusKeeper<T extends HTMLElement>(): RefObject<T | null> {
  const element = useRef<T>(null);
  const hadFocus = element.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (!hadFocus || document.activeElement !== document.body) return;
    (element.current?.querySelector<HTMLElement>('dialog[open]') ?? element.current)?.focus({ preventScroll: true });
  });
  return element;
}
