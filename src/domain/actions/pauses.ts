import { check, identifier, integer, list, object, optional, text, type Infer } from '../shared/shape';
import { fold } from '../shared/text';
import { bestPatterns } from './patterns';

/*
 * The pauses in force are the history of one `parleyPauses` workflow: its input, changed by each signal since. So they
 * are written and read with no worker and no database, and one read gives them all. Who made a pause, and why, is in a
 * `parleyPause` of its own, which an erasure can delete without ending it. These names and forms are stored in Temporal.
 */

export const PAUSES_WORKFLOW = 'parleyPauses';
export const PAUSE_WORKFLOW = 'parleyPause';

/**
 * A worker acts on a read of the pauses for this long after it sent it. A new pause is answered only once every read
 * that could have missed it is too old, and a call that began at the last moment has had time to reach its host.
 */
export const READ_IS_GOOD_MS = 1500;
export const PAUSE_SETTLES_MS = READ_IS_GOOD_MS + 500;

/** A stop on attempts, which lasts until it is ended. */
export interface Pause {
  id: string;
  /** The codes that it covers, in which `*` stands for any text. */
  codes: string[];
  /** Null once its author has been erased. So is `by`. */
  reason: string | null;
  by: string | null;
  created_at: string;
}

const codes = list(identifier, { min: 1, max: 50 });

export const createPauseBody = object({ codes: optional(codes), reason: text({ max: 2000 }), by: identifier });

/** Which actions to hold, and why. With no `codes`, it is all of them. */
export type CreatePause = Infer<typeof createPauseBody>;

const lettersOf = (code: string): string => fold(code).replace(/[^\p{L}\p{N}]/gu, '');

/** Whether two codes differ only in case and punctuation, and by one letter or one swap of neighbours. */
function isSlip(typed: string, meant: string): boolean {
  const [a, b] = [lettersOf(typed), lettersOf(meant)];
  if (a === b || b.length < 5) return a === b;
  let at = 0;
  while (a[at] === b[at]) at++;
  const restsAgree = (skipA: number, skipB: number): boolean => a.slice(at + skipA) === b.slice(at + skipB);
  const isSwap = a[at] === b[at + 1] && a[at + 1] === b[at] && restsAgree(2, 2);
  return isSwap || restsAgree(1, 1) || restsAgree(1, 0) || restsAgree(0, 1);
}

/**
 * A code that is nearly a `known` one, which the pause would leave running while its author believes otherwise. Any other
 * code may be a guarded tool's, and those are not configured.
 */
export function slipIn(codes: string[], known: string[]): { typed: string; meant: string } | undefined {
  const running = known.filter((code) => bestPatterns(codes, code).length === 0);
  for (const typed of codes.filter((code) => !code.includes('*') && !known.includes(code))) {
    const meant = running.find((code) => isSlip(typed, code));
    if (meant !== undefined) return { typed, meant };
  }
  return undefined;
}

const pauseSignals = {
  pause: object({ id: identifier, codes, since: integer(0, Number.MAX_SAFE_INTEGER) }),
  resume: object({ id: identifier }),
};

/** A pause, without anything personal. */
export type ActivePause = Infer<typeof pauseSignals.pause>;

/** The pauses after one signal. A repeat, or one that is malformed, changes nothing. */
export function afterSignal(pauses: ActivePause[], name: string, body: unknown): ActivePause[] {
  if (name === 'resume') {
    const ended = check(pauseSignals.resume, body);
    return ended.ok ? pauses.filter(({ id }) => id !== ended.value.id) : pauses;
  }
  const added = check(pauseSignals.pause, body);
  const isNew = name === 'pause' && added.ok && !pauses.some(({ id }) => id === added.value.id);
  return isNew ? [...pauses, added.value] : pauses;
}

/** Why no attempt may begin: the oldest pause that covers the action, or a worker that could not tell. */
export type Hold = Pick<ActivePause, 'id' | 'since'> | { id: null };

export function holdOn(pauses: ActivePause[], code: string): Hold | undefined {
  const pause = pauses.find(({ codes }) => bestPatterns(codes, code).length > 0);
  return pause && { id: pause.id, since: pause.since };
}
