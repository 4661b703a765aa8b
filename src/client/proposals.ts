import { findAction, isOffered, promisedPolicyOf, settingsOf } from '../config/action-form';
import type { ActionDefinition } from '../config/actions';
import { guardedRule, guardMissedBy, mistakesIn } from '../config/approvals';
import { compileInput } from '../config/arguments';
import { limitNamesOf } from '../config/limits';
import { MAX_ARGUMENT_BYTES, type CreateAction } from '../domain/actions/bodies';
import type { Customer } from '../domain/actions/resource';
import { DEFAULT_SETTINGS, type ActionTypes } from '../domain/actions/state';
import type { Admitted, PromisedPolicy, StartSettings } from '../domain/actions/work';
import { fromWireStages, readPolicy } from '../domain/approvals/policy';
import { badRequest, forbidden, invalid, ParleyError } from '../domain/shared/errors';
import { classify } from '../domain/shared/failures';
import { canonicalJson, type JsonObject } from '../domain/shared/json';
import { jsonObject, object, parse } from '../domain/shared/shape';
import { roundedNumbersIn } from '../json';
import { callHost, DeadlineError } from '../config/deadline';
import type { Resources } from './resources/resources';

/* What a proposal must pass before it becomes an action. */

/** Runs the host's own pure code, whose throw is an internal cause unless it says otherwise. */
async function hostCheck<T>(action: ActionDefinition, name: string, check: () => T | Promise<T>): Promise<T> {
  try {
    return await callHost(action.timeoutS ?? DEFAULT_SETTINGS.timeoutS, check);
  } catch (cause) {
    if (cause instanceof DeadlineError) {
      const message = `The ${name} of "${action.code}" did not answer in time, and nothing was changed. Try again.`;
      throw new ParleyError({ code: 'unavailable', message }, { cause });
    }
    const message = classify(cause)?.message || "could not be checked against the action's definition";
    throw new ParleyError(invalid([{ path: 'arguments', message }]), { cause });
  }
}

const storedArguments = object({ arguments: jsonObject(MAX_ARGUMENT_BYTES) });

/** REST checks the text of a request. A number that came by the client, a step or a signal has been rounded already. */
export function refuseRoundedNumbers(value: JsonObject, path: string, message?: string): void {
  const issues = roundedNumbersIn(JSON.stringify(value), path).map((issue) =>
    message ? { ...issue, message } : issue,
  );
  if (issues.length > 0) throw new ParleyError(invalid(issues));
}

/** Gives the arguments as the hooks will get them, or throws a refusal. */
export async function checkArguments(action: ActionDefinition, given: JsonObject): Promise<JsonObject> {
  refuseRoundedNumbers(given, 'arguments');
  const checked = await hostCheck(action, 'input schema', () => compileInput(action.input).check(given));
  if (!checked.ok) throw new ParleyError(invalid(checked.issues));
  const asJson = await hostCheck(action, 'input schema', () => JSON.parse(JSON.stringify(checked.value)) as unknown);
  const args = parse(storedArguments, { arguments: asJson }).arguments;
  const message = "is made a number by the action's schema, and is too long for one. The schema must keep it a string";
  refuseRoundedNumbers(args, 'arguments', message);
  return args;
}

/** What the action's own `dedupeKey` gives, if it has one. */
export function twinKeyOf(action: ActionDefinition, customer: Customer, args: JsonObject): Promise<unknown> {
  return hostCheck(action, 'dedupeKey', async () => {
    const key: unknown = await action.dedupeKey?.(structuredClone(customer), structuredClone(args));
    canonicalJson(key); // Throws here if the key is not JSON.
    return key;
  });
}

type Proposal = Omit<CreateAction, 'session_id' | 'metadata'>;

/** With no `twinKey`, twins are the proposals with the same customer and arguments. */
export function claimIdOf(
  resources: Resources<ActionTypes>,
  proposal: Pick<Proposal, 'code' | 'customer' | 'arguments'>,
  twinKey: unknown,
): string {
  return `claim_${resources.workflowIdFor('twins', proposal.code, twinKey ?? [proposal.customer.id, proposal.arguments])}`;
}

export interface Admission extends Admitted {
  repeatWindowS?: number;
  known: StartSettings;
}

export const NOT_THE_CALLERS = 'is that of a configured action, which only Parley executes. Give the tool another name';

function admitForCaller(resources: Resources<ActionTypes>, proposal: Proposal): Admission {
  const { config } = resources.context;
  const { code, arguments: args, approval = [], dedupe_key, repeat_window_s } = proposal;
  const { confirmTtlS, timeoutS } = DEFAULT_SETTINGS;
  if (findAction(config, code)) throw badRequest('code', NOT_THE_CALLERS);
  refuseRoundedNumbers(args, 'arguments');
  const missed = guardMissedBy(config, code);
  if (missed !== undefined) {
    const message = `differs only in spelling from "${missed}" in \`guards\`. Spell it so, or give it a guard of its own`;
    throw badRequest('code', message);
  }
  const guarded = guardedRule(config, code, 'approval');
  const [mistake] = guarded ? [] : mistakesIn(config, fromWireStages(approval), confirmTtlS);
  if (mistake) {
    const [path = '', ...words] = mistake.replace(/\b(timeout|after|remindAfter)S\b/g, snakeCase).split(': ');
    throw badRequest(path, words.join(': '));
  }
  const fixed = readPolicy(guarded, confirmTtlS);
  const promised: PromisedPolicy | undefined = fixed.ok
    ? { kind: 'fixed', stages: fixed.value }
    : guarded && { kind: 'hook' };
  const known = { timeoutS, reconciles: false, authorizes: false, limits: limitNamesOf(config, code), promised };
  return { arguments: args, claim: claimIdOf(resources, proposal, dedupe_key), repeatWindowS: repeat_window_s, known };
}

const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** Validates the arguments, once, and names the claim that this proposal shares with its twins. */
export async function admit(resources: Resources<ActionTypes>, proposal: Proposal): Promise<Admission> {
  if (proposal.executor) return admitForCaller(resources, proposal);
  const { code, customer, arguments: given } = proposal;
  const { config } = resources.context;
  const action = findAction(config, code);
  if (!action) {
    const known = (config.actions ?? []).map((each) => each.code).join(', ') || 'none is configured';
    throw badRequest('code', `must be the code of a configured action (${known})`);
  }
  if (!isOffered(action, customer.type)) {
    throw forbidden(`"${code}" is not offered to this type of customer.`);
  }

  const args = await checkArguments(action, given);
  const claim = claimIdOf(resources, { code, customer, arguments: args }, await twinKeyOf(action, customer, args));
  const { timeoutS, reconciles, authorizes } = settingsOf(config, action);
  const known = {
    timeoutS,
    reconciles,
    authorizes,
    limits: limitNamesOf(config, code),
    promised: promisedPolicyOf(action),
  };
  return { arguments: args, claim, repeatWindowS: action.repeatWindowS, known };
}
