import type { Json } from '../shared/json';
import type { BeginAction } from './bodies';
import type { Repeat } from './resource';
import { DEFAULT_HAND_BACK_S, type ActionSettings, type AttemptOutcome, type PromisedPolicy } from './work';

/* What it takes to read and replay what earlier releases stored. */

/** The fields of commands that a 0.1.0 worker refused. */
export const ADDED_FIELDS = {
  confirm: ['operator', 'channel', 'revision', 'text'],
  decline: ['operator', 'channel', 'revision', 'text', 'reason'],
  reply: ['operator', 'channel', 'revision'],
  cancel: ['by', 'operator', 'reason', 'attempt'],
  cancel_unconfirmed: ['by', 'operator', 'reason'],
  retry: ['by', 'operator', 'attempt'],
  resolve: ['operator', 'attempt'],
};

/** How a 0.1.0 worker failed an activity that a 0.2.0 worker had scheduled. */
export const LACKED_ACTIVITY = 'NotFoundError';

/** A 0.1.0 worker that lacked an action gave only this cause, which a 0.2.0 worker took for a hand-back. */
export function readAttempt(stored: AttemptOutcome): AttemptOutcome {
  const lacked = stored.outcome === 'unreached' && stored.cause === 'This worker lacks the action';
  return lacked ? { handBackForS: DEFAULT_HAND_BACK_S, ...stored } : stored;
}

/** What the API tells a new action. It serves until the preview brings the worker's own settings. */
export type StartSettings = Pick<ActionSettings, 'timeoutS' | 'reconciles' | 'authorizes'> & {
  promised?: PromisedPolicy;
  repeats?: Repeat | null;
  proposer?: BeginAction;
};

/** 0.2.0 stored the settings of an action with a policy under `withPolicy`. */
export function readStartSettings(stored: Json | undefined): Partial<StartSettings> {
  const settings = (stored ?? {}) as Partial<StartSettings> & { withPolicy?: StartSettings };
  return settings.withPolicy ?? settings;
}
