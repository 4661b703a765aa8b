import { ActivityFailure, proxyActivities, TimeoutFailure, workflowInfo } from '@temporalio/workflow';
import type { CardActivities } from '../activities/connectors/cards';
import { decide } from '../domain/cards/decide';
import { cardsFlow } from '../domain/cards/flow';
import type { CardCall, CardOutcome, Cards, CardsReport, CardsTask } from '../domain/cards/state';
import type { StartOptions } from '../domain/shared/record';
import { channelQueue } from '../domain/streams/settings';
import { once } from './shell/once';
import { hasPatch } from './shell/patches';
import { runFlow } from './shell/run-flow';

const SUMMARIES = { show: 'Send a card', update: 'Update a card', tell: 'Send the outcome' };
/** After this long with no worker for the channel, the card shows as failed until one comes. */
const PICKUP_S = 30;
/** Added to the connector's own timeout, for reading the resource, waiting for the chat's rate and reporting. */
const SLACK_S = 10;

/** A worker leaves a heartbeat before it sends a card. So one that timed out without a heartbeat has sent nothing. */
function retryIfNothingSent(error: unknown): CardOutcome {
  const cause = error instanceof ActivityFailure && error.cause;
  if (cause instanceof TimeoutFailure && cause.timeoutType === 'START_TO_CLOSE' && !cause.lastHeartbeatDetails) {
    return { kind: 'retryable_failed', reason: 'Its worker went silent before sending it.' };
  }
  throw error;
}

async function callConnector(key: string, call: CardCall, knownRunIds: string[]): Promise<CardOutcome> {
  const options = {
    activityId: key,
    summary: SUMMARIES[call.kind],
    taskQueue: channelQueue(workflowInfo().taskQueue, call.channel),
    scheduleToStartTimeout: PICKUP_S * 1000,
    startToCloseTimeout: Math.ceil((call.timeoutS + SLACK_S) * 1000),
  };
  const attempt = await once(options, (activities: CardActivities) =>
    activities.parleyCard(call, knownRunIds).catch(retryIfNothingSent),
  );
  if (attempt.kind === 'returned') return attempt.value;
  if (attempt.kind === 'unreached') return { kind: 'retryable_failed', reason: 'No worker serves the channel.' };
  return { kind: 'unknown_outcome', reason: 'Its worker went silent while it was being sent.' };
}

async function perform(task: CardsTask): Promise<CardsReport> {
  const knownRunIds = [
    workflowInfo().originalExecutionRunId,
    ...(task.checkedRunId === null ? [] : [task.checkedRunId]),
  ];
  if (task.kind === 'card') {
    return { kind: 'card', number: task.call.number, outcome: await callConnector(task.key, task.call, knownRunIds) };
  }
  const activities = proxyActivities<CardActivities>({
    summary: 'Read the resource',
    startToCloseTimeout: '20s',
    retry: { maximumInterval: '30s' },
  });
  return { kind: 'read', ...(await activities.parleyReadForCards(task.resourceId, knownRunIds, task.lookup ?? null)) };
}

/** Sends the cards of one question or action, and keeps them true until it ends. */
export function parleyCards(body: { resource_id: string; session_id: string }, options?: StartOptions): Promise<Cards> {
  const isPatched = (): boolean => hasPatch('cards', '0.3');
  const flow: typeof cardsFlow = { ...cardsFlow, decide: (state, input, now) => decide(state, input, now, isPatched) };
  return runFlow(flow, body, options, { perform });
}
