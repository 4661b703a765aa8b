import { callerFields, MAX_COVERING, type CallerTerms } from '../../domain/actions/bodies';
import type { Action } from '../../domain/actions/resource';
import { promptFor } from '../../domain/actions/shown';
import { toWireStages } from '../../domain/approvals/policy';
import { canonicalJson } from '../../domain/shared/json';
import { object, parse } from '../../domain/shared/shape';
import type { GuardClient } from './lease';
import { faultOfStages, type Arguments, type GuardRule } from './rules';
import { hashOf, toJson, withoutSecrets, type StoredArguments } from './stored';

/** What a call was made with. */
export interface Call {
  args: Arguments;
  stored: StoredArguments;
  /** What it was proposed with, if this process proposed it. */
  terms?: CallerTerms;
}

interface Ruled {
  code: string;
  rule: GuardRule;
  checksTerms?: boolean;
}

/** After this long without word of the grants, the person is asked. */
const GRANTS_MS = 3000;

/** In an action's metadata: its stored arguments are not all that the tool needs. */
export const PARTIAL = 'partial_arguments';

/** What the rule says of this call. A hook that throws stops the call, and its error goes to the model. */
export async function termsOf({ code, rule }: Ruled, { args, stored }: Call): Promise<CallerTerms> {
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
    remember: rule.remember && true,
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

/** True if only this process can tell which grants cover a call. */
function judgesGrants({ rule, checksTerms = false }: Ruled): boolean {
  return typeof rule.remember === 'function' || (rule.remember === true && checksTerms && rule.preview !== undefined);
}

/** Both sets of arguments are as Parley stores them. A grant that was won with other words than the rule's covers nothing. */
async function covers({ code, rule, checksTerms }: Ruled, granted: Action, { stored }: Call): Promise<boolean> {
  const given = (): Arguments => structuredClone(granted.arguments);
  if (checksTerms && granted.prompt !== promptFor(code, granted.arguments, await rule.preview?.(given()))) return false;
  if (typeof rule.remember !== 'function') return true;
  const said: unknown = await rule.remember(given(), structuredClone(stored.arguments));
  return said === true;
}

/** The proposal's `covered_by`, if the rule needs one. What cannot be checked covers nothing. */
export async function coveringActions(
  parley: GuardClient,
  whose: { session_id: string; customer_id: string },
  tool: Ruled,
  call: Call,
): Promise<string[] | undefined> {
  if (!judgesGrants(tool)) return undefined;
  const query = { ...whose, code: tool.code, remembered: true, expand: true, limit: 100 };
  const page = await parley.actions.list(query, { signal: AbortSignal.timeout(GRANTS_MS) }).catch(() => undefined);
  const granted = (page?.items ?? []) as Action[];
  const covering = await Promise.all(granted.map((action) => covers(tool, action, call).catch(() => false)));
  return granted.flatMap(({ id }, index) => (covering[index] ? [id] : [])).slice(0, MAX_COVERING);
}

/** True unless a grant voted that the rule may not accept, as on a proposal that somebody else made. */
export async function wasCovered(parley: GuardClient, tool: Ruled, call: Call, action: Action): Promise<boolean> {
  const { timeline, proposed_covered_by: ids } = action;
  if (!judgesGrants(tool) || !timeline.some(({ via }) => via === 'grant')) return true;
  const isCovering = async (id: string): Promise<boolean> =>
    call.terms?.covered_by?.includes(id) === true || covers(tool, await parley.actions.get(id, {}), call);
  return ids !== undefined && (await Promise.all(ids.map(isCovering))).every(Boolean);
}
