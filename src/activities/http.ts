import http from 'node:http';
import https from 'node:https';
import { secretsOf, signingKeyOf, type Secret } from '../config/shared';
import { causeOf, returnedFailure, statedFailure, type Failure, type FailureOutcome } from '../domain/shared/failures';
import { isRecord } from '../domain/shared/json';
import { KIB } from '../domain/shared/text';
import { LONGEST_TIMER_MS } from '../domain/shared/time';
import { parseKeepingDigits } from '../json';

/** The Standard Webhooks headers for `payload`, with one signature for each secret. */
async function signatureHeaders(secret: Secret, id: string, payload: Buffer): Promise<Record<string, string>> {
  const { Webhook } = await import('standardwebhooks');
  const now = new Date();
  const headerId = id.toWellFormed().replace(/[^!-~]+/g, encodeURIComponent);
  const signatures = secretsOf(secret).map((one) => {
    const key = signingKeyOf(one);
    if (!key) throw new Error('a secret is not base64 after "whsec_"');
    return new Webhook(new Uint8Array(key), { format: 'raw' }).sign(headerId, now, payload);
  });
  return {
    'webhook-id': headerId,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': signatures.join(' '),
  };
}

export interface SignedPost {
  /** As configured. The configuration's check has already refused one that is unset. */
  url: string | undefined;
  secret: Secret;
  /** Sent as `webhook-id`. Keep it the same on each try of one message. */
  id: string;
  /** Sent as JSON. */
  body: unknown;
  headers?: Record<string, string>;
  /** Milliseconds for the whole exchange, from looking up the host to the last byte of the reply. */
  timeoutMs: number;
  /** A reply longer than this many bytes is unreadable. Default 1 MiB. */
  maxBytes?: number;
  signal?: AbortSignal;
}

export type PostResult =
  /** `body` is undefined unless the reply was JSON within `maxBytes`. A redirect is a reply like any other. */
  | { kind: 'replied'; status: number; body: unknown; retryAfter?: string }
  /** No byte of the request was written. */
  | { kind: 'not_sent'; cause: string }
  /** The request was written, or begun, and no whole reply came. The host may have acted on it. */
  | { kind: 'maybe_sent'; cause: string };

/**
 * If a host closes an idle connection just as a request is sent on it, the request's outcome is unknown. Common
 * servers wait two seconds or more before closing, so connections are reused within a burst and dropped well before.
 */
const POOL = { keepAlive: true, timeout: 500 };
const TRANSPORTS = {
  plain: { request: http.request, agent: new http.Agent(POOL), ready: 'connect' },
  secure: { request: https.request, agent: new https.Agent(POOL), ready: 'secureConnect' },
};

/** Prefers the code, as `ECONNREFUSED`, which cannot quote the request. */
function reasonOf(error: unknown): string {
  return isRecord(error) && typeof error.code === 'string' ? error.code : causeOf(error);
}

async function readJson(response: http.IncomingMessage, maxBytes: number): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > maxBytes) return undefined;
    chunks.push(chunk);
  }
  try {
    // TextDecoder drops a byte-order mark.
    return parseKeepingDigits(new TextDecoder().decode(Buffer.concat(chunks)));
  } catch {
    return undefined;
  }
}

