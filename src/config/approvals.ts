import { z } from 'zod';
import { groupsIn } from '../domain/approvals/names';
import { firstUnmeetableStage, readPolicy, type StageRule } from '../domain/approvals/policy';
import { bestPatterns, ruleFor } from '../domain/actions/patterns';
import { DEFAULT_SETTINGS } from '../domain/actions/state';
import { lookUp } from '../domain/shared/json';
import { check, identifier } from '../domain/shared/shape';
import { fold } from '../domain/shared/text';
import {
  approvalSchema,
  rememberSchema,
  type ActionContext,
  type InterpretReply,
  type Limit,
  type MaybePromise,
  type Remember,
  type Stage,
} from './actions';
import { hookSchema, limitsSchema } from './shared';

/** The ids of a group's members, or a function that is asked for them at each vote. */
export type Group = readonly (string | number)[] | (() => MaybePromise<readonly (string | number)[]>);

/** The policy of tools that their caller executes. Each key that it has replaces what the caller sent. */
export interface Guard {
  /** The hook is declared as a method, so that it may name its own tool's arguments. */
  approval?:
    | readonly Stage[]
    | {
        hook(ctx: ActionContext & { code: string }, args: Record<string, unknown>): MaybePromise<readonly Stage[]>;
      }['hook'];
  limits?: readonly Limit[];
  remember?: Remember;
}

export interface ApprovalConfig {
  /** By an action's code, or a pattern with `*`. An exact code wins over a pattern, and a longer pattern over a shorter. */
  guards?: Readonly<Record<string, Guard>>;
  /** The groups that a stage or a question can name as `group:NAME`. */
  groups?: Readonly<Record<string, Group>>;
  /** Used by every action that has none of its own. */
  interpretReply?: InterpretReply;
}

export function isMemberList(value: unknown): value is readonly (string | number)[] {
  return Array.isArray(value) && value.every((id) => check(identifier, id).ok);
}

/** What `guards` say of a code under `key`. A guard that says nothing there leaves it to a wider one. */
export function guardedRule<Key extends keyof Guard>(
  { guards = {} }: ApprovalConfig,
  code: string,
  key: Key,
): Guard[Key] {
  const saying = Object.entries(guards).filter(([, guard]) => guard[key] !== undefined);
  return ruleFor(Object.fromEntries(saying), code)?.[key];
}

const asRead = (name: string): string => fold(name).replace(/[\p{Z}\p{Cf}\p{Default_Ignorable_Code_Point}]/gu, '');

/** The guard that `code` escapes only by its case, its spaces or characters that do not show. */
export function guardMissedBy({ guards = {} }: ApprovalConfig, code: string): string | undefined {
  const having = (key: keyof Guard): string[] => Object.keys(guards).filter((pattern) => guards[pattern]?.[key]);
  return missedAmong(having('approval'), code) ?? missedAmong(having('limits'), code);
}

function missedAmong(patterns: string[], code: string): string | undefined {
  const [own] = bestPatterns(patterns, code);
  const alike = bestPatterns(patterns.map(asRead), asRead(code));
  if (own !== undefined && alike.includes(asRead(own))) return undefined;
  return patterns.find((pattern) => alike.includes(asRead(pattern)));
}

export const approvalFields = {
  guards: z
    .record(
      z.string().min(1),
      z.strictObject({
        approval: approvalSchema.optional(),
        limits: limitsSchema.optional(),
        remember: rememberSchema.optional(),
      }),
    )
    .optional(),
  groups: z
    .record(
      z
        .string()
        .regex(/^(?!group:|\s)[^\p{Cc}]{1,200}(?<!\s)$/u, 'must be a name of 1 to 200 characters, without "group:"'),
      z
        .custom<Group>(
          (group) => typeof group === 'function' || isMemberList(group),
          "must be a list of people's ids, or a function that gives one",
        )
        .refine(
          (group) => typeof group === 'function' || !group.some((id) => /^(user|group):/.test(String(id))),
          'must list bare ids, without "user:" or "group:"',
        ),
    )
    .optional(),
  interpretReply: hookSchema().optional(),
};

/** The groups that `policy` names, also those that it only escalates to. */
export function groupsOf(policy: readonly StageRule[]): string[] {
  return [...new Set(groupsIn(policy.flatMap(({ by, escalate }) => [...by, ...(escalate?.to ?? [])])))];
}

export function unknownGroupMessage({ groups = {} }: ApprovalConfig, group: string): string {
  return `names "${group}", which is not one of the configured groups (${Object.keys(groups).join(', ') || 'there are none'})`;
}

/** Stands in for a group that is a function, whose members are unknown at start. No policy can need more members. */
const PLACEHOLDER_MEMBERS = Array.from({ length: 200 }, (_, index) => `\0${index}`);
const ANY_CUSTOMER = '\0customer';

export function* mistakesIn(config: ApprovalConfig, stages: unknown, confirmTtlS: number): Generator<string> {
  const policy = readPolicy(stages, confirmTtlS);
  if (!policy.ok) return yield* policy.issues.map(({ path, message }) => `${path}: ${message}`);

  const unknown = groupsOf(policy.value).filter((group) => !lookUp(config.groups, group));
  if (unknown.length > 0) return yield* unknown.map((group) => `approval: ${unknownGroupMessage(config, group)}`);

  for (const [index, { escalate, timeoutS, remindAfterS }] of policy.value.entries()) {
    const beforeExpiry = `must be less than the stage's timeoutS (${timeoutS}), or it never happens`;
    if (escalate && escalate.afterS >= timeoutS) yield `approval.${index}.escalate.afterS: ${beforeExpiry}`;
    if (remindAfterS.some((afterS) => afterS >= timeoutS)) yield `approval.${index}.remindAfterS: ${beforeExpiry}`;
  }
  const unmeetable = firstUnmeetableStage(policy.value, ANY_CUSTOMER, (name) => {
    const group = lookUp(config.groups, name) ?? [];
    return typeof group === 'function' ? PLACEHOLDER_MEMBERS : group.map(String);
  });
  if (unmeetable >= 0) yield `approval.${unmeetable}: too few people could meet it, as each counts once in an action`;
}

/** What is wrong with the policies that are fixed lists. A policy that is a hook is checked each time it answers. */
export function* approvalMistakes(
  config: ApprovalConfig & { actions?: readonly { code: string; approval?: unknown; confirmTtlS?: number }[] },
): Generator<string> {
  for (const [index, { approval, confirmTtlS = DEFAULT_SETTINGS.confirmTtlS }] of (config.actions ?? []).entries()) {
    if (!Array.isArray(approval)) continue;
    for (const mistake of mistakesIn(config, approval, confirmTtlS)) yield `actions.${index}.${mistake}`;
  }
  for (const [pattern, { approval }] of Object.entries(config.guards ?? {})) {
    if (config.actions?.some(({ code }) => code === pattern))
      yield `guards.${pattern}: would do nothing, since guards cover no configured action. Move its keys to the action`;
    if (!Array.isArray(approval)) continue;
    for (const mistake of mistakesIn(config, approval, DEFAULT_SETTINGS.confirmTtlS))
      yield `guards.${pattern}.${mistake}`;
  }
}
