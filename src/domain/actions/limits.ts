import type { Charge, Ending, Statement } from '../limits/ledger';
import { literal } from '../shared/markdown';
import { identifier, object, optional, type Infer } from '../shared/shape';
import { tookEffect, type Action, type Overage } from './resource';

/*
 * An action's side of its limits. The preview and each amendment's review ask the ledger for room, in the activity.
 * The workflow then states what became of that, until the ledger has heard it.
 */

export const limitsQuery = object({ customer_id: optional(identifier), session_id: optional(identifier) });
/** Whose budgets to give, besides those that everybody shares. */
export type LimitsQuery = Infer<typeof limitsQuery>;

/** How much of one budget is taken now. */
export interface LimitUsage {
  name: string;
  max: number;
  /** Open actions, and those that took effect within the window. More than `max` if people were asked. */
  used: number;
}

/** What a preview or a review is told. */
export interface Charging {
  /** Even. The statement that follows has the next number. */
  step: number;
  /** The limits that the API knew of. A worker that lacks one must leave the action to another. */
  promised?: string[];
}

/** What it answers, if the action has limits. */
export interface Charged {
  charges: Charge[];
  overages: Overage[];
  /** True if the database was away. */
  unrecorded?: boolean;
}

/** What the ledger should have for an action. */
export interface Account {
  charges: Charge[];
  step: number;
  /** False if the preview's request has said it all. */
  needsStating: boolean;
}

export interface StateCharges {
  key: string;
  kind: 'state_charges';
  statement: Statement;
}

interface Accounted {
  resource: Action;
  account?: Account;
  limits?: string[];
  authorizations: number;
}

export const OVER_LIMIT_MESSAGE = 'This would go over a limit, so it cannot be done now. Nothing was changed.';

const WITHOUT_EFFECT: Action['status'][] = ['refused', 'failed', 'declined', 'cancelled', 'expired'];

/** Undefined while the action is open, or its outcome is unknown. */
export function endingOf(action: Pick<Action, 'status'>): Ending | undefined {
  if (tookEffect(action)) return 'spent';
  return WITHOUT_EFFECT.includes(action.status) ? 'returned' : undefined;
}

export function chargingOf({ authorizations, limits }: Accounted): Charging {
  return { step: 2 * authorizations, ...(limits && { promised: limits }) };
}

export function withCharges<State extends Accounted>(state: State, charged: Charged | undefined): State {
  if (!charged) return state;
  const { charges, overages, unrecorded = false } = charged;
  const resource = { ...state.resource, limited: true, over_limit: overages.map(({ name }) => name) };
  if (overages.length > 0 || resource.overages) resource.overages = overages;
  return { ...state, resource, account: { charges, step: 1, needsStating: unrecorded } };
}

/** Whether or not the amendment was applied, its review may have raised a charge that must come down again. */
export function afterReview<State extends Accounted>(state: State): State {
  const step = chargingOf(state).step + 1;
  return state.account ? { ...state, account: { ...state.account, step, needsStating: true } } : state;
}

export function statementOf({ resource, account }: Accounted): Statement | undefined {
  const ending = endingOf(resource);
  if (!account?.charges.length || !(ending ?? account.needsStating)) return undefined;
  const { charges, step } = account;
  return {
    kind: 'statement',
    runId: resource.idempotency_key,
    workflowId: resource.workflow_id,
    step,
    charges,
    ending,
  };
}

/**
 * The usual end: charges that the ledger holds have been spent. This goes with the claim's release, and is not tried
 * again. If it is lost, they still count, and the ledger's sweep starts their window.
 */
export function spending(state: Accounted): Statement | undefined {
  return tookEffect(state.resource) && !state.account?.needsStating ? statementOf(state) : undefined;
}

export function chargeTasks(state: Accounted): StateCharges[] {
  const statement = spending(state) ? undefined : statementOf(state);
  return statement ? [{ key: `charges-${statement.step}-${statement.ending}`, kind: 'state_charges', statement }] : [];
}

export function explainOverages({ overages = [] }: Action): string[] {
  return overages.map(({ name, max, excess }) =>
    excess === null
      ? `It counts as over the limit ${literal(name)}, since the database was away.\n`
      : `It is over the limit ${literal(name)} of ${max} by ${excess}.\n`,
  );
}
