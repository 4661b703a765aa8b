import { Parley } from '../../../src/sdk/http';
import { Connection } from '../../../src/sdk/react/live/connection';
import { Store, TabStorage } from '../../../src/sdk/react/live/store';

/** What this tab keeps across a reload. One origin may serve several consoles, each under its own prefix. */
export const storage = new TabStorage(`parley:${location.pathname}:`);

/** `refused` is set once the API has answered the secret with 401. */
export const credential = new Store<{ secret?: string; refused?: true }>({ secret: storage.load('credential') });

export function signIn(secret: string): void {
  // A header cannot carry just any character, and `fetch` would fail as if the network had.
  const usable = /^[\x20-\x7e]+$/.test(secret);
  storage.save('credential', usable ? secret : undefined);
  credential.set(usable ? { secret } : { secret, refused: true });
}

export function signOut(): void {
  storage.forget();
  credential.set({});
}

/** Adds the credential to a request, and notes if the API refuses it. */
async function signedFetch(url: string, init: RequestInit): Promise<Response> {
  const used = credential.value;
  const headers = new Headers(init.headers);
  if (used.secret) headers.set('authorization', `Bearer ${used.secret}`);
  const response = await fetch(url, { ...init, headers });
  if (response.status === 401 && credential.value === used) {
    storage.save('credential', undefined);
    credential.set({ ...used, refused: true });
  }
  return response;
}

/** The API that serves this page, under any prefix. */
const API_URL = new URL('.', location.href).href;

export const connection = new Connection(API_URL, signedFetch, storage);
export const { journal, reachable } = connection;

/** The page's API client. It never retries, so that a person hears of a failure at once. */
export const parley = new Parley({ url: API_URL, fetch: connection.fetch, retryForS: 0, timeoutS: 20 });
