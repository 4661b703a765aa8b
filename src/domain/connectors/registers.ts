/* What Parley keeps in Temporal for connectors. These names and forms are stored, so they never change. */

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
