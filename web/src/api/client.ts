import { Parley } from '../../../src/sdk/http';
import { setClock } from '../shared/clock';
import { forgetAll, load, save } from '../shared/storage';
import { Store } from '../shared/store';
import { pause, RETRY_MS } from '../shared/tasks';
import { problemOf, type Problem } from './problems';

/** `refused` is set once the API has answered the secret with 401. */
export const credential = new Store<{ secret?: string; refused?: true }>({ secret: load('credential') });
/** False from a request that got no response until the next one that succeeds. */
export const reachable = new Store(true);

export function signIn(secret: string): void {
  // A header cannot carry just any character, and `fetch` would fail as if the network had.
  const usable = /^[\x20-\x7e]+$/.test(secret);
  save('credential', usable ? secret : undefined);
  credential.set(usable ? { secret } : { secret, refused: true });
}

export function signOut(): void {
  forgetAll();
  credential.set({});
}

/** Adds the credential to a request, and notes what its response says about the credential, the clock and the network. */
export async function watchedFetch(url: string, init: RequestInit): Promise<Response> {
  const used = credential.value;
  const headers = new Headers(init.headers);
  if (used.secret) headers.set('authorization', `Bearer ${used.secret}`);
  const response = await fetch(url, { ...init, headers, cache: 'no-store' }).catch((error: unknown) => {
    if (!init.signal?.aborted) reachable.set(false);
    throw error;
  });
  setClock(response.headers.get('date'));
  if (response.ok) reachable.set(true);
  if (response.status === 401 && credential.value === used) {
    save('credential', undefined);
    credential.set({ ...used, refused: true });
  }
  return response;
}

/** The API that serves this page, under any prefix. */
export const API_URL = new URL('.', location.href).href;

/** The page's API client. It never retries, so that a person hears of a failure at once. */
export const parley = new Parley({ url: API_URL, fetch: watchedFetch, retryForS: 0, timeoutS: 20 });

export type Reply<T> = { ok: true; body: T } | { ok: false; problem: Problem };

/** Gives a call's result or its failure as a value, and never rejects. */
export async function settle<T>(call: Promise<T>): Promise<Reply<T>> {
  try {
    return { ok: true, body: await call };
  } catch (error) {
    return { ok: false, problem: problemOf(error) };
  }
}

/** Calls the API until it answers again. An idle page makes no other request that would find out. */
export async function waitUntilReachable(signal: AbortSignal): Promise<void> {
  while (!reachable.value && !signal.aborted) {
    await pause(RETRY_MS, signal);
    await settle(parley.me.get({ signal }));
  }
}

/** A random key. Browsers withhold `crypto.randomUUID` on plain HTTP, which is how a phone may reach a laptop. */
export function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join('-');
}

export function pathOf(collection: string, id: string): string {
  return `/v1/${collection}/${encodeURIComponent(id)}`;
}
