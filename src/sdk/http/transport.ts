import { RETRY_KEY_PREFIX } from '../../domain/calls/repeats';
import { withStatus } from '../../domain/calls/status';
import { badRequest, type ParleyError } from '../../domain/shared/errors';
import { retryAfterMs } from '../../domain/shared/time';
import { errorFor, foundNoServer, jsonObjectIn, noReply } from './errors';
import { backoffMs, pause, Watchdog } from './timing';
import type { RequestOptions } from '../../domain/methods/types';

/** The options of the HTTP client. */
export interface ParleyOptions {
  /** Where the API is served, with any prefix, such as `http://localhost:7470`. */
  url: string | undefined;
  /** A `service` or `agent` key. Keep it out of browsers. */
  key?: string | undefined;
  /** A person's token. A function is called before each request, so that it can renew the token. */
  token?: string | undefined | (() => string | undefined | Promise<string | undefined>);
  /** Sent with every request. */
  headers?: Record<string, string>;
  /** Default: the global `fetch`. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** Seconds for which a call is retried, or for as long as it waits if that is longer. 0 is never. Default 60. */
  retryForS?: number;
  /** Seconds that one request may take, besides its wait. Default 30. */
  timeoutS?: number;
}

export type Method = 'GET' | 'POST' | 'PATCH' | 'DELETE';

export interface ApiRequest {
  method: Method;
  /** From `/v1`, with its ids escaped. */
  path: string;
  query?: object | undefined;
  body?: unknown;
  accept?: string;
}

interface Attempts {
  idempotencyKey?: string;
  signal?: AbortSignal;
  /** When the caller's wait ends, in milliseconds since the epoch. Undefined for a request that does not wait. */
  waitUntil?: number;
  /** Seconds for which failures are retried, in place of the client's own setting. */
  retryForS?: number;
}

/** The API waits for at most 60 s, which is also when many proxies drop a quiet connection. */
const LONGEST_WAIT_S = 30;
/** A call that gives up this soon says in its error what is wrong, and needs no warning. */
const SILENT_RETRY_MS = 10_000;
/** A gateway answers 502 or 504 while the API restarts. */
const RETRIED_STATUSES = [429, 502, 503, 504];

/** `crypto.randomUUID` is missing from pages that are served over plain HTTP. */
export function newRetryKey(): string {
  return RETRY_KEY_PREFIX + crypto.getRandomValues(new Uint32Array(4)).join('-');
}

