import type { CreateAction } from '../domain/actions/bodies';
import type { Action } from '../domain/actions/resource';
import type { CreateClarification } from '../domain/clarifications/bodies';
import type { Clarification } from '../domain/clarifications/resource';
import type { CreateSubagent } from '../domain/subagents/bodies';
import type { Subagent } from '../domain/subagents/resource';
import { runStep, type StepOptions } from './run-step';

export type { Action, Clarification, CreateAction, CreateClarification, CreateSubagent, StepOptions, Subagent };

/** Asks a person, and gives the clarification once it is answered, declined, cancelled or expired. */
export function ask(body: CreateClarification, options?: StepOptions): Promise<Clarification> {
  return runStep('ask', body, options);
}

/** Proposes an action to a customer, and gives it at its outcome. Only `succeeded` says that it happened. */
export function propose(body: CreateAction, options?: StepOptions): Promise<Action> {
  return runStep('propose', body, options);
}

/** Hands a prompt to a configured agent, and gives the run once it has succeeded, failed or been cancelled. */
export function delegate(body: CreateSubagent, options?: StepOptions): Promise<Subagent> {
  return runStep('delegate', body, options);
}
