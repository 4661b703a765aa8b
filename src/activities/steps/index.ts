import { activityInfo, ApplicationFailure, getClient, log } from '@temporalio/activity';
import { ParleyClient, statusOf } from '../../client';
import { hash } from '../../client/shared/hash';
import { hasOutcome } from '../../domain/actions/resource';
import type { Clarification } from '../../domain/clarifications/resource';
import { ParleyError } from '../../domain/shared/errors';
import { subjectOf, type StepActivities, type StepKind, type Steps } from '../../domain/steps';
import type { Service, ServiceContext } from '../shared/service';

const FLOW_OF = { ask: 'clarifications', propose: 'actions', delegate: 'subagents' } as const;

/** A refusal fails the step, under its code. What only asks for patience is left to the activity's retries. */
function asFailure(error: unknown): never {
  if (!(error instanceof ParleyError)) throw error;
  const { message, code, status, errors, resource } = error;
  const nonRetryable = status !== 429 && status !== 503;
  const cause = error.cause instanceof Error ? error.cause : undefined;
  throw ApplicationFailure.create({ message, type: code, nonRetryable, details: [{ errors, resource }], cause });
}

/** Few enough that a misspelt name still fails its step within seconds. */
const TRIES_FOR_A_NAME = 8;

/** An action, agent or group that this worker lacks may be known to a newer worker on the same task queue. */
function handBackUnknownName(error: unknown): never {
  const namesUnknown =
    error instanceof ParleyError && error.errors?.some(({ message }) => /\bconfigured\b/.test(message));
  if (!namesUnknown || activityInfo().attempt >= TRIES_FOR_A_NAME) throw error;
  log.warn('This worker lacks what a step names, so it leaves the task to another', { cause: error.message });
  throw ApplicationFailure.create({ message: error.message, type: error.code, nextRetryDelay: '250ms' });
}

/** The waiter is the calling workflow, so that a retry or a Reset is not taken for a rival. */
async function claim(parley: ParleyClient, id: string): Promise<Clarification> {
  const waiter = `step_${hash(activityInfo().workflowExecution?.workflowId)}`;
  const claimed = await parley.clarifications.delivery(id, { state: 'confirmed', waiter });
  if (statusOf(claimed) === 200) return claimed;
  throw new ParleyError({ code: 'unavailable', message: 'No worker has judged the claim on this response yet.' });
}

async function finish(parley: ParleyClient, kind: StepKind, id: string): Promise<Steps[StepKind]['resource'] | null> {
  switch (kind) {
    case 'ask': {
      const clarification = await parley.clarifications.get(id);
      if (clarification.status === 'pending') return null;
      return clarification.delivery === null ? clarification : claim(parley, id);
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

/** Serves `temporal-parley/steps` through the client, so that a step is checked and deduped as a REST call is. */
export function stepService({ config, taskQueue }: ServiceContext): Service {
  let client: ParleyClient | undefined;
  // The worker's client already has the whole data converter, with whatever other plugins added.
  const parley = (): ParleyClient =>
    (client ??= new ParleyClient({
      ...config,
      taskQueue,
      dataConverter: undefined,
      client: getClient(),
      emitsEvents: false,
    }));

  const activities: StepActivities = {
    async parleyBeginStep(kind, body, key) {
      const idempotencyKey = typeof key === 'string' ? key : `step_${hash(key.run, subjectOf(kind, body), key.nth)}`;
      const flow = parley()[FLOW_OF[kind]];
      // The client checks the body, whatever it is.
      const created = await flow
        .create(body as never, { idempotencyKey })
        .catch(handBackUnknownName)
        .catch(asFailure);
      return { id: created.id, workflowId: created.workflow_id };
    },
    parleyFinishStep: (kind, id) => finish(parley(), kind, id).catch(asFailure),
  };
  return { activities, stop: async () => client?.close() };
}