/** Encodes a key as UTF-8 bytes for its header, in quotes if the header would otherwise lose spaces at its ends. */
function keyHeader(key: string): string {
  if (/\p{Cc}/u.test(key)) throw badRequest('idempotencyKey', 'must not hold control characters');
  const text = /^[\s"]|\s$/.test(key) ? `"${key.replace(/["\\]/g, '\\$&')}"` : key;
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join('');
}

export function queryString(query: object): string {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(query) as [string, unknown][]) {
    // A list is joined with commas.
    if (value instanceof Date) params.set(name, value.toISOString());
    else if (value !== undefined && value !== null) params.set(name, `${value as string}`);
  }
  return params.toString().replace(/^./, '?$&');
}

/** Sends requests to one API, and sends them again where that may help. */
export class Transport {
  // `#private` fields are hidden from `console.log`, which would otherwise show the credential.
  readonly #options: ParleyOptions;
  readonly #base: URL;
  /** Until a first reply, a missing server is more likely a mistake than an outage, and retries would hide it. */
  #mayWarn = true;

  constructor(options: ParleyOptions) {
    if (!/^https?:\/\/[^/@]+(\/|$)/i.test(options.url ?? '')) {
      throw new TypeError(
        '`url` must be like http://localhost:7470, with no password. Is its environment variable set?',
      );
    }
    if (options.key && options.token) throw new TypeError('Give Parley a `key` or a `token`, not both.');
    this.#options = options;
    this.#base = new URL(options.url ?? '');
  }

  /**
   * Gives the JSON result. With `isDone` and `waitS`, it repeats the request until the result is done or the time is
   * up. Every repeat and retry has the same idempotency key, so the API acts on only one of them.
   */
  async json<T extends object>(
    request: ApiRequest,
    { idempotencyKey = newRetryKey(), waitS = 0, signal }: RequestOptions = {},
    isDone?: (result: T) => boolean | Promise<boolean>,
  ): Promise<T> {
    if (!(waitS >= 0)) throw badRequest('waitS', 'must be a number of seconds, 0 or more');
    const waitUntil = isDone && waitS > 0 ? Date.now() + waitS * 1000 : undefined;
    for (let earlyReplies = 0; ;) {
      const sentAt = Date.now();
      const { response, text } = await this.send(
        request,
        { idempotencyKey, signal, waitUntil },
        async (response, watchdog) => {
          const text = await response.text();
          watchdog.end();
          return { response, text };
        },
      );
      const body = jsonObjectIn(text) as T | undefined;
      if (!body) throw errorFor(response, text);
      const { status } = response;
      const result = status === 201 || status === 202 ? withStatus(status, body) : body;
      if (waitUntil === undefined || Date.now() >= waitUntil) return result;
      if (status !== 202 && (await isDone?.(result))) return result;
      // An API that is shutting down answers at once, with the state that it has.
      earlyReplies = Date.now() - sentAt < 1000 ? earlyReplies + 1 : 0;
      if (earlyReplies > 0) await pause(Math.min(backoffMs(earlyReplies), waitUntil - Date.now()), signal);
    }
  }

  /** Gives what `read` makes of the first 2xx reply. `read` takes over the watchdog, whose end closes the connection. */
  async send<T>(
    request: ApiRequest,
    { idempotencyKey, signal, waitUntil, retryForS = this.#options.retryForS ?? 60 }: Attempts,
    read: (response: Response, watchdog: Watchdog) => T | Promise<T>,
  ): Promise<T> {
    const { fetch: send = fetch, timeoutS = 30 } = this.#options;
    const body = request.body === undefined ? undefined : JSON.stringify(request.body);
    let giveUpAt: number | undefined;
    for (let failures = 0; ; failures++) {
      signal?.throwIfAborted();
      const headers = await this.headersFor(request, idempotencyKey);
      const wait = waitUntil && Math.min(Math.max(waitUntil - Date.now(), 0) / 1000, LONGEST_WAIT_S);
      const url = this.urlFor(request, wait);
      const watchdog = new Watchdog(signal);
      watchdog.expireIn((timeoutS + (wait ?? 0)) * 1000);

      let error: ParleyError;
      let retryAfter: string | null = null;
      try {
        // A redirect that was followed could turn a create into a GET of its list.
        const init = { method: request.method, headers, body, signal: watchdog.signal, redirect: 'manual' } as const;
        const response = await send(url, init);
        this.#mayWarn = false;
        if (response.ok) return await read(response, watchdog);
        error = errorFor(response, await response.text());
        if (!RETRIED_STATUSES.includes(response.status)) giveUpAt = 0;
        retryAfter = response.headers.get('retry-after');
      } catch (cause) {
        error = noReply(this.#base.origin, cause);
      }
      watchdog.end();
      signal?.throwIfAborted();

      const now = Date.now();
      giveUpAt ??= retryForS > 0 ? Math.max(now + retryForS * 1000, waitUntil ?? 0) : 0;
      const pauseMs = Math.max(retryAfterMs(retryAfter, now), backoffMs(failures));
      if (now + pauseMs > giveUpAt) throw error;
      if (this.#mayWarn && giveUpAt - now > SILENT_RETRY_MS && foundNoServer(error.cause)) {
        this.#mayWarn = false;
        console.warn(
          `Waiting for Parley at ${this.#base.origin}. Start it, as with \`npx parley dev\`, or correct the \`url\`.`,
        );
      }
      await pause(pauseMs, signal);
    }
  }

  private urlFor({ path, query }: ApiRequest, wait: number | undefined): string {
    const { origin, pathname } = this.#base;
    return origin + pathname.replace(/\/$/, '') + path + queryString({ ...query, ...(wait && { wait }) });
  }

  private async headersFor(request: ApiRequest, idempotencyKey: string | undefined): Promise<Headers> {
    const { key, token } = this.#options;
    const credential = (key || (typeof token === 'function' ? await token() : token))?.trim();
    // `Headers` would refuse it too, but with the credential in its message.
    if (credential && /[^ -~]/.test(credential)) throw new TypeError('The key or token must be printable ASCII.');
    const headers = new Headers(this.#options.headers);
    headers.set('accept', request.accept ?? 'application/json');
    if (credential) headers.set('authorization', `Bearer ${credential}`);
    if (request.body !== undefined) headers.set('content-type', 'application/json');
    if (request.method !== 'GET' && idempotencyKey !== undefined)
      headers.set('idempotency-key', keyHeader(idempotencyKey));
    return headers;
  }
}
