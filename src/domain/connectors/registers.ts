/*
 * Two workflows that only hold a value, so that connectors need no database: a channel's state, and a link's grant.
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

export const LINK_WORKFLOW = 'parleyLink';

export interface LinkGrant {
  resourceId: string;
  subject: string;
  createdAt: number;
  expiresAt: number;
}
