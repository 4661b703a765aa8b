import type { RemainingStages, StageRule } from '../approvals/policy';
import type { Approval, Vote } from '../approvals/stages';
import type { ClaimReleased, ReleaseClaim } from '../shared/claims';
import type { Refusal } from '../shared/errors';
import type { Json, JsonObject } from '../shared/json';
import { KIB } from '../shared/text';
import type { WordLists } from '../replies';
import type { BeginAction, CallerTerms } from './bodies';
import type { Charged, Charging, StateCharges } from './limits';
import type { Hold } from './pauses';
import type { Action, Customer, Repeat } from './resource';

/* What an action asks of the outside world, and what it is told. All of it is stored in histories. */

/** The type of the failure by which a worker says that its configuration lacks an action. */
export const UNKNOWN_ACTION = 'unknown_action';
/** For how long its task is offered to other workers, unless `unknownNameWaitS` says otherwise. */
export const DEFAULT_HAND_BACK_S = 120;

/** A workflow of the host's that is started in place of `execute`. */
export interface ActionWorkflow {
  type: string;
  taskQueue: string;
}

/** The part of an action's definition that its workflow keeps. */
export interface ActionSettings extends WordLists {
  confirmTtlS: number;
  timeoutS: number;
  maxAttempts: number;
  settleS: number;
  reconcileForS: number;
  authorizes: boolean;
  reconciles: boolean;
  workflow?: ActionWorkflow;
}

/** A confirmation that counts towards an action. */
export interface CountedVote extends Vote {
  stage: number;
  /** The revision that its author saw. An amendment that is reviewed as `keep` leaves earlier stages' votes standing. */
  revision: number;
}

/** What a hook is called with, except for its deadline and abort signal. */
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
  /** Absent in what 0.1.0 stored. */
  approvals?: CountedVote[];
  attempt: number;
  /** Present if its caller executes it. Only the preview is told the terms. */
  caller?: CallerTerms;
}

/** A call or a batch of events that is larger than this is kept out of the history, which it would fill vote by vote. */
export const LARGE_BYTES = 16 * KIB;
/** The query by which an activity gets a call that is too large to store each time. */
export const CALL_QUERY = 'parley_call';
/** A call, or the key of the task for which the workflow holds one. */
export type PassedCall = HookCall | { held: string };

/** One attempt. It also holds all that a reset run needs in order to find out what the attempt did. */
export interface Execution {
  call: HookCall;
  deadline: number;
  prompt: string | null;
  settings: ActionSettings;
  approval?: Approval;
}

/** What the API that took a proposal knew of its policy. A worker that would ask for less must leave it to another. */
export type PromisedPolicy =
  | { kind: 'fixed'; stages: StageRule[] }
  | { kind: 'hook' }
  /** The action has no `approval`, but can be amended, and so has the customer's stage. */
  | { kind: 'implied' };

/** What a worker must find out about the person in `call.confirmedBy`. */
export interface PersonCheck {
  decision: 'confirm' | 'decline' | 'amend';
  /** The person must be in one of these, unless the list is empty. */
  groups: string[];
  /** What holds if there is no `authorizeConfirmation` to ask. */
  allowedWithoutHook: boolean;
  /** True if the action began with an `authorizeConfirmation`. */
  expectsHook: boolean;
  /** Present for a confirm by somebody whom a later stage may be unable to do without. */
  remaining?: RemainingStages;
  /** Present for a confirm that makes a grant, if the person is allowed. */
  remember?: Remembering;
}

export interface Remembering {
  /** When the confirm was received. */
  at: number;
  forS: number;
  /** True if the prompt is a caller's own words. */
  ownPrompt: boolean;
}

/** All that decides whose vote would count now. */
export interface Standing {
  customerId: string;
  authorizes: boolean;
  /** Absent for an action with no policy. */
  staged?: { approval: Approval; policy: StageRule[] };
}

export interface GrantSearch extends Pick<Remembering, 'ownPrompt'> {
  standing: Standing;
  /** What a caller that executes the action said of grants. */
  callerSays?: Pick<CallerTerms, 'remember' | 'covered_by'>;
}

/** A vote that a grant casts, whose giver has been found to be allowed. */
export interface GrantedVote {
  grant_id: string;
  by: string;
  stage: number;
  checkedAt: number;
  /** What it takes to ask again whether the grant stands. */
  given: { session_id: string; proposedAt: number; givenAt: number };
}

/** From a worker that found a pause, and did not call the host. */
export interface HeldAttempt {
  outcome: 'held';
  by: Hold;
}

