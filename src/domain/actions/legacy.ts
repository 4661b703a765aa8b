import type { Json } from '../shared/json';
import type { ActionSettings } from './work';

/* What it takes to share a task queue with a 0.1.0 worker during an upgrade, and to replay what it decided. */

/** The fields of commands that a 0.1.0 worker refuses. */
export const ADDED_FIELDS = {
  confirm: ['operator', 'revision', 'text'],
  decline: ['operator', 'revision', 'text', 'reason'],
  reply: ['operator', 'revision'],
  cancel: ['by', 'operator', 'reason', 'attempt'],
  cancel_unconfirmed: ['by', 'operator', 'reason'],
  retry: ['by', 'operator', 'attempt'],
  resolve: ['operator', 'attempt'],
};

/** What the API tells a new action. It serves until the preview brings the worker's own settings. */
export type StartSettings = Pick<ActionSettings, 'timeoutS' | 'reconciles' | 'authorizes'> & {
  policyPromised: boolean;
};

/**
 * A 0.1.0 worker knows no policies, and would execute on the customer's word alone. So a proposal with a policy carries
 * a `timeoutS` that cannot be converted to a number. That worker's first workflow task then fails before it has done
 * anything, and Temporal offers the task again until a newer worker takes it.
 */
const NOT_FOR_0_1_0 = { toString: 'This action has an approval policy, and needs a worker of 0.2.0 or later' };

export function writeStartSettings({ policyPromised, ...settings }: StartSettings): Json {
  return policyPromised ? { timeoutS: NOT_FOR_0_1_0, withPolicy: settings } : settings;
}

export function readStartSettings(stored: Json | undefined): Partial<StartSettings> {
  const { withPolicy, ...settings } = (stored ?? {}) as Partial<StartSettings> & { withPolicy?: StartSettings };
  return withPolicy ? { ...withPolicy, policyPromised: true } : settings;
}
