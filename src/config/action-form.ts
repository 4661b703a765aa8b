import type { ActionDefinition, FunctionAction, UrlAction } from './actions';

type Runner = { runs: 'function'; action: FunctionAction } | { runs: 'url'; action: UrlAction };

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
