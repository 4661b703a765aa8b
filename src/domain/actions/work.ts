import type { ClaimReleased, ReleaseClaim } from '../shared/claims';
import type { Json, JsonObject } from '../shared/json';
import type { WordLists } from './replies';
import type { Customer } from './resource';

/* What an action asks of the outside world, and what it is told. All of it is stored in histories. */

/** The part of an action's definition that its workflow keeps. */
export interface ActionSettings extends WordLists {
  confirmTtlS: number;
  timeoutS: number;
  maxAttempts: number;
  settleS: number;
  reconcileForS: number;
  authorizes: boolean;
  reconciles: boolean;
}

/** What a hook is called with, but for its deadline and signal. */
export interface HookCall {
  code: string;
  arguments: JsonObject;
  actionId: string;
  idempotencyKey: string;
  sessionId: string;
  customer: Customer;
  metadata: JsonObject | null;
  binding: Json;
  confirmedBy: string | null;
  confirmation: JsonObject | null;
  attempt: number;
}

/** One attempt. It also holds all that a reset run needs in order to find out what the attempt did. */
export interface Execution {
  call: HookCall;
  deadline: number;
  prompt: string | null;
  settings: ActionSettings;
}

export type ActionTask =
  /** Unless `admitted`, the workflow was started by hand, and nobody has checked its arguments or taken its claim. */
  | { key: string; kind: 'prepare'; call: HookCall; timeoutS: number; admitted: boolean }
  | { key: string; kind: 'authorize' | 'reconcile'; call: HookCall; timeoutS: number }
  | { key: string; kind: 'execute'; execution: Execution }
  | ReleaseClaim;

/** `cause` is for the history alone. No rule reads it, so it cannot reach a resource. */
interface Caused {
  cause?: string;
}

/** What the worker settled for an action that was started by hand. */
export interface Admitted {
  arguments: JsonObject;
  claim: string;
}

export type Preparation = Caused & { admitted?: Admitted } & (
    | { outcome: 'ready'; prompt: string; binding: Json; settings: ActionSettings }
    | { outcome: 'refused' | 'failed'; message?: string }
  );

export type Authorization = Caused & { outcome: 'allowed' | 'denied' | 'failed'; message?: string };

export type AttemptOutcome = Caused & {
  /** `unreached` is a retryable failure in which the hook was never entered. */
  outcome: 'succeeded' | 'refused' | 'retryable_failed' | 'unreached' | 'unknown_outcome';
  message?: string;
  data?: Json;
};

export type Finding = Caused &
  (
    | { outcome: 'applied'; message?: string; data?: Json }
    | { outcome: 'not_applied'; safeToRetry: boolean }
    | { outcome: 'unknown' }
  );

/** The operator's Reset that made this run. */
export interface Reset {
  at: number;
  /** When the run's first task ended, having taken the signals that Temporal sent again. Null during that task. */
  firstTaskAt: number | null;
  /** The last attempt of the original run, which alone could execute. Null if it made none. */
  earlier: Execution | 'forgotten' | null;
}

export type ActionReport =
  | ({ kind: 'prepared' } & Preparation)
  | ({ kind: 'authorized' } & Authorization)
  | ({ kind: 'attempted'; attempt: number } & AttemptOutcome)
  | ({ kind: 'found'; key: string } & Finding)
  | ({ kind: 'reset' } & Reset)
  | ClaimReleased;
