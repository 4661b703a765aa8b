import { LogLevel, type Logger, type WebClientOptions } from '@slack/web-api';

/** The SDK would log whole messages, which are users' text. Its errors tell all that Parley needs. */
export const SILENT_LOGGER: Logger = {
  debug() {},
  info() {},
  warn() {},
  error() {},
  setLevel() {},
  setName() {},
  getLevel: () => LogLevel.ERROR,
};

const REQUEST_TIMEOUT_MS = 9000;

/** The SDK's own retries are off, since they would repeat a post whose fate is unknown. */
export function webClientOptions(apiUrl: string | undefined): WebClientOptions {
  return {
    ...(apiUrl !== undefined && { slackApiUrl: apiUrl.replace(/\/*$/, '/') }),
    // The error's cause tells whether a connection was ever made. The SDK keeps it only for an `instanceof Error`, which
    // the errors of `fetch` are not when Parley runs in a `vm` context.
    fetch: (url, init) =>
      fetch(url, init).catch((cause: unknown) => Promise.reject(new Error('The request failed', { cause }))),
    logger: SILENT_LOGGER,
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    timeout: REQUEST_TIMEOUT_MS,
  };
}
