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
export { ThrottledError } from './connectors/shared/errors';
export { messageSlots } from './connectors/shared/message-slots';
export { ParleyError, type ErrorCode, type Issue } from './domain/shared/errors';
export { ActionRefusedError, RetryableActionError, UnknownOutcomeError } from './domain/shared/failures';
export { ParleyPlugin, type ParleyPluginOptions } from './plugin';
export type * from './types';
