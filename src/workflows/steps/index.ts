import type { CreateAction } from '../../domain/actions/bodies';
import type { Action } from '../../domain/actions/resource';
import type { CreateClarification } from '../../domain/clarifications/bodies';
import type { Clarification } from '../../domain/clarifications/resource';
import type { CreateSubagent } from '../../domain/subagents/bodies';
import type { Subagent } from '../../domain/subagents/resource';
import { runStep, type StepOptions } from './run-step';

export type { Action, Clarification, CreateAction, CreateClarification, CreateSubagent, StepOptions, Subagent };

/**
 * Asks a person, and gives the clarification once it is answered, declined, cancelled or expired.
 *
 * @example
 * const asked = await ask({ session_id: 'chat-7', questions: [{ prompt: 'Why are you returning it?' }] });
 * if (asked.status !== 'answered') return asked.status;
 */
export function ask(body: CreateClarification, options?: StepOptions): Promise<Clarification> {
  return runStep('ask', body, options);
}

/**
 * Proposes an action to a customer, and gives it at its outcome. Only `succeeded` says that it happened, and `submitted`
 * that it still may.
 *
 * @example
 * const refund = await propose({ session_id, code: 'refund', arguments: { order_id }, customer: { id: 'cus_1' } });
 * if (refund.status === 'succeeded') await closeTicket(order_id);
 */
export function propose(body: CreateAction, options?: StepOptions): Promise<Action> {
  return runStep('propose', body, options);
}

/**
 * Hands a prompt to a configured agent, and gives the run once it has succeeded, failed or been cancelled.
 *
 * @example
 * const { text } = await delegate({ session_id, agent: 'clerk', prompt: 'Summarise this return.' });
 */
export function delegate(body: CreateSubagent, options?: StepOptions): Promise<Subagent> {
  return runStep('delegate', body, options);
}
