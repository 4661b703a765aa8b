/* When something grows, its scrolling area scrolls by as much, so that what is under the pointer stays there. */

import { watchLayout } from '../../../src/sdk/react/ui/steady';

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

/** Scrolls an area. Unlike the reader's own scrolling, this counts as moving what is in it. */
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

/** Call once, before any card is drawn, so that a button's own guard finds it already held in place. */
export function keepPageSteady(): void {
  watchLayout(() => {
    holdAnchor();
    chooseAnchors();
  });
  for (const type of ['pointermove', 'pointerdown'] as const) {
    document.addEventListener(type, ({ clientX, clientY }) => {
      pointer = { x: clientX, y: clientY };
      chooseAnchors();
    });
  }
  document.documentElement.addEventListener('pointerleave', () => (pointer = undefined));
}