export type ActionTask =
  /** Unless `admitted`, the workflow was started by hand, and nobody has checked its arguments or taken its claim. */
  | {
      key: string;
      kind: 'prepare';
      call: HookCall;
      timeoutS: number;
      admitted: boolean;
      promised?: PromisedPolicy;
      charging: Charging;
    }
  | { key: string; kind: 'authorize' | 'reconcile'; call: HookCall; timeoutS: number }
  | { key: string; kind: 'check_person'; call: HookCall; timeoutS: number; check: PersonCheck }
  | {
      key: string;
      kind: 'review';
      call: HookCall;
      timeoutS: number;
      check: PersonCheck;
      amended: JsonObject;
      promised?: PromisedPolicy;
      charging: Charging;
    }
  /** Never ends. It takes the claim again now and then, in case an operator has ended it. */
  | { key: string; kind: 'keep_claim'; claim: string; others: string[]; sessionId: string }
  | { key: string; kind: 'execute'; execution: Execution }
  | { key: string; kind: 'find_grants'; call: HookCall; timeoutS: number; search: GrantSearch }
  /** Ends once `by` no longer holds the action. With `sessionId`, it then looks for that session's cancel. */
  | { key: string; kind: 'await_resume'; code: string; by: Hold; sessionId?: string }
  /**
   * Waits for the end of an attempt's workflow. With `mayCallOffUntil`, it is not known to have started: the task then
   * reports at once, and until that time sees to it that a workflow which is missing never starts.
   */
  | { key: string; kind: 'follow'; workflowId: string; mayCallOffUntil: number | null }
  | StateCharges
  | ReleaseClaim;

/** `cause` is never for the customer. */
interface Caused {
  cause?: string;
}

/** What the worker settled for an action that was started by hand. */
export interface Admitted {
  arguments: JsonObject;
  claim: string;
}

/** What the host makes of one set of arguments. */
export interface Previewed {
  prompt: string;
  binding: Json;
  /** Absent for an action with no policy. */
  policy?: StageRule[];
  /** Absent if the worker did not look. */
  repeats?: Repeat | null;
  /** Absent for an action with no limits. */
  charged?: Charged;
}

export type Preparation = { admitted?: Admitted; charged?: Charged } & (
  | ({
      outcome: 'ready';
      settings: ActionSettings;
      amendable?: boolean;
      /** Present if the action takes grants. */
      granted?: GrantedVote[];
      /** From a quick preview, which no check of the worker precedes. */
      pause?: Hold;
    } & Previewed)
  /** `why` is the cause for the timeline. The `cause` that earlier releases stored here stays out of it. */
  | { outcome: 'refused' | 'failed'; message?: string; why?: string }
);

export type Authorization = Caused & { outcome: 'allowed' | 'denied' | 'failed'; message?: string };

export type Review =
  | ({ outcome: 'keep' | 'reconfirm'; arguments: JsonObject; claim?: string } & Previewed)
  | { outcome: 'refused'; refusal: Refusal }
  | (Authorization & { outcome: 'denied' | 'failed' });

/** What a host says along with an outcome. */
export interface Told {
  message?: string;
  data?: Json;
  ref?: string;
}

export type AttemptOutcome = Caused &
  Told & {
    /** `unreached` is a retryable failure in which the hook was never entered. */
    outcome: 'succeeded' | 'pending' | 'errored' | 'refused' | 'retryable_failed' | 'unreached' | 'unknown_outcome';
    /** From a worker that lacks the action: for how long to go on offering the attempt to other workers. */
    handBackForS?: number;
    /** For the timeline: the cause of a refusal or a retryable failure that came with no message. */
    why?: string;
  };

export type Finding = Caused &
  (
    | ({ outcome: 'applied' | 'pending' | 'refused' | 'errored' } & Told)
    | { outcome: 'not_applied'; safeToRetry: boolean }
    | { outcome: 'unknown' }
  );

/** How far a run got with an action that its caller executes. */
type Begun = Pick<Action, 'runner' | 'attempts' | 'prompt' | 'approval'>;

/** The operator's Reset that made this run. */
export interface Reset {
  at: number;
  /** When the run's first task ended, having taken the signals that Temporal sent again. Null during that task. */
  firstTaskAt: number | null;
  /** The last attempt of the original run, which alone could execute. Null if it made none. */
  earlier: Execution | Begun | 'forgotten' | null;
  /** The original run's timeline, up to the start of that attempt. */
  timeline?: Action['timeline'];
  /** What its host said of that attempt, where `reconcile` might not say it again. */
  said?: Told & { outcome: 'pending' | 'errored' };
  /** True if that attempt is a workflow that is running, or that has ended with a word of its own. */
  workflowDecides?: boolean;
}

export type ActionReport =
  | ({ kind: 'prepared' } & Preparation)
  | ({ kind: 'authorized' } & Authorization)
  | ({ kind: 'reviewed' } & Review)
  | { kind: 'worker_checked'; mayAuthorize: boolean; reset: Reset | null; pause?: Hold; endedGrants?: string[] }
  | { kind: 'grants_found'; key: string; votes: GrantedVote[] }
  | { kind: 'resumed' }
  | ({ kind: 'attempted'; attempt: number } & (AttemptOutcome | HeldAttempt))
  | ({ kind: 'found'; key: string } & Finding)
  | ({ kind: 'followed'; key: string } & Finding)
  | ({ kind: 'reset' } & Reset)
  | { kind: 'charges_stated' }
  | ClaimReleased;

/** What the API tells a new action. It serves until the preview brings the worker's own settings. */
export type StartSettings = Pick<ActionSettings, 'timeoutS' | 'reconciles' | 'authorizes'> & {
  promised?: PromisedPolicy;
  repeats?: Repeat | null;
  proposer?: BeginAction;
  /** The prompt, if the creator has found that nobody need be asked, and grants the action to its proposer. */
  grantedAs?: string;
  /** The names of its limits. */
  limits?: string[];
};
