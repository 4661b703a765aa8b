import { setClock } from '../shared/clock';
import { forgetAll, load, save } from '../shared/storage';
import { Store } from '../shared/store';
import { watchdog } from '../shared/tasks';

/** Longer than the API takes over a list, a verdict or one of this page's waits. */
const TIMEOUT_MS = 20_000;

export interface Problem<T = unknown> {
  /** 0 when there was no reply. */
  status: number;
  code: string;
  detail: string;
  /** The current state, when the request conflicts with it. */
  resource?: T;
}

export type Reply<T> = { ok: true; status: number; body: T } | { ok: false; problem: Problem<T> };

const NO_REPLY: Problem<never> = { status: 0, code: 'unreachable', detail: 'The server could not be reached.' };

/** `refused` once the API has answered it with 401. */
export const credential = new Store<{ secret?: string; refused?: true }>({ secret: load('credential') });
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

/** The request may or may not have arrived. */
export function isUnsure({ status }: Problem): boolean {
  return status === 0 || status >= 500;
}

export function isPassing(problem: Problem): boolean {
  return isUnsure(problem) || problem.status === 429;
}

/** `fetch` under `v1/`, relative to the page and with the credential. */
export async function call(path: string, init: RequestInit & { headers?: Record<string, string> }): Promise<Response> {
  const used = credential.value;
  const headers = { ...init.headers, ...(used.secret && { authorization: `Bearer ${used.secret}` }) };
  const response = await fetch(`v1/${path}`, { ...init, headers, cache: 'no-store' });
  setClock(response.headers.get('date'));
  reachable.set(response.status < 500);
  if (response.status === 401 && credential.value === used) {
    save('credential', undefined);
    credential.set({ ...used, refused: true });
  }
  return response;
}

async function request<T>(path: string, init: Parameters<typeof call>[1], signal?: AbortSignal): Promise<Reply<T>> {
  const patience = watchdog(TIMEOUT_MS, signal);
  try {
    const response = await call(path, { ...init, signal: patience.signal });
    const { ok, status } = response;
    if (ok) return { ok, status, body: (await response.json()) as T };
    // A proxy's error page is no problem document.
    const problem = (await response.json().catch(() => null)) as Partial<Problem<T>> | null;
    return { ok, problem: { code: 'unknown', detail: `The server answered ${status}.`, ...problem, status } };
  } catch {
    if (!signal?.aborted) reachable.set(false);
    return { ok: false, problem: NO_REPLY };
  } finally {
    patience.end();
  }
}

export function get<T>(path: string, signal?: AbortSignal): Promise<Reply<T>> {
  return request(path, {}, signal);
}

/** Sending the same one again is a repeat, never a second command. */
export interface Command {
  path: string;
  body: object;
  key: string;
}

export function post<T>({ path, body, key }: Command, signal?: AbortSignal): Promise<Reply<T>> {
  const headers = { 'content-type': 'application/json', 'idempotency-key': key };
  return request(path, { method: 'POST', headers, body: JSON.stringify(body) }, signal);
}

/** `crypto.randomUUID` is missing on plain HTTP, which is how a phone may reach a laptop. */
export function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join('-');
}

export function pathOf(collection: 'clarifications' | 'actions' | 'rooms', id: string): string {
  return `${collection}/${encodeURIComponent(id)}`;
}
