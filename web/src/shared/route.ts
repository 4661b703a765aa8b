import { signIn } from '../api/http';
import { Store } from './store';

export type Route = { screen: 'inbox' } | { screen: 'attention' } | { screen: 'rooms'; roomId?: string };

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
  if (fields.has('room') || fields.has('rooms')) return { screen: 'rooms', roomId: fields.get('room') || undefined };
  return { screen: fields.has('attention') ? 'attention' : 'inbox' };
}

export const route = new Store(takeRoute());
window.addEventListener('hashchange', () => route.set(takeRoute()));
