import type { ParleyConfig } from '../config';
import type { ActionDefinition } from '../config/actions';
import { compileInput } from '../config/arguments';
import { MAX_ARGUMENT_BYTES, type CreateAction } from '../domain/actions/bodies';
import { isInDoubt, isUnconfirmed, type Customer } from '../domain/actions/resource';
import { DEFAULT_SETTINGS, type ActionTypes } from '../domain/actions/state';
import type { ActionSettings, Admitted } from '../domain/actions/work';
import { invalid, ParleyError } from '../domain/shared/errors';
import { classify } from '../domain/shared/failures';
import { canonicalJson, type JsonObject } from '../domain/shared/json';
import { jsonObject, object, parse } from '../domain/shared/shape';
import { callHost, HostTimeoutError } from './host-calls';
import type { Reading } from './shared/reading';
import type { Resources } from './shared/resources';

/* What a proposal must pass before it becomes an action. */

export function findAction({ actions = [] }: ParleyConfig, code: string): ActionDefinition | undefined {
  return actions.find((action) => action.code === code);
}

export function isOffered({ customerTypes }: ActionDefinition, customerType: Customer['type']): boolean {
  return !customerTypes || customerTypes.some((type) => type === customerType);
}

export function settingsOf(config: ParleyConfig, action: ActionDefinition): ActionSettings {
  const serves = (hook: 'authorize' | 'reconcile'): boolean => 'url' in action && (action.hooks ?? []).includes(hook);
  return {
    confirmTtlS: action.confirmTtlS ?? DEFAULT_SETTINGS.confirmTtlS,
    timeoutS: action.timeoutS ?? DEFAULT_SETTINGS.timeoutS,
    maxAttempts: action.maxAttempts ?? DEFAULT_SETTINGS.maxAttempts,
    settleS: action.settleS ?? DEFAULT_SETTINGS.settleS,
    reconcileForS: action.reconcileForS ?? DEFAULT_SETTINGS.reconcileForS,
    authorizes: 'url' in action ? serves('authorize') : action.authorizeConfirmation !== undefined,
    reconciles: 'url' in action ? serves('reconcile') : action.reconcile !== undefined,
    confirmWords: action.confirmWords ?? config.confirmWords,
    declineWords: action.declineWords ?? config.declineWords,
  };
}

/** True if the action goes through stages. One that can be amended always does. */
export function hasPolicy(action: ActionDefinition): boolean {
  if (action.approval !== undefined) return true;
  if (!('url' in action)) return action.reviewAmendment !== undefined;
  return (action.hooks ?? []).some((hook) => hook === 'approval' || hook === 'amend');
}

/** Runs the host's own pure code, whose throw is an internal cause unless it says otherwise. */
async function hostCheck<T>(action: ActionDefinition, name: string, check: () => T): Promise<Awaited<T>> {
  try {
    return await callHost(action.timeoutS ?? DEFAULT_SETTINGS.timeoutS, check);
  } catch (cause) {
    if (cause instanceof HostTimeoutError) {
      const message = `The ${name} of "${action.code}" did not answer in time, and nothing was changed. Try again.`;
      throw new ParleyError({ code: 'unavailable', message }, { cause });
    }
    const message = classify(cause)?.message || "could not be checked against the action's definition";
    throw new ParleyError(invalid([{ path: 'arguments', message }]), { cause });
  }
}

const storedArguments = object({ arguments: jsonObject(MAX_ARGUMENT_BYTES) });

/** Gives the arguments as the hooks will get them, or throws a refusal. */
export async function checkArguments(action: ActionDefinition, given: JsonObject): Promise<JsonObject> {
  const checked = await hostCheck(action, 'input schema', () => compileInput(action.input).check(given));
  if (!checked.ok) throw new ParleyError(invalid(checked.issues));
  const asJson = await hostCheck(action, 'input schema', () => JSON.parse(JSON.stringify(checked.value)) as unknown);
  return parse(storedArguments, { arguments: asJson }).arguments;
}

/** What the action's own `dedupeKey` gives, if it has one. */
export function twinKeyOf(action: ActionDefinition, customer: Customer, args: JsonObject): Promise<unknown> {
  return hostCheck(action, 'dedupeKey', async () => {
    const key: unknown = await action.dedupeKey?.(structuredClone(customer), structuredClone(args));
    canonicalJson(key); // Throws here if the key is not JSON.
    return key;
  });
}

/** Validates the arguments, once, and names the claim that this proposal shares with its twins. */
export async function admit(
  resources: Resources<ActionTypes>,
  { code, customer, arguments: given }: Pick<CreateAction, 'code' | 'customer' | 'arguments'>,
): Promise<Admitted & { action: ActionDefinition }> {
  const { config } = resources.context;
  const action = findAction(config, code);
  if (!action) {
    const known = (config.actions ?? []).map((each) => each.code).join(', ') || 'none is configured';
    throw new ParleyError(invalid([{ path: 'code', message: `must be the code of a configured action (${known})` }]));
  }
  if (!isOffered(action, customer.type)) {
    throw new ParleyError({ code: 'forbidden', message: `"${code}" is not offered to this type of customer.` });
  }

  const args = await checkArguments(action, given);
  const twinKey = (await twinKeyOf(action, customer, args)) ?? [customer.id, args];
  const claim = `claim_${resources.workflowIdFor('twins', code, twinKey)}`;
  return { action, arguments: args, claim };
}

/** One whose workflow was terminated can no longer be retried, but may still have happened. */
export function isOpen({ resource, ending }: Reading<ActionTypes>): boolean {
  return isUnconfirmed(resource) || isInDoubt(resource) || (resource.status === 'retryable_failed' && !ending);
}
