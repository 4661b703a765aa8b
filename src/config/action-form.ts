import type { Customer } from '../domain/actions/resource';
import { DEFAULT_SETTINGS } from '../domain/actions/state';
import type { ActionSettings, PromisedPolicy } from '../domain/actions/work';
import { readPolicy } from '../domain/approvals/policy';
import type { ActionDefinition, FunctionAction, UrlAction, WorkflowAction } from './actions';
import type { ParleyConfig } from './settings';

type Runner = { runs: 'function'; action: FunctionAction | WorkflowAction } | { runs: 'url'; action: UrlAction };

/** An action in one form, however it was defined: where it runs, and which of the optional hooks it has. */
export type ActionForm = Runner & {
  /** `approval` is also true for a fixed list of stages. */
  has: Record<NonNullable<UrlAction['hooks']>[number], boolean>;
};

export function formOf(action: ActionDefinition): ActionForm {
  if ('url' in action) {
    const { hooks = [] } = action;
    const has = {
      bind: hooks.includes('bind'),
      authorize: hooks.includes('authorize'),
      reconcile: hooks.includes('reconcile'),
      amend: hooks.includes('amend'),
      approval: hooks.includes('approval') || action.approval !== undefined,
    };
    return { runs: 'url', action, has };
  }
  const has = {
    bind: action.bindConfirmation !== undefined,
    authorize: action.authorizeConfirmation !== undefined,
    reconcile: action.reconcile !== undefined,
    amend: action.reviewAmendment !== undefined,
    approval: action.approval !== undefined,
  };
  return { runs: 'function', action, has };
}

export function findAction({ actions = [] }: ParleyConfig, code: string): ActionDefinition | undefined {
  return actions.find((action) => action.code === code);
}

export function isOffered({ customerTypes }: ActionDefinition, customerType: Customer['type']): boolean {
  return !customerTypes || customerTypes.some((type) => type === customerType);
}

export function settingsOf(config: ParleyConfig, action: ActionDefinition | undefined): ActionSettings {
  if (!action) return { ...DEFAULT_SETTINGS, confirmWords: config.confirmWords, declineWords: config.declineWords };
  const { has } = formOf(action);
  return {
    confirmTtlS: action.confirmTtlS ?? DEFAULT_SETTINGS.confirmTtlS,
    timeoutS: action.timeoutS ?? DEFAULT_SETTINGS.timeoutS,
    maxAttempts: action.maxAttempts ?? DEFAULT_SETTINGS.maxAttempts,
    settleS: action.settleS ?? DEFAULT_SETTINGS.settleS,
    reconcileForS: action.reconcileForS ?? DEFAULT_SETTINGS.reconcileForS,
    authorizes: has.authorize,
    reconciles: has.reconcile,
    ...('workflow' in action && action.workflow && { workflow: { ...action.workflow } }),
    confirmWords: action.confirmWords ?? config.confirmWords,
    declineWords: action.declineWords ?? config.declineWords,
  };
}

/** What can be said of an action's policy before any hook has run. Undefined if it has none. */
export function promisedPolicyOf(action: ActionDefinition): PromisedPolicy | undefined {
  const { approval, confirmTtlS = DEFAULT_SETTINGS.confirmTtlS } = action;
  const { has } = formOf(action);
  const fixed = readPolicy(approval, confirmTtlS);
  if (fixed.ok) return { kind: 'fixed', stages: fixed.value };
  if (has.approval) return { kind: 'hook' };
  return has.amend ? { kind: 'implied' } : undefined;
}
