export {
  defineConfig,
  ConfigError,
  type ConsoleOptions,
  type ParleyConfig,
  type RateLimits,
  type Webhook,
} from './config';
export { defineAction } from './config/actions';
export { AesGcmCodec } from './config/encryption';
export { ParleyError, type ErrorCode, type Issue } from './domain/shared/errors';
export { ActionRefusedError, RetryableActionError, UnknownOutcomeError } from './domain/shared/failures';
export { ParleyPlugin, type ParleyPluginOptions } from './plugin';
export type * from './types';
