import { activityInfo, ApplicationFailure, log } from '@temporalio/activity';
import { statusOf, type ParleyClient } from '../../client';
import { hash } from '../../temporal/hash';
import { hasOutcome } from '../../domain/actions/resource';
import type { Clarification } from '../../domain/clarifications/resource';
import { ParleyError } from '../../domain/shared/errors';
import { isRecord } from '../../domain/shared/json';
import { fingerprintOf, type StepActivities, type StepKind, type Steps } from '../../domain/steps';
import { callingRun, type Service, type ServiceContext } from '../worker/service';

const FLOW_OF = { ask: 'clarifications', propose: 'actions', delegate: 'subagents' } as const;

/** Turns a refusal into a failure whose type is the refusal's code. Only a 429 or a 503 is retried. */
function asFailure(error: unknown): never {
  if (!(error instanceof ParleyError)) throw error;
  const { message, code, status, errors, resource } = error;
  const nonRetryable = status !== 429 && status !== 503;
  const cause = error.cause instanceof Error ? error.cause : undefined;
  throw ApplicationFailure.create({ message, type: code, nonRetryable, details: [{ errors, resource }], cause });
}

/** Few enough that a misspelt name still fails its step within seconds. */
const UNKNOWN_NAME_ATTEMPTS = 8;

/** An action, agent or group that this worker lacks may be known to a newer worker on the same task queue. */
function retryIfNameUnknown(error: unknown): never {
  const namesUnknown =
    error instanceof ParleyError && error.errors?.some(({ message }) => /\bconfigured\b/.test(message));
  if (!namesUnknown || activityInfo().attempt >= UNKNOWN_NAME_ATTEMPTS) throw error;
  log.warn('This worker lacks what a step names, so it leaves the task to another', { cause: error.message });
  throw ApplicationFailure.create({ message: error.message, type: error.code, nextRetryDelay: '250ms' });
}

/** Only one waiter may take a response. It is named after the calling workflow, so a retry or a Reset is the same one. */
async function confirmDelivery(parley: ParleyClient, id: string): Promise<Clarification> {
  const waiter = `step_${hash(callingRun().workflowId)}`;
  const reported = await parley.clarifications.delivery(id, { state: 'confirmed', waiter });
  if (statusOf(reported) === 200) return reported;
  throw new ParleyError({ code: 'unavailable', message: 'No worker has judged the delivery of this response yet.' });
}

async function finish(parley: ParleyClient, kind: StepKind, id: string): Promise<Steps[StepKind]['resource'] | null> {
  switch (kind) {
    case 'ask': {
      const clarification = await parley.clarifications.get(id);
      if (clarification.status === 'pending') return null;
      return clarification.delivery === null ? clarification : confirmDelivery(parley, id);
    }
    case 'propose': {
      const action = await parley.actions.get(id);
      return hasOutcome(action) ? action : null;
    }
    case 'delegate': {
      const run = await parley.subagents.get(id);
      return run.status === 'running' ? null : run;
    }
  }
}

/** The caller's own key may be any JSON, such as a row's numeric id. Two different ones must never be read as one. */
function idempotencyKeyOf(kind: StepKind, body: unknown, key: unknown): string {
  if ((typeof key === 'string' && key !== '') || Number.isSafeInteger(key)) return String(key);
  if (isRecord(key) && typeof key.run === 'string' && typeof key.nth === 'number')
    return `step_${hash(key.run, fingerprintOf(kind, body), key.nth)}`;
  throw ApplicationFailure.nonRetryable('idempotencyKey must be a string that is not empty.', 'invalid_request');
}

/** Serves `temporal-parley/steps` through the client, so that a step is checked and deduped as a REST call is. */
export function stepService({ parley }: ServiceContext): Service {
  const activities: StepActivities = {
    async parleyBeginStep(kind, body, key) {
      const idempotencyKey = idempotencyKeyOf(kind, body, key);
      const flow = parley()[FLOW_OF[kind]];
      // The client checks the body, whatever it is.
      const created = await flow
        .create(body as never, { idempotencyKey })
        .catch(retryIfNameUnknown)
        .catch(asFailure);
      return { id: created.id, workflowId: created.workflow_id };
    },
    parleyFinishStep: (kind, id) => finish(parley(), kind, id).catch(asFailure),
  };
  return { activities };
}
