import { after, timestamp } from '../shared/time';
import { CUSTOMER, distinct, entitlementAmong, userName, type Entitlement } from './names';
import { namesIn, type RemainingStages, type StageRule } from './policy';

/* How far an action has come through its policy. One stage is open at a time, and only that one takes votes. */

/** One person's confirmation in a stage. */
export interface Vote {
  by: string;
  at: string;
  /** Who entered the vote for them. */
  operator?: string;
  /** True if the operator had signed in. The vote is then theirs too, and they have no other. */
  signed_in?: boolean;
}

/** One stage of an action's policy, with its votes so far. */
export interface ApprovalStage {
  /** `customer`, `user:ID` and `group:NAME` names. */
  by: string[];
  /** How many different people must confirm. */
  count: number;
  votes: Vote[];
  /** Null until the stages before it are met. */
  opened_at: string | null;
  /** Who may decide too, from `escalates_at` on. */
  escalates_to: string[];
  escalates_at: string | null;
  escalated: boolean;
  /** How many reminders have been sent. */
  reminders: number;
}

/** How far an action has come through its policy. */
export interface Approval {
  /** 1, and one more for each amendment. */
  revision: number;
  /** The open stage, counted from 0. It stays on the last stage once that is met. */
  stage: number;
  /** Empty if the policy approved the action by itself. */
  stages: ApprovalStage[];
  /** Every `user:` and `group:` name that a stage has been open to. They can read the action from any session. */
  addressed_to: string[];
  amendable: boolean;
}

export function unopenedStages(policy: readonly StageRule[]): ApprovalStage[] {
  return policy.map(({ by, count, escalate }) => ({
    by,
    count,
    votes: [],
    opened_at: null,
    escalates_to: escalate?.to ?? [],
    escalates_at: null,
    escalated: false,
    reminders: 0,
  }));
}

export function openStageOf(approval: Approval): ApprovalStage | undefined {
  return approval.stages[approval.stage];
}

export function changeOpenStage(approval: Approval, changes: Partial<ApprovalStage>): Approval {
  const stages = approval.stages.map((stage, index) => (index === approval.stage ? { ...stage, ...changes } : stage));
  return { ...approval, stages };
}

function acceptedNames(approval: Approval): string[] {
  const stage = openStageOf(approval);
  if (!stage) return [];
  return stage.escalated ? [...stage.by, ...stage.escalates_to] : stage.by;
}

/** The `user:` and `group:` names that the open stage takes votes from. */
export function awaitedNames(approval: Approval, customerId: string): string[] {
  return distinct(acceptedNames(approval).map((name) => (name === CUSTOMER ? userName(customerId) : name)));
}

function addressed(approval: Approval, customerId: string): Approval {
  return { ...approval, addressed_to: distinct([...approval.addressed_to, ...awaitedNames(approval, customerId)]) };
}

export function openStage(
  approval: Approval,
  stage: number,
  rule: StageRule,
  customerId: string,
  at: number,
): Approval {
  const escalates_at = rule.escalate ? timestamp(after(at, rule.escalate.afterS)) : null;
  return addressed(changeOpenStage({ ...approval, stage }, { opened_at: timestamp(at), escalates_at }), customerId);
}

export function escalate(approval: Approval, customerId: string): Approval {
  return addressed(changeOpenStage(approval, { escalated: true }), customerId);
}

export function votersIn(stages: readonly ApprovalStage[]): string[] {
  return stages.flatMap(({ votes }) => votes.map(({ by }) => by));
}

/** The signed-in operators who have spent their vote under somebody else's name. */
function proxiesIn(stages: readonly ApprovalStage[]): string[] {
  const votes = stages.flatMap((stage) => stage.votes);
  return votes.flatMap(({ by, operator, signed_in }) => (signed_in && operator && operator !== by ? [operator] : []));
}

/** Whether a vote would be one human's second: they cast or entered another, and had signed in for either. */
export function isSecondVote({ stages }: Approval, vote: Omit<Vote, 'at'>): boolean {
  const humansBehind = ({ by, operator, signed_in }: Omit<Vote, 'at'>): string[] =>
    signed_in && operator ? [by, operator] : [by];
  const others = stages.flatMap(({ votes }) => votes).filter(({ by }) => by !== vote.by);
  return others.flatMap(humansBehind).some((human) => humansBehind(vote).includes(human));
}

/** Those who cannot act in the open stage, whatever their groups: who has spent their vote, and a customer it does not name. */
export function barredSubjects(approval: Approval, customerId: string): string[] {
  const spent = [...votersIn(approval.stages.slice(0, approval.stage)), ...proxiesIn(approval.stages)];
  return distinct(acceptedNames(approval).includes(CUSTOMER) ? spent : [...spent, customerId]);
}

/** Whether `subject` may confirm, decline or amend in the open stage. */
export function entitlementIn(approval: Approval, customerId: string, subject: string): Entitlement {
  if (barredSubjects(approval, customerId).includes(subject)) return { kind: 'denied' };
  return entitlementAmong(awaitedNames(approval, customerId), subject);
}

/** The stages that are left, if `subject` has yet to vote and a later stage may name them. */
export function stagesThatMayNeed(
  approval: Approval,
  policy: readonly StageRule[],
  customerId: string,
  subject: string,
): RemainingStages | undefined {
  const [open, ...later] = policy.slice(approval.stage);
  const haveVoted = votersIn(approval.stages);
  const names = later.flatMap(namesIn);
  const mayBeNamed =
    subject === customerId ? names.includes(CUSTOMER) : entitlementAmong(names, subject).kind !== 'denied';
  if (!open || !mayBeNamed || haveVoted.includes(subject)) return undefined;
  const count = open.count - (openStageOf(approval)?.votes.length ?? 0);
  return { stages: [{ ...open, count }, ...later], haveVoted };
}