function exchange(post: SignedPost, payload: Buffer, headers: http.OutgoingHttpHeaders): Promise<PostResult> {
  const { timeoutMs, maxBytes = KIB * KIB, signal } = post;
  const url = new URL(post.url ?? '');
  const transport = url.protocol === 'https:' ? TRANSPORTS.secure : TRANSPORTS.plain;
  const request = transport.request(url, { method: 'POST', headers, agent: transport.agent });

  return new Promise((resolve) => {
    let written = false;
    const settle = (result: PostResult): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
      resolve(result);
    };
    // Only the origin is named: credentials may be anywhere else in a URL.
    const fail = (reason: string): void => {
      if (written) settle({ kind: 'maybe_sent', cause: `No whole reply came from ${url.origin}: ${reason}` });
      else settle({ kind: 'not_sent', cause: `Could not connect to ${url.origin}: ${reason}` });
      request.destroy();
    };
    const abort = (): void => fail('the call was aborted');
    const timer = setTimeout(fail, Math.min(timeoutMs, LONGEST_TIMER_MS), `timed out after ${timeoutMs} ms`);
    signal?.addEventListener('abort', abort);

    // Nothing is handed to the socket before it is ready, so `written` is a proof and not a guess from an error code.
    const write = (): void => {
      if (request.destroyed) return;
      written = true;
      request.end(payload);
    };
    request.once('socket', (socket) => (request.reusedSocket ? write() : socket.once(transport.ready, write)));
    request.on('error', (error) => fail(reasonOf(error)));
    request.once('response', (response) => {
      readJson(response, maxBytes).then(
        (body) =>
          settle({
            kind: 'replied',
            status: response.statusCode ?? 0,
            body,
            retryAfter: response.headers['retry-after'],
          }),
        (error) => fail(reasonOf(error)),
      );
    });
  });
}

/** Makes one signed POST. It never throws, retries or follows a redirect. */
export async function postSigned(post: SignedPost): Promise<PostResult> {
  try {
    const payload = Buffer.from(JSON.stringify(post.body));
    const headers = {
      'content-type': 'application/json',
      'content-length': payload.length,
      accept: 'application/json',
      'user-agent': 'temporal-parley',
      ...post.headers,
      ...(await signatureHeaders(post.secret, post.id, payload)),
    };
    if (post.signal?.aborted || post.timeoutMs <= 0) {
      return { kind: 'not_sent', cause: 'The call was given up before it began' };
    }
    return await exchange(post, payload, headers);
  } catch (error) {
    return { kind: 'not_sent', cause: `Could not make the request: ${reasonOf(error)}` };
  }
}

/**
 * A hook's context as it goes on the wire. Only the outer keys change, since what lies below them is the host's own
 * data. The abort signal stays behind: the call ending is how a host learns of it.
 */
export function snakeCase(ctx: object): Record<string, unknown> {
  const sendable = Object.entries(ctx).filter(([, value]) => !(value instanceof AbortSignal));
  return Object.fromEntries(sendable.map(([key, value]) => [key.replace(/[A-Z]/g, '_$&').toLowerCase(), value]));
}

/** The statuses that a gateway or a framework gives before the host's own code has run. Any other proves nothing. */
const OUTCOME_OF_STATUS: Partial<Record<number, FailureOutcome>> = {
  400: 'refused',
  422: 'refused',
  401: 'retryable_failed',
  403: 'retryable_failed',
  404: 'retryable_failed',
  429: 'retryable_failed',
};

export function isSuccess(result: PostResult): boolean {
  return result.kind === 'replied' && result.status >= 200 && result.status < 300;
}

/** The failure that the body of an error states, also under `detail`. */
export function failureIn(body: unknown): Failure | undefined {
  return statedFailure(body) ?? statedFailure(isRecord(body) && body.detail);
}

/**
 * The failure that a call's result stands for. Its message is empty unless the host stated one. Undefined for a 2xx that
 * states no failure. A caller that needs that reply's body must still treat an unreadable one as an unknown outcome.
 */
export function failureOf(result: PostResult): Failure | undefined {
  if (result.kind === 'not_sent') return { outcome: 'retryable_failed', message: '' };
  if (result.kind === 'maybe_sent') return { outcome: 'unknown_outcome', message: '' };
  const { status, body } = result;
  if (isSuccess(result)) return returnedFailure(body) ?? returnedFailure(isRecord(body) && body.detail);
  return failureIn(body) ?? { outcome: OUTCOME_OF_STATUS[status] ?? 'unknown_outcome', message: '' };
}

/** What happened, for the log and the history. */
export function describeResult(result: PostResult): string {
  if (result.kind !== 'replied') return result.cause;
  return `The host answered ${result.status}${result.body === undefined ? ' with no readable JSON' : ''}`;
}
