import { WebAPIHTTPError, WebAPIPlatformError, WebAPIRateLimitedError, WebAPIRequestError } from '@slack/web-api';
import { ActionRefusedError, RetryableActionError } from '../../domain/shared/failures';
import { networkCode, neverConnected, ThrottledError } from '../shared/errors';

const BAD_TOKEN = [
  'invalid_auth',
  'not_authed',
  'account_inactive',
  'token_revoked',
  'token_expired',
  'not_allowed_token_type',
  'missing_scope',
];
/** Slack says of these that part of the operation may have succeeded. */
const MAY_HAVE_HAPPENED = ['fatal_error', 'internal_error'];
const TRANSIENT = ['ratelimited', 'rate_limited', 'service_unavailable', 'request_timeout'];

export function isBadToken(error: unknown): boolean {
  return error instanceof WebAPIPlatformError && BAD_TOKEN.includes(error.data.error);
}

/** Turns what the SDK throws into what a connector throws. */
export function toConnectorError(error: unknown): Error {
  if (error instanceof WebAPIRateLimitedError) return new ThrottledError(error.retryAfter);
  if (error instanceof WebAPIRequestError) {
    const message = `Slack did not answer (${networkCode(error.original) ?? 'no reply'})`;
    return neverConnected(error.original) ? new RetryableActionError(message) : new Error(message);
  }
  if (error instanceof WebAPIHTTPError) {
    const message = `Slack answered ${error.statusCode}`;
    return error.statusCode < 500 ? new RetryableActionError(message) : new Error(message);
  }
  if (!(error instanceof WebAPIPlatformError)) return error instanceof Error ? error : new Error('Slack hung up');
  const code = error.data.error;
  const message = `Slack said: ${code}`;
  if (MAY_HAVE_HAPPENED.includes(code)) return new Error(message);
  // A token can be replaced while a card waits.
  return TRANSIENT.includes(code) || isBadToken(error)
    ? new RetryableActionError(message)
    : new ActionRefusedError(message);
}

export function rethrow(error: unknown): never {
  throw toConnectorError(error);
}
