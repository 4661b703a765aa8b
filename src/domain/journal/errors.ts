import { ParleyError } from '../shared/errors';

export function needsJournal(what: string): ParleyError {
  const message = `${what} needs the journal. Set \`database\` in the configuration, and leave \`journal\` on.`;
  return new ParleyError({ code: 'needs_database', message });
}

export function keyWasErased(): ParleyError {
  const message = 'What this Idempotency-Key created has been erased. Use a new key for a new request.';
  return new ParleyError({ code: 'erased', message });
}

export function cursorLost(): ParleyError {
  const message =
    'This cursor is not from the feed as it now is: the database may have been restored from an older copy. ' +
    'Start again with no `after`, and skip the ids that you have seen.';
  return new ParleyError({ code: 'cursor_lost', message });
}
