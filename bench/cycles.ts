import { randomUUID } from 'node:crypto';
import type { Client, WorkflowHandle } from '@temporalio/client';
import { expectStatus } from './measure';
import type { Rest } from './rest';

/* The units of work that the scenarios repeat. */

export const ANSWER = { answers: [{ question_id: 'q1', selected_options: ['Small'] }] };

/** Gives the new clarification's path. */
export async function ask(api: Rest): Promise<string> {
  const questions = [{ prompt: 'Which size?', options: ['Small', 'Large'] }];
  return `/v1/clarifications/${(await api.post('/v1/clarifications', { session_id: randomUUID(), questions })).id}`;
}

export function startBare(temporal: Client, workflow: 'bareWait' | 'bareAction'): Promise<WorkflowHandle> {
  return temporal.workflow.start(workflow, { workflowId: randomUUID(), taskQueue: 'bare' });
}

export async function waitCycle(api: Rest): Promise<void> {
  const path = await ask(api);
  const [outcome] = await Promise.all([api.get(`${path}?wait=60`), api.post(`${path}/answer`, ANSWER)]);
  expectStatus(outcome, 'answered');
}

export async function bareWaitCycle(temporal: Client): Promise<void> {
  const handle = await startBare(temporal, 'bareWait');
  await Promise.all([handle.result(), handle.signal('answer', 'Small')]);
}

export async function actionCycle(api: Rest): Promise<void> {
  const order = randomUUID();
  const proposed = await api.post('/v1/actions', {
    session_id: order,
    code: 'refund',
    arguments: { order },
    customer: { id: 'c' },
  });
  const path = `/v1/actions/${proposed.id}`;
  // A wait that begins just after the preview runs its whole length, so each is short.
  for (let { status } = proposed; status === 'preparing';) ({ status } = await api.get(`${path}?wait=1`));
  const confirmed = await api.post(`${path}/confirm?wait=60`, { by: 'c' });
  expectStatus(confirmed.status === 'succeeded' ? confirmed : await api.get(`${path}?wait=60`), 'succeeded');
}

export async function bareActionCycle(temporal: Client): Promise<void> {
  const handle = await startBare(temporal, 'bareAction');
  await Promise.all([handle.result(), handle.signal('confirm')]);
}
