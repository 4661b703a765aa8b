import { Store } from '../../../src/sdk/react/live/store';
import { signIn } from '../api/client';
import type { Row } from '../api/types';

/*
 * The fragment says which screen is open, and holds its filters, so that any view can be shared:
 * `#history&q=lamp`, `#action=ID`, `#room=ID`.
 */

const SCREENS = [
  'attention',
  'history',
  'controls',
  'rooms',
  'room',
  'action',
  'question',
  'run',
  'stream',
  'session',
  'customer',
] as const;
export type ScreenName = (typeof SCREENS)[number] | 'inbox';
export type Params = Record<string, string | undefined>;

export interface Route {
  screen: ScreenName;
  /** What the screen shows, or empty. */
  id: string;
  params: Params;
}

export function hrefOf(screen: ScreenName, id = '', params: Params = {}): string {
  const filters = Object.entries(params).flatMap(([name, value]) =>
    value ? [`&${name}=${encodeURIComponent(value)}`] : [],
  );
  return `#${screen}${id && `=${encodeURIComponent(id)}`}${filters.join('')}`;
}

const PAGE_OF = {
  actions: 'action',
  clarifications: 'question',
  subagents: 'run',
  streams: 'stream',
  rooms: 'room',
} as const;

export function pageOf({ collection, id }: Pick<Row, 'collection' | 'id'>): string {
  return hrefOf(PAGE_OF[collection], id);
}

/** Reads the fragment. A token in it signs in, and leaves the address bar and the tab's history. */
function takeRoute(): Route {
  const fields = new URLSearchParams(location.hash.slice(1));
  const token = fields.get('token');
  if (token !== null) {
    fields.delete('token');
    const rest = fields.toString();
    history.replaceState(null, '', location.pathname + location.search + (rest && `#${rest}`));
    signIn(token);
  }
  const screen = SCREENS.find((name) => fields.has(name)) ?? 'inbox';
  const id = fields.get(screen) ?? '';
  fields.delete(screen);
  return { screen, id, params: Object.fromEntries(fields) };
}

export const route = new Store(takeRoute());
window.addEventListener('hashchange', () => route.set(takeRoute()));

/** Changes the open screen's filters, without adding a step to the tab's history. */
export function setParams(changes: Params): void {
  const { screen, id, params } = route.value;
  history.replaceState(null, '', hrefOf(screen, id, { ...params, ...changes }));
  route.set(takeRoute());
}
