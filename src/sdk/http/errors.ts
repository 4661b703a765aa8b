import { ParleyError, type ErrorCode, type Issue } from '../../domain/shared/errors';
import type { Resource } from '../../domain/shared/flow';

interface Problem {
  code?: ErrorCode;
  detail?: string;
  errors?: Issue[];
  resource?: Resource;
}

/** The codes for what a proxy answers by itself. */
const CODE_OF_STATUS: Partial<Record<number, ErrorCode>> = {
  401: 'unauthenticated',
  403: 'forbidden',
  404: 'not_found',
  413: 'too_large',
  429: 'rate_limited',
};

/** Undefined unless `text` is a JSON object, as every reply of the API is. */
export function jsonObjectIn(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

/** The error for a failed reply, whether that is the API's own problem document or a page from a proxy. */
export function errorFor({ status }: Response, text: string): ParleyError {
  const { code, detail, errors, resource }: Problem = jsonObjectIn(text) ?? {};
  // A browser hides a redirect's status.
  const what = status === 0 || (status >= 300 && status < 400) ? 'a redirect' : status;
  const refusal =
    typeof code === 'string' && typeof detail === 'string'
      ? { code, message: detail, errors }
      : {
          code: CODE_OF_STATUS[status] ?? 'unavailable',
          message: `The server answered ${what}, but not as Parley does. Check the \`url\`, and any proxy in between.`,
        };
  // The status is the reply's own, since a later API may have codes that this client does not know.
  return Object.assign(new ParleyError(refusal, { resource }), status >= 400 && { status });
}

export function noReply(origin: string, cause: unknown): ParleyError {
  const message =
    `No reply came from ${origin}. Check that Parley is running there. ` +
    'The request may have arrived, so send it again only under the same `idempotencyKey`.';
  return new ParleyError({ code: 'unavailable', message }, { cause });
}

/** Whether Node's `fetch` found no server at the address. */
export function foundNoServer(error: unknown): boolean {
  const code = (error as { cause?: { code?: unknown } } | undefined)?.cause?.code;
  return code === 'ECONNREFUSED' || code === 'ENOTFOUND';
}
