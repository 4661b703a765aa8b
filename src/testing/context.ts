import { randomUUID } from 'node:crypto';
import type { ActionContext } from '../config/actions';

const DEFAULT_TIMEOUT_MS = 30_000;

/** A whole `ctx` to call a hook with: the first attempt of a new action, which its customer has confirmed. */
export function actionContext(overrides: Partial<ActionContext> = {}): ActionContext {
  const id = randomUUID().replaceAll('-', '');
  const { customer = { id: 'cus_1' }, confirmedBy = customer.id } = overrides;
  const vote = { by: confirmedBy ?? '', at: new Date().toISOString(), stage: 0, revision: 1 };
  const defaults = {
    actionId: `act_${id}`,
    idempotencyKey: `key_${id}`,
    sessionId: 'test-session',
    customer,
    metadata: null,
    binding: null,
    confirmedBy,
    confirmation: null,
    approvals: confirmedBy === null ? [] : [vote],
    attempt: 1,
    deadline: new Date(Date.now() + DEFAULT_TIMEOUT_MS),
    signal: new AbortController().signal,
  };
  const given = Object.entries(overrides).filter(([, value]) => value !== undefined);
  return { ...defaults, ...Object.fromEntries(given) };
}
