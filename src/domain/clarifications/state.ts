import type { ReleaseClaim, ClaimReleased } from '../shared/claims';
import type { CommandOf } from '../shared/commands';
import type { clarificationCommands } from './bodies';
import type { Clarification } from './resource';

export type Response = Extract<CommandOf<typeof clarificationCommands>, { name: 'answer' | 'decline' }>;

/** Asks the host whether a person is in one of some groups. */
export interface CheckMembership {
  key: string;
  kind: 'check_membership';
  subject: string;
  groups: string[];
  receivedAt: number;
}

export interface MembershipChecked {
  kind: 'membership_checked';
  outcome: 'allowed' | 'denied' | 'failed';
}

/**
 * A clarification is `pending` until it is answered, declined, cancelled or expired. Its workflow then closes, once any
 * delivery has ended and any claim has been released.
 */
export interface ClarificationState {
  resource: Clarification;
  createdAt: number;
  expiresAt: number;
  /** How many reminders have come due. */
  reminded: number;
  /** When the present stage of delivery runs out. */
  deliverBy?: number;
  /** The waiter that took the response. */
  waiter?: string;
  /** The claim workflow that it still holds. */
  claim?: string;
  /** A response that waits for the host to say whether its author may give it. Later commands keep their place. */
  checking?: { response: Response; task: CheckMembership };
  /** How many times the host has been asked about membership. */
  checks?: number;
}

export interface ClarificationTypes {
  state: ClarificationState;
  resource: Clarification;
  commands: typeof clarificationCommands;
  task: ReleaseClaim | CheckMembership;
  report: ClaimReleased | MembershipChecked;
}

export function update(state: ClarificationState, changes: Partial<Clarification>): ClarificationState {
  return { ...state, resource: { ...state.resource, ...changes } };
}
