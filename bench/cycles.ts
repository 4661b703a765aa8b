import { randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { type Client, WithStartWorkflowOperation, type WorkflowHandle } from '@temporalio/client';
import { expectStatus } from './measure';
import type { Reply, Rest } from './rest';

/* The units of work that the scenarios repeat. */

export const ANSWER = { answers: [{ question_id: 'q1', selected_options: ['Small'] }] };

/** A round ends with a wait for the journal. In a shorter one, that fixed delay would pass for a loss of throughput. */
export const WAIT_ROUND = { cycles: 192, warmUps: 3 };

const JOURNAL_POLL_MS = 50;

/** Gives the new clarification's path. */
export async function ask(api: Rest): Promise<string> {
  const questions = [{ prompt: 'Which size?', options: ['Small', 'Large'] }];
  return `/v1/clarifications/${(await api.post('/v1/clarifications', { session_id: randomUUID(), questions })).id}`;
}

export function startBareWait(temporal: Client): Promise<WorkflowHandle> {
  return temporal.workflow.start('bareWait', { workflowId: randomUUID(), taskQueue: 'bare' });
}

export async function waitCycle(api: Rest): Promise<void> {
  const path = await ask(api);
  const [outcome] = await Promise.all([api.get(`${path}?wait=60`), api.post(`${path}/answer`, ANSWER)]);
  expectStatus(outcome, 'answered');
}

export async function bareWaitCycle(temporal: Client): Promise<void> {
  const handle = await startBareWait(temporal);
  await Promise.all([handle.result(), handle.signal('answer', 'Small')]);
}

export async function actionCycle(api: Rest, code = 'refund'): Promise<void> {
  const order = randomUUID();
  const proposed = await api.post('/v1/actions', {
    session_id: order,
    code,
    arguments: { order },
    customer: { id: 'c' },
  });
  const path = `/v1/actions/${proposed.id}`;
  if (proposed.status === 'preparing') await api.get(`${path}?wait=60&until=prepared`);
  const confirmed = await api.post(`${path}/confirm?wait=60`, { by: 'c' });
  expectStatus(confirmed.status === 'succeeded' ? confirmed : await api.get(`${path}?wait=60`), 'succeeded');
}

export async function bareActionCycle(temporal: Client): Promise<void> {
  const options = { workflowId: randomUUID(), taskQueue: 'bare', workflowIdConflictPolicy: 'FAIL' } as const;
  const startWorkflowOperation = new WithStartWorkflowOperation('bareAction', options);
  await temporal.workflow.executeUpdateWithStart('prompt', { startWorkflowOperation });
  const handle = await startWorkflowOperation.workflowHandle();
  await Promise.all([handle.result(), handle.signal('confirm')]);
}

/** Posts to a room, and waits until the discussion has ended. */
export async function postAndSettle(api: Rest, room: Reply, text: string): Promise<void> {
  // A post that gets 202 has no `seq` yet.
  let after = (await api.get<{ last_seq: number }>(`/v1/rooms/${room.id}`)).last_seq;
  await api.post(`/v1/rooms/${room.id}/messages`, { text, by: 'kim' });
  for (;;) {
    const { items } = await api.get(`/v1/rooms/${room.id}/events?after=${after}&wait=60`);
    if (items.some(({ kind }) => kind === 'room.activity')) return;
    after = items.at(-1)?.seq ?? after;
  }
}

export function createRoom(api: Rest): Promise<Reply> {
  return api.post('/v1/rooms', {
    name: 'Bench',
    members: ['ada', 'linus'].map((handle) => ({ handle, agent: 'echo' })),
  });
}

export async function postAndHear(api: Rest, room: Reply): Promise<void> {
  let after = (await api.post(`/v1/rooms/${room.id}/messages`, { text: '@ada hello', by: 'kim' })).seq;
  for (;;) {
    const { items } = await api.get(`/v1/rooms/${room.id}/events?after=${after}&wait=60`);
    if (items.some(({ kind }) => kind === 'message.member')) return;
    after = items.at(-1)?.seq ?? after;
  }
}

/** Waits until the journal lists `count` resources at `list`. */
export async function journalHas(api: Rest, list: string, count: number): Promise<void> {
  for (;;) {
    const { total } = await api.get<{ total?: number }>(`${list}&limit=1`);
    if (total === undefined) throw new Error('The journal is off, so this would not be a fair figure.');
    if (total >= count) return;
    await pause(JOURNAL_POLL_MS);
  }
}
