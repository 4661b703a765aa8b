import { callerFields, type CallerTerms } from '../../domain/actions/bodies';
import type { Action } from '../../domain/actions/resource';
import { promptFor } from '../../domain/actions/shown';
import { toWireStages } from '../../domain/approvals/policy';
import { canonicalJson } from '../../domain/shared/json';
import { object, parse } from '../../domain/shared/shape';
import { faultOfStages, type Arguments, type GuardRule } from './rules';
import { hashOf, toJson, withoutSecrets, type StoredArguments } from './stored';

/** What a call was made with. */
export interface Call {
  args: Arguments;
  stored: StoredArguments;
  /** What it was proposed with, if this process proposed it. */
  terms?: CallerTerms;
}

/** In an action's metadata: its stored arguments are not all that the tool needs. */
export const PARTIAL = 'partial_arguments';

/** What the rule says of this call. A hook that throws stops the call, and its error goes to the model. */
export async function termsOf(
  { code, rule }: { code: string; rule: GuardRule },
  { args, stored }: Call,
): Promise<CallerTerms> {
  const copy = (): Arguments => (toJson(args).isExact ? structuredClone(args) : args);
  const stages = typeof rule.approval === 'function' ? await rule.approval(copy()) : rule.approval;
  const fault = rule.approval && faultOfStages(stages);
  if (fault) throw new TypeError(`The rule for ${code} gave no valid stages, so the tool did not run: ${fault}.`);
  const prompt = await rule.preview?.(copy());
  const twinKey: unknown = await rule.dedupeKey?.(copy());
  return {
    approval: stages && toWireStages(stages),
    prompt: prompt === undefined ? undefined : withoutSecrets(prompt, stored.secrets),
    dedupe_key: twinKey === undefined || twinKey === null ? undefined : await hashOf(toJson(twinKey).json),
    repeat_window_s: rule.repeatWindowS,
    remember: rule.remember,
  };
}

/**
 * True if the action asked for the approvers that these terms name, showed them the words that these terms give, and
 * took no grant unless these terms do.
 */
export function wasProposedOn(terms: CallerTerms, action: Action): boolean {
  const { approval = null, prompt, remember } = parse(object(callerFields), terms);
  return (
    (remember === true || !action.proposed_remember) &&
    canonicalJson(approval) === canonicalJson(action.proposed_approval ?? null) &&
    action.prompt === promptFor(action.code, action.arguments, prompt)
  );
}
