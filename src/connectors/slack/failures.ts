import { WebAPIHTTPError, WebAPIPlatformError, WebAPIRateLimitedError, WebAPIRequestError } from '@slack/web-api';
import { BOT_SCOPES } from '../../config/platforms/slack';
import { ActionRefusedError, RetryableActionError } from '../../domain/shared/failures';
import { networkCode, neverConnected, ThrottledError, TooLongError } from '../shared/errors';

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
const MAY_HAVE_HAPPENED = ['fatal_error', 'internal_error', 'unknown_error'];
const TRANSIENT = [
  'ratelimited',
  'rate_limited',
  'message_limit_exceeded',
  'service_unavailable',
  'request_timeout',
  'team_added_to_org',
  'org_login_required',
];
/** A block that is over its own limit is only called invalid. */
const TOO_LONG = ['msg_too_long', 'msg_blocks_too_long', 'invalid_blocks'];
const WAYS_OUT: Record<string, string | undefined> = {
  not_in_channel: 'Invite the app to the channel.',
  channel_not_found: 'Check the id, and invite the app if the channel is private.',
  messages_tab_disabled: "Turn on the Messages tab under the app's App Home.",
  missing_scope: `Give the app the scopes ${BOT_SCOPES.join(', ')}, and install it again.`,
};

export function isBadToken(error: unknown): boolean {
  return error instanceof WebAPIPlatformError && BAD_TOKEN.includes(error.data.error);
}

/** Turns what the SDK throws into what a connector throws. */
export function toConnectorError(error: unknown): Error {
  if (error instanceof WebAPIRateLimitedError) return new ThrottledError(error.retryAfter);
  // The SDK has no class for a 429 without Retry-After.
  if (error instanceof Error && error.message.startsWith('Retry header')) return new ThrottledError(1);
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
  // The SDK gives a body that is not JSON as the error. That is a proxy's page, and says nothing of the call.
  if (typeof code !== 'string' || !/^\w+$/.test(code)) return new Error('Slack did not answer (an unreadable reply)');
  const message = [`Slack said: ${code}`, WAYS_OUT[code]].filter(Boolean).join('. ');
  if (TOO_LONG.includes(code)) return new TooLongError(message);
  if (MAY_HAVE_HAPPENED.includes(code)) return new Error(message);
  // A token can be replaced while a card waits.
  return TRANSIENT.includes(code) || isBadToken(error)
    ? new RetryableActionError(message)
    : new ActionRefusedError(message);
}

export function rethrow(error: unknown): never {
  throw toConnectorError(error);
}
