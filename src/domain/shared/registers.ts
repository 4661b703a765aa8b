/*
 * Workflows that only hold a value, which so needs no database: a channel's state, a link's grant, a mark, and a
 * session's unlisted resources. These names and forms are stored in Temporal, so they never change.
 */

export const CHANNEL_STATE_WORKFLOW = 'parleyChannelState';
export const CHANNEL_STATE_ACTIVITY = 'state';

export interface ChannelReport {
  connected: boolean;
  since: number;
  reason: string | null;
  /** The last time that its owner was not connected. `isPending` until people have been told what it may have lost. */
  gap?: { from: number; to: number; isPending?: boolean };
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

/*
 * Temporal's index lags, so a question or an action whose row the journal did not take is in no list for a while. Its
 * create signals its id to one workflow for its session, whose history anybody can read at once, with no worker.
 */

export const UNLISTED_WORKFLOW = 'parleyUnlisted';
export const UNLISTED_SIGNAL = 'created';
/** The workflow stays open for this long after the last id, by when the index shows them all. */
export const UNLISTED_FOR = '10 minutes';
