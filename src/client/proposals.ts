import type { ParleyConfig } from '../config';
import type { ActionDefinition } from '../config/actions';
import { compileInput } from '../config/arguments';
import { MAX_ARGUMENT_BYTES, type CreateAction } from '../domain/actions/bodies';
import { isInDoubt, isUnconfirmed, type Customer } from '../domain/actions/resource';
import { DEFAULT_SETTINGS, type ActionTypes } from '../domain/actions/state';
import type { ActionSettings, Admitted } from '../domain/actions/work';
import { invalid, ParleyError } from '../domain/shared/errors';
import { classify } from '../domain/shared/failures';
import type { JsonObject } from '../domain/shared/json';
import { jsonObject, object, parse } from '../domain/shared/shape';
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

/** Runs the host's own pure code, whose throw is an internal cause unless it says otherwise. */
async function hostCheck<T>(check: () => T): Promise<Awaited<T>> {
  try {
    return await check();
  } catch (cause) {
    const message = classify(cause)?.message || "could not be checked against the action's definition";
    throw new ParleyError(invalid([{ path: 'arguments', message }]), { cause });
  }
}

const storedArguments = object({ arguments: jsonObject(MAX_ARGUMENT_BYTES) });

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

  const checked = await hostCheck(() => compileInput(action.input).check(given));
  if (!checked.ok) throw new ParleyError(invalid(checked.issues));
  const asJson: unknown = await hostCheck(() => JSON.parse(JSON.stringify(checked.value)) as unknown);
  const args: JsonObject = parse(storedArguments, { arguments: asJson }).arguments;

  const twinKey = await hostCheck(() => action.dedupeKey?.(customer, structuredClone(args)));
  const claim = await hostCheck(
    () => `claim_${resources.workflowIdFor('twins', code, twinKey ?? [customer.id, args])}`,
  );
  return { action, arguments: args, claim };
}

/** One whose workflow was terminated can no longer be retried, but may still have happened. */
export function isOpen({ resource, ending }: Reading<ActionTypes>): boolean {
  return isUnconfirmed(resource) || isInDoubt(resource) || (resource.status === 'retryable_failed' && !ending);
}
