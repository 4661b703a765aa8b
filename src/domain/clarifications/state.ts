import type { ReleaseClaim, ClaimReleased } from '../shared/claims';
import type { clarificationCommands } from './bodies';
import type { Clarification } from './resource';

export interface ClarificationState {
  resource: Clarification;
  createdAt: number;
  expiresAt: number;
  /** How many reminders have come due. */
  reminded: number;
  /** When the present stage of delivery runs out. */
  deliverBy?: number;
  /** Who claimed the response. */
  waiter?: string;
  /** The claim workflow that it still holds. */
  claim?: string;
}

export interface ClarificationTypes {
  state: ClarificationState;
  resource: Clarification;
  commands: typeof clarificationCommands;
  task: ReleaseClaim;
  report: ClaimReleased;
}

export function update(state: ClarificationState, changes: Partial<Clarification>): ClarificationState {
  return { ...state, resource: { ...state.resource, ...changes } };
}
