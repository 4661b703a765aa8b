import { integer, list, object, optional, parse, seconds, stringOr, type Checked, type Infer } from '../shared/shape';
import type { Issue } from '../shared/errors';
import { DAY_S } from '../shared/time';
import { approverName, CUSTOMER, distinct, groupsIn, MAX_NAMES, usersIn } from './names';

/* A policy is the list of stages that an action must pass, in order. */

/** One stage of a policy, with its defaults filled in. */
export interface StageRule {
  by: string[];
  count: number;
  timeoutS: number;
  remindAfterS: number[];
  escalate?: { afterS: number; to: string[] };
}

const STAFF_TIMEOUT_S = 3 * DAY_S;
const MAX_STAGES = 10;
const MAX_COUNT = 20;
const MAX_REMINDERS = 10;

const duration = seconds(3650 * DAY_S);
const names = stringOr(approverName, list(approverName, { min: 1, max: MAX_NAMES }));
const stages = list(
  object({
    by: names,
    count: optional(integer(1, MAX_COUNT)),
    timeoutS: optional(duration),
    remindAfterS: optional(list(duration, { max: MAX_REMINDERS })),
    escalate: optional(object({ afterS: duration, to: names })),
  }),
  { max: MAX_STAGES },
);

/** The same stages as a request's body has them. */
export const wireStages = list(
  object({
    by: names,
    count: optional(integer(1, MAX_COUNT)),
    timeout_s: optional(duration),
    remind_after_s: optional(list(duration, { max: MAX_REMINDERS })),
    escalate: optional(object({ after_s: duration, to: names })),
  }),
  { max: MAX_STAGES },
);
export type WireStages = Infer<typeof wireStages>;

export function fromWireStages(given: WireStages): Infer<typeof stages> {
  return given.map(({ timeout_s, remind_after_s, escalate, ...stage }) => ({
    ...stage,
    timeoutS: timeout_s,
    remindAfterS: remind_after_s,
    escalate: escalate && { afterS: escalate.after_s, to: escalate.to },
  }));
}

/** Throws unless `given` is a list of stages, as a configuration has them. */
export function toWireStages(given: unknown): WireStages {
  const { approval } = parse(object({ approval: stages }), { approval: given });
  return approval.map(({ timeoutS, remindAfterS, escalate, ...stage }) => ({
    ...stage,
    timeout_s: timeoutS,
    remind_after_s: remindAfterS,
    escalate: escalate && { after_s: escalate.afterS, to: escalate.to },
  }));
}

/** Checks what a host gave as its policy. Only a list is one: no value must never read as "no approval needed". */
export function readPolicy(given: unknown, confirmTtlS: number): Checked<StageRule[]> {
  const issues: Issue[] = [];
  const read = stages.read(given, 'approval', issues);
  if (issues.length > 0) return { ok: false, issues };
  const value = read.map(({ by, count = 1, timeoutS, remindAfterS = [], escalate }): StageRule => {
    const approvers = distinct([by].flat());
    return {
      by: approvers,
      count,
      timeoutS: timeoutS ?? (approvers.includes(CUSTOMER) ? confirmTtlS : STAFF_TIMEOUT_S),
      remindAfterS: [...new Set(remindAfterS)].sort((a, b) => a - b),
      ...(escalate && { escalate: { afterS: escalate.afterS, to: distinct([escalate.to].flat()) } }),
    };
  });
  return { ok: true, value };
}

/** Every name that a stage is or will be open to. */
export function namesIn({ by, escalate, timeoutS }: StageRule): string[] {
  return escalate && escalate.afterS < timeoutS ? [...by, ...escalate.to] : by;
}

/**
 * The first stage that too few people could meet, or -1. A person counts once in an action, so each vote needs a person
 * of its own. This is a bipartite matching of votes to people, found by augmenting paths.
 */
export function firstUnmeetableStage(
  policy: readonly StageRule[],
  customerId: string,
  membersOf: (group: string) => readonly string[],
  haveVoted: readonly string[] = [],
): number {
  const candidates = policy.map(namesIn).map((stageNames) => {
    const staff = [...usersIn(stageNames), ...groupsIn(stageNames).flatMap(membersOf)];
    const people = [...(stageNames.includes(CUSTOMER) ? [customerId] : []), ...staff.filter((id) => id !== customerId)];
    return people.filter((id) => !haveVoted.includes(id));
  });
  const stageOf = new Map<string, number>();

  function findVoter(stage: number, tried: Set<string>): boolean {
    const people = candidates[stage] ?? [];
    const canMove = (person: string): boolean =>
      !tried.has(person) && stageOf.get(person) !== stage && findVoter(stageOf.get(person) ?? -1, tried.add(person));
    const voter = people.find((person) => !stageOf.has(person)) ?? people.find(canMove);
    if (voter !== undefined) stageOf.set(voter, stage);
    return voter !== undefined;
  }

  return policy.findIndex(({ count }, stage) => {
    for (let votes = 0; votes < count; votes++) if (!findVoter(stage, new Set())) return true;
    return false;
  });
}

/** What is left of a policy: the open stage with the votes that it still needs, and then the later stages. */
export interface RemainingStages {
  stages: StageRule[];
  haveVoted: string[];
}

/** True if the stages can be met, but not once `voter` has spent their one vote on the open stage. */
export function isNeededLater(
  { stages, haveVoted }: RemainingStages,
  voter: string,
  customerId: string,
  membersOf: (group: string) => readonly string[],
): boolean {
  const afterVote = stages.map((stage, index) => (index === 0 ? { ...stage, count: stage.count - 1 } : stage));
  return (
    firstUnmeetableStage(afterVote, customerId, membersOf, [...haveVoted, voter]) >= 0 &&
    firstUnmeetableStage(stages, customerId, membersOf, haveVoted) < 0
  );
}

/** True if any votes that meet `met` would also meet `asked`. */
function satisfies(met: StageRule, asked: StageRule): boolean {
  const escalatesInTime = asked.escalate && met.escalate && asked.escalate.afterS <= met.escalate.afterS;
  const acceptedLater = escalatesInTime ? namesIn(asked) : asked.by;
  return (
    met.count >= asked.count &&
    met.by.every((name) => asked.by.includes(name)) &&
    namesIn(met).every((name) => acceptedLater.includes(name))
  );
}

/** True unless passing `current` also passes every stage of `next`, in order. */
export function asksForMore(current: readonly StageRule[], next: readonly StageRule[]): boolean {
  let from = 0;
  return next.some((asked) => {
    from = current.findIndex((met, index) => index >= from && satisfies(met, asked)) + 1;
    return from === 0;
  });
}
