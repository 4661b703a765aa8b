import { Parley } from '../../../src/sdk/http';
import { Connection } from '../../../src/sdk/react/live/connection';
import { Store, TabStorage } from '../../../src/sdk/react/live/store';

/** What this tab keeps across a reload. One origin may serve several consoles, each under its own prefix. */
export const storage = new TabStorage(`parley:${location.pathname}:`);

/** `refused` is set once the API has answered the secret with 401, and `ended` if it had accepted it before. */
export const credential = new Store<{ secret?: string; refused?: true; ended?: true }>({
  secret: storage.load('credential'),
});

export function signIn(secret: string): void {
  // A header cannot carry just any character, and `fetch` would fail as if the network had.
  const usable = /^[\x20-\x7e]+$/.test(secret);
  storage.save('credential', usable ? secret : undefined);
  credential.set(usable ? { secret } : { secret, refused: true });
}

/** Where a sign-in with the company's login begins, if the API has one. */
export const SIGN_IN_URL = document.querySelector<HTMLMetaElement>('meta[name=sign-in]')?.content;

/** False if the API could not end the login, which then still holds. */
export async function signOut(): Promise<boolean> {
  if (SIGN_IN_URL) {
    const asked = fetch('auth/sign-out', { method: 'POST', signal: AbortSignal.timeout(20_000) });
    if (!(await asked.catch(() => undefined))?.ok && !credential.value.secret) return false;
  }
  storage.forget();
  credential.set({});
  return true;
}

let accepted: object | undefined;

/** Whom the page shows as signed in with each credential. Another tab may give the cookie to somebody else. */
export const subjects = new WeakMap<object, string>();

/** Adds the credential to a request, and notes if the API refuses it. */
async function signedFetch(url: string, init: RequestInit): Promise<Response> {
  const used = credential.value;
  const headers = new Headers(init.headers);
  if (used.secret) headers.set('authorization', `Bearer ${used.secret}`);
  else if (subjects.has(used)) headers.set('parley-subject', encodeURIComponent(subjects.get(used) ?? ''));
  const response = await fetch(url, { ...init, headers });
  if (response.status === 401 && credential.value === used) {
    storage.save('credential', undefined);
    credential.set({ ...used, refused: true, ...(accepted === used && { ended: true }) });
  }
  if (response.ok) accepted = used;
  return response;
}

/** The API that serves this page, under any prefix. */
const API_URL = new URL('.', location.href).href;

export const connection = new Connection(API_URL, signedFetch, storage);
export const { journal, reachable } = connection;

/** The page's API client. It never retries, so that a person hears of a failure at once. */
export const parley = new Parley({ url: API_URL, fetch: connection.fetch, retryForS: 0, timeoutS: 20 });
