/*
 * Keeps a click from landing on something that nobody chose. The page changes by itself, so there are three defences:
 *
 * 1. A card never gets shorter (`useKeptHeight`).
 * 2. When something grows, its scrolling area scrolls by as much, so what is under the pointer stays there.
 * 3. A deciding button ignores a click just after it has appeared or moved (`useClickGuard`).
 */

import type { RefObject } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

/** About the longest gap between the two clicks of a double click, and longer than it takes to notice a change. */
const SETTLE_MS = 500;
/** Browsers round scroll positions, so a smaller shift is no movement. */
const TOLERANCE_PX = 2;
const SCROLLERS = '.screen, .log';

interface Point {
  x: number;
  y: number;
}

/** How far this module, as opposed to the reader, has scrolled each area. */
const scrolledByPage = new WeakMap<Element, number>();

/** Where an element is, leaving out the reader's own scrolling. Undefined while it is hidden. */
function positionOf(element: Element): Point | undefined {
  const { left, top, width } = element.getBoundingClientRect();
  if (width === 0) return undefined;
  const area = element.closest('dialog') ? null : element.closest(SCROLLERS);
  return { x: left, y: top + (area ? area.scrollTop - (scrolledByPage.get(area) ?? 0) : 0) };
}

/** Scrolls an area. Unlike the reader's own scrolling, this counts as moving the buttons in it. */
export function scrollArea(area: Element, distance: number): void {
  const before = area.scrollTop;
  area.scrollTop += distance;
  scrolledByPage.set(area, (scrolledByPage.get(area) ?? 0) + area.scrollTop - before);
  chooseAnchors();
}

let pointer: Point | undefined;
/** What must stay still, in order of preference: the first that is still on the page counts. */
let anchors: { element: Element; y: number }[] = [];

/** Picks the control and the card under the pointer. With neither, picks the first card in view. */
function chooseAnchors(): void {
  const pointed = pointer && document.elementFromPoint(pointer.x, pointer.y);
  const inView = (card: Element): boolean =>
    card.getBoundingClientRect().bottom > (card.closest(SCROLLERS)?.getBoundingClientRect().top ?? Infinity);
  const card = pointed?.closest('article') ?? [...document.querySelectorAll('article')].find(inView);
  const scrolled = (card?.closest(SCROLLERS)?.scrollTop ?? 0) > 0;
  const chosen = pointed?.closest('article') ? [pointed.closest('button, label'), card] : scrolled ? [card] : [];
  anchors = chosen.flatMap((element) => {
    const position = element && positionOf(element);
    return position ? [{ element, y: position.y }] : [];
  });
}

function holdAnchor(): void {
  const anchor = anchors.find(({ element }) => positionOf(element));
  const area = anchor?.element.closest<HTMLElement>(SCROLLERS);
  if (!anchor || !area) return;
  const shift = (positionOf(anchor.element)?.y ?? anchor.y) - anchor.y;
  if (Math.abs(shift) < 1) return;
  const target = area.scrollTop + shift;
  // A short page has nowhere to scroll to, so the style sheet adds this much room below it.
  if (target > area.scrollHeight - area.clientHeight) area.style.setProperty('--scroll-room', `${Math.ceil(target)}px`);
  scrollArea(area, shift);
}

/** One function for each guarded button, which checks whether the button has moved. */
const guards = new Set<(uncovered?: boolean) => void>();
/** Where the latest single click landed. A second click counts only if it lands there too. */
let firstClicked: EventTarget | null = null;

/** Call when something that covered the page has gone, since the buttons under it have then just appeared. */
export function reportUncovered(): void {
  for (const checkPosition of guards) checkPosition(true);
}

function onLayoutChange(): void {
  holdAnchor();
  chooseAnchors();
  for (const checkPosition of guards) checkPosition();
}

/** Call once, when the page starts. */
export function keepPageSteady(): void {
  const changes = {
    subtree: true,
    childList: true,
    characterData: true,
    attributeFilter: ['class', 'style', 'hidden', 'open'],
  };
  new MutationObserver(onLayoutChange).observe(document.body, changes);
  window.addEventListener('resize', onLayoutChange);
  document.addEventListener('input', onLayoutChange);
  document.addEventListener('scroll', onLayoutChange, { capture: true, passive: true });
  for (const type of ['pointermove', 'pointerdown'] as const) {
    document.addEventListener(type, ({ clientX, clientY }) => {
      pointer = { x: clientX, y: clientY };
      chooseAnchors();
    });
  }
  document.addEventListener('mousedown', ({ detail, target }) => detail === 1 && (firstClicked = target), true);
  document.documentElement.addEventListener('pointerleave', () => (pointer = undefined));
}

/** Keeps an element from getting shorter, for as long as its width stays the same. */
export function useKeptHeight(ref: RefObject<HTMLElement | null>): void {
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return undefined;
    let width = 0;
    function keep(target: HTMLElement): void {
      if (target.offsetWidth === 0) return;
      if (target.offsetWidth !== width) target.style.minHeight = '';
      width = target.offsetWidth;
      target.style.minHeight = `${target.getBoundingClientRect().height}px`;
    }
    keep(element);
    const observer = new ResizeObserver(() => keep(element));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
}

export interface ClickGuard {
  /** True while a click would be ignored. */
  settling: boolean;
  accepts(click: MouseEvent): boolean;
}

/** Guards a deciding button. Give the button a new `key` when its meaning changes, so that it counts as new. */
export function useClickGuard(ref: RefObject<HTMLElement | null>): ClickGuard {
  const [settling, setSettling] = useState(true);
  const seen = useRef({ position: undefined as Point | undefined, appearedAt: Infinity, movedAt: Infinity, timer: 0 });

  function checkPosition(uncovered = false): void {
    const state = seen.current;
    const before = state.position;
    const now = ref.current ? positionOf(ref.current) : undefined;
    if (!uncovered && before && now && Math.hypot(now.x - before.x, now.y - before.y) <= TOLERANCE_PX) return;
    state.position = now;
    if (!now) return;
    state.movedAt = performance.now();
    if (!before) state.appearedAt = state.movedAt;
    setSettling(true);
    clearTimeout(state.timer);
    state.timer = window.setTimeout(() => setSettling(false), SETTLE_MS);
  }

  useLayoutEffect(() => {
    guards.add(checkPosition);
    checkPosition();
    return () => {
      guards.delete(checkPosition);
      clearTimeout(seen.current.timer);
    };
  }, []);

  function accepts({ detail, timeStamp }: MouseEvent): boolean {
    checkPosition();
    if (detail > 1 && firstClicked !== ref.current) return false;
    // The keyboard presses the button that has the focus, wherever it has moved to.
    const changedAt = detail === 0 ? seen.current.appearedAt : seen.current.movedAt;
    return timeStamp - changedAt >= SETTLE_MS - 1;
  }

  return { settling, accepts };
}
