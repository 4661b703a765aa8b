import type { JsonObject } from '../shared/json';

/** A channel's configuration as a stream keeps it, from its opening to its end. */
export type ChannelSettings = {
  refreshS: number;
  ceilingS: number;
  idleS: number;
  timeoutS: number;
  maxAttempts: number;
  /** The most that one frame or message holds, where the platform has a limit. */
  frameBytes?: number;
  placeholder: string;
  ceilingText: string;
  apologyText: string;
  /** Whether the channel has an `invalidate` hook. */
  invalidates: boolean;
  /**
   * True where Parley itself holds the platform's connection. Then no host has put anything in the slot or will tidy
   * it, and the frames go to the owner's task queue.
   */
  owned: boolean;
};

/** The message that opened a stream on an owned channel, and who is to answer it. */
export type Inbound = { group: boolean } & (
  { kind: 'agent'; agent: string; prompt: string } | { kind: 'host'; text: string; sender: string; message: JsonObject }
);

/** What a stream's creator passes as its settings. */
export type StreamSettings = { channel: ChannelSettings; inbound?: Inbound };

/** The task queue that only the owner of a channel serves. */
export function channelQueue(taskQueue: string, channel: string): string {
  return `${taskQueue}-channel-${channel}`;
}
