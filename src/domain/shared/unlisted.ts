/*
 * Temporal's index lags, so a question or an action whose row the journal did not take is in no list for a while. Its
 * create signals its id to one workflow for its session, whose history anybody can read at once, with no worker.
 * These names are stored in Temporal, so they never change.
 */

export const UNLISTED_WORKFLOW = 'parleyUnlisted';
export const UNLISTED_SIGNAL = 'created';
/** The workflow stays open for this long after the last id, by when the index shows them all. */
export const UNLISTED_FOR = '10 minutes';
