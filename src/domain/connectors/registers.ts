/*
 * Workflows that only hold a value, which so needs no database: a channel's state, a link's grant, and a mark.
 * These names and forms are stored in Temporal, so they never change.
 */

export const CHANNEL_STATE_WORKFLOW = 'parleyChannelState';
export const CHANNEL_STATE_ACTIVITY = 'state';

/** How often a process that serves a channel reports on it. */
export const REPORT_EVERY_S = 10;

export interface ChannelReport {
  connected: boolean;
  since: number;
  reason: string | null;
}

export const MARK_WORKFLOW = 'parleyMark';
export const LINK_WORKFLOW = 'parleyLink';

export interface LinkGrant {
  resourceId: string;
  subject: string;
  /** Only in a link that 0.2.0 made. */
  createdAt?: number;
  expiresAt: number;
}
