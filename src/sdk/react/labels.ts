import { describeSchema, type ValueSchema } from '../../domain/clarifications/values';

const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Every word that a card says of its own. Prompts, options and outcomes' messages come from the API. */
export const LABELS = {
  /** For dates and numbers. Undefined is the browser's own. */
  locale: undefined as string | undefined,
  allOf: (names: string[]): string => new Intl.ListFormat('en-GB').format(names),
  anyOf: (names: string[]): string => new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(names),
  question: 'Question',
  confirmation: 'Confirmation',
  loading: 'Loading…',
  back: 'Back',
  close: 'Close',
  showAll: 'Show all',
  showLess: 'Show less',
  outOf: (count: number, all: number): string => `${count} of ${all}`,
  yes: 'Yes',
  no: 'No',
  notSet: 'Not set',
  none: 'None',
  timeLeft(seconds: number): string {
    const minutes = Math.floor(seconds / 60);
    const hours = Math.floor(minutes / 60);
    if (minutes < 1) return `${seconds} s left`;
    if (hours < 1) return `${minutes} min left`;
    if (hours < 48) return minutes % 60 === 0 ? `${hours} h left` : `${hours} h ${minutes % 60} min left`;
    return `${Math.floor(hours / 24)} days left`;
  },
  timeIsUp: 'Time is up',
  statuses: {
    pending: 'Awaiting an answer',
    answered: 'Answered',
    preparing: 'Preparing',
    awaiting_confirmation: 'Awaiting confirmation',
    approved: 'Approved',
    executing: 'Confirmed',
    submitted: 'Submitted',
    reconciling: 'Checking',
    unknown_outcome: 'Outcome unknown',
    retryable_failed: 'Did not go through',
    succeeded: 'Done',
    errored: 'Ended in an error',
    refused: 'Refused',
    failed: 'Failed',
    declined: 'Declined',
    cancelled: 'Cancelled',
    expired: 'Expired',
  },

  // Who did what. `who` is empty where nobody is named.
  /** A person's id, as it is shown. */
  person: (id: string): string => id,
  theCustomer: (id?: string): string => `the customer${id ? ` (${id})` : ''}`,
  onBehalfOf: 'On behalf of',
  actingFor: (operator: string, person: string): string => `${operator} on behalf of ${person}`,
  inChannel: (who: string, channel: string): string => `${who}, in ${channel}`,
  byGrant: (who: string): string => `${who}, who allowed it for the session`,
  doneBy: (what: string, who: string): string => (who ? `${what} by ${who}` : what),
  confirmed: 'Confirmed',
  amended: 'Amended',
  givenUp: 'Given up',
  waitingFor: (names: string): string => `Waiting for ${names}`,

  // A question
  chooseAll: 'Choose all that apply.',
  ownWords: 'In your own words',
  yourAnswer: 'Your answer',
  withoutOption: 'Send my words without the option',
  send: (questions: number): string => (questions > 1 ? 'Send answers' : 'Send answer'),
  decline: 'Decline',
  declineReason: 'Reason for declining (optional)',
  declineToAnswer: 'Decline to answer',
  skippedTime: 'The clocks skip this time on that day. Choose another.',
  writeAnAnswer: 'Write an answer.',
  chooseOption: 'Choose an option.',
  chooseOrWrite: 'Choose an option, or write an answer.',
  shortenBy: (characters: number): string => `This is too long. Shorten it by ${plural(characters, 'character')}.`,
  /** What a typed question wants: its hint, and what is said of a value that does not fit. */
  wanted: (schema: ValueSchema): string =>
    'format' in schema && schema.format?.startsWith('date')
      ? `Choose a date${schema.format === 'date' ? '' : ' and time'}.`
      : `Give ${describeSchema(schema)}.`,
  inTimeZone: (zone: string): string => `Your time zone is ${zone}.`,
  withdrawn: 'Withdrawn',
  questionExpired: 'This question expired before it was answered.',
  questionWithdrawn: 'This question was withdrawn, and needs no answer.',
  answerTimeUp: 'The time for answering has run out.',
  answeredFirst: 'Somebody else answered first, so yours was not used.',
  tooLate: 'Your response came too late to be used.',
  whatYouTyped: 'What you had typed',
  deliveries: {
    pending: 'Waiting for the agent to pick this up.',
    started: 'The agent is picking this up.',
    confirmed: 'The agent has received this.',
    failed: 'This is saved, but the agent did not confirm that it got it.',
    abandoned: 'This is saved, but the agent was no longer waiting for it.',
  },

  // An action
  confirm: 'Confirm',
  allowForSession: 'Allow for this session',
  allowMeans: (hours: number): string =>
    `Allowing confirms this, and calls like it in this session for the next ${hours} hours.`,
  declineThis: 'Decline this?',
  optionalReason: 'Reason (optional)',
  yesDecline: 'Yes, decline',
  reason: 'Reason',
  /** The title of an action that ended before it had a prompt. */
  requestTo: (name: string): string => `Request: ${name}`,
  run: (tool: string): string => `Run ${tool}?`,
  arguments: 'Arguments',
  lines: (count: number): string => plural(count, 'line'),
  linesChanged: (removed: number, added: number): string => `${plural(removed, 'line')} removed, ${added} added`,
  wereCut: 'The arguments are over 64 KiB, so long text is shown cut, with the length and SHA-256 of the whole.',
  repeat: (time: string): string => `The same was already done at ${time}.`,
  repeatAgain: 'Confirming does it again.',
  overLimit: (name: string): string => `Over the limit “${name}”.`,
  overLimitBy: (name: string, excess: string, max: string): string =>
    `Over the limit “${name}” of ${max}, by ${excess}.`,
  limitUnchecked: (name: string): string => `The limit “${name}” could not be checked, so this counts as over it.`,
  stages: 'Approval stages',
  then: (names: string): string => `Then ${names}`,
  escalated: (names: string): string => `Escalated: ${names} may decide too.`,
  escalates: (names: string, time: string): string => `Escalates to ${names} at ${time}`,
  youConfirmed: 'You have confirmed. Nothing happens until the others have too.',
  waitsForOthers: 'This waits for somebody else.',
  onlyCustomer: 'Only its customer can confirm this.',
  confirmTimeUp: 'The time for confirming has run out.',
  respondedFirst: 'Somebody else responded first, so yours was not used.',
  meanwhile: (what: string): string => `While you were writing: ${what}. Yours has not been used.`,
  byPolicy: 'Approved by policy',
  running: 'Running',
  retrying: 'Retrying',
  held: 'On hold',
  isHeld: 'This is approved, but on hold for now. Nothing has been done yet, and it goes on by itself.',
  mayGoAhead: 'Nothing has been done yet. The agent that asked can now go ahead.',
  underWay: 'Working on it. It carries on if you close this page.',

  // An amendment
  amend: 'Amend',
  amendTitle: 'Amend this action',
  amendReason: 'Why you are amending it (optional)',
  amendMeans: 'Amending carries nothing out. You will see the new prompt before you confirm.',
  amendAndReview: 'Amend and review',
  unchanged: 'Nothing has been changed yet.',
  changedSince: 'Changed since it was proposed',
  changedFrom: 'changed from',
  changedTo: 'to',
  fillIn: 'Fill this in.',
  plainNumber: 'Write a plain number, such as 1250.50, with no commas or units.',
  unclearNumber: 'This could be two numbers. Write thousands with no separator, or decimals with one more 0.',
  wholeNumber: 'Write a whole number.',
  tooManyDigits: 'This number has too many digits to be sent exactly.',
  notJson: 'This is not valid JSON. Check its quotes, commas and brackets.',
  atLeast: (bound: number): string => `This must be at least ${bound}.`,
  atMost: (bound: number): string => `This must be at most ${bound}.`,
  moreThan: (bound: number): string => `This must be more than ${bound}.`,
  lessThan: (bound: number): string => `This must be less than ${bound}.`,
  lengthenBy: (characters: number): string => `This is too short. Add ${plural(characters, 'character')}.`,

  // Sending
  saved: 'Saved, being processed. There is no need to send it again.',
  received: (command: string, who: string): string => `Received “${command}”${who && ` from ${who}`}`,
  maybeNotSent: 'This may not have been sent. Nothing you typed is lost, and it is safe to try again.',
  nameADecider: 'Under “On behalf of”, name somebody who may decide.',
  notForYou: 'This is not for you to see.',
  unreadable: 'This can no longer be read.',
  notAnswering: 'Parley is not answering.',
  /** By the API's error code. A code that is not here is told in the API's own words. */
  errors: {
    not_found: 'It does not exist, or it is not yours to see.',
    erased: 'It has been erased.',
    stale: 'This changed while you were looking at it, so nothing was done. Read it again before you decide.',
    too_large: 'This is too long to send. Shorten it.',
    rate_limited: 'Too much was sent at once. Wait a moment, and try again.',
    backlog_full: 'Parley has fallen behind, and cannot take this yet. Try again in a while.',
    needs_database: 'This needs a database, and Parley is running without one.',
    unauthenticated: 'Sign in again.',
  } as Record<string, string>,
};

export type AllLabels = typeof LABELS;

/** Any of the labels. Of `statuses`, `deliveries` and `errors` too, give only those that you change. */
export type Labels = {
  [Name in keyof AllLabels]?: Name extends 'statuses' | 'deliveries' | 'errors'
    ? Partial<AllLabels[Name]>
    : AllLabels[Name];
};

export function withDefaults<T extends object>(defaults: T, given: object = {}): T {
  const merged = Object.entries(given).flatMap(([name, value]: [string, unknown]) => {
    if (value === undefined || value === null) return [];
    return [[name, typeof value === 'object' ? withDefaults(defaults[name as keyof T] as object, value) : value]];
  });
  return { ...defaults, ...(Object.fromEntries(merged) as object) };
}
