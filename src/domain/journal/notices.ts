/**
 * What a workflow tells its worker's journal, through a sink. `started`: it has begun, and has recorded nothing yet.
 * `events`: it has recorded a change that the feed must show. `quiet`: it has recorded some other change.
 */
export type Notice = 'started' | 'events' | 'quiet';

export type JournalSinks = { parleyJournal: { notify(notice: Notice): void } };
