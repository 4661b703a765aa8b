import type { Json } from '../shared/json';
import type { ActionSettings, PromisedPolicy } from './work';

/* What it takes to share a task queue with a 0.1.0 worker during an upgrade, and to replay what it decided. */

/** The fields of commands that a 0.1.0 worker refuses. */
export const ADDED_FIELDS = {
  confirm: ['operator', 'channel', 'revision', 'text'],
  decline: ['operator', 'channel', 'revision', 'text', 'reason'],
  reply: ['operator', 'channel', 'revision'],
  cancel: ['by', 'operator', 'reason', 'attempt'],
  cancel_unconfirmed: ['by', 'operator', 'reason'],
  retry: ['by', 'operator', 'attempt'],
  resolve: ['operator', 'attempt'],
};

/** What the API tells a new action. It serves until the preview brings the worker's own settings. */
export type StartSettings = Pick<ActionSettings, 'timeoutS' | 'reconciles' | 'authorizes'> & {
  promised?: PromisedPolicy;
};

/**
 * A 0.1.0 worker knows no policies, and would execute on the customer's word alone. So a proposal with a policy carries
 * a `timeoutS` that cannot be converted to a number. That worker's first workflow task then fails before it has done
 * anything, and Temporal offers the task again until a newer worker takes it.
 */
const NOT_FOR_0_1_0 = { toString: 'This action has an approval policy, and needs a worker of 0.2.0 or later' };

export function writeStartSettings(settings: StartSettings): Json {
  return (settings.promised ? { timeoutS: NOT_FOR_0_1_0, withPolicy: settings } : settings) as Json;
}

export function readStartSettings(stored: Json | undefined): Partial<StartSettings> {
  const settings = (stored ?? {}) as Partial<StartSettings> & { withPolicy?: StartSettings };
  return settings.withPolicy ?? settings;
}
