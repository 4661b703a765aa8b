import { LogLevel, type Logger, type WebClientOptions } from '@slack/web-api';

/** The SDK logs whole messages, which are users' text. What matters of its log is in its errors. */
export const SILENT: Logger = {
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
    // The SDK drops the cause of an error from another realm, and the cause tells whether a connection was ever made.
    fetch: (url, init) =>
      fetch(url, init).catch((cause: unknown) => Promise.reject(new Error('The request failed', { cause }))),
    logger: SILENT,
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    timeout: REQUEST_TIMEOUT_MS,
  };
}
