import { identifier, object, optional, seconds, text, type Infer } from '../shared/shape';
import { KIB } from '../shared/text';
import { DAY_S } from '../shared/time';

export const DEFAULT_REPLY_TIMEOUT_S = 3600;
const MAX_REPLY_TIMEOUT_S = 30 * DAY_S;

export const createStreamBody = object({
  channel: identifier,
  stream_id: identifier,
  request_id: identifier,
  reply_to: identifier,
  session_id: optional(identifier),
  reply_timeout_s: optional(seconds(MAX_REPLY_TIMEOUT_S)),
});

export const streamCommands = {
  progress: object({ text: text({ maxBytes: 20 * KIB, blank: true }) }),
  finish: object({ text: text({ maxBytes: 256 * KIB, blank: true }) }),
  stop: object({}),
  detach: object({}),
  /** Sent by the agent's run when it begins to wait for a question or an action. */
  pause: object({ waiting_on: identifier, text: optional(text({ maxBytes: 256 * KIB, blank: true })) }),
};

/** The reply slot to keep alive. The ids are the platform's own, and Parley only hands them to the channel's hooks. */
export type CreateStream = Infer<typeof createStreamBody>;
/** The text to show in the slot until the answer comes. Blank text brings the placeholder back. */
export type ReportProgress = Infer<typeof streamCommands.progress>;
/** The answer, which goes in the slot if that is still alive, and otherwise as a message. */
export type FinishStream = Infer<typeof streamCommands.finish>;
