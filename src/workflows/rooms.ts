import {
  ActivityFailure,
  isCancellation,
  proxyActivities,
  proxyLocalActivities,
  workflowInfo,
  type ActivityInterfaceFor,
} from '@temporalio/workflow';
import type { RoomActivities } from '../activities/rooms';
import type { SubagentActivities } from '../activities/subagents';
import type { CreateRoom } from '../domain/rooms/bodies';
import { decide, roomFlow } from '../domain/rooms/flow';
import type { TurnResult } from '../domain/rooms/room';
import type { RoomReport, RoomTask, TurnInput } from '../domain/rooms/tasks';
import type { Room } from '../domain/rooms/view';
import type { EventBatch } from '../domain/shared/events';
import { literal } from '../domain/shared/markdown';
import type { StartOptions } from '../domain/shared/record';
import { agentActivityOptions } from '../domain/subagents/agents';
import { local } from './shell/local';
import { hasPatch } from './shell/patches';
import { runFlow } from './shell/run-flow';
import { followRequest, RETRY, retryAfterReset } from './waits';

/** False while replaying what release 0.1.0 did. */
const isPatched = (): boolean => hasPatch('room', '0.2');

function replayedRelease(): '0.1' | '0.2' | undefined {
  if (!isPatched()) return '0.1';
  return hasPatch('room', '0.3') ? undefined : '0.2';
}

const ONE_QUICK_TRY = { startToCloseTimeout: '5s', retry: { maximumAttempts: 1 } } as const;

/**
 * Calls a database activity, first as a local one, which is quick and keeps its arguments out of the history. If that
 * fails, an ordinary activity takes over, because its retries add nothing to the history however long the outage.
 */
async function inDatabase<R>(
  summary: string,
  call: (activities: ActivityInterfaceFor<RoomActivities>) => Promise<R>,
): Promise<R> {
  try {
    return await call(proxyLocalActivities({ ...ONE_QUICK_TRY, summary }));
  } catch (error) {
    if (isCancellation(error)) throw error;
    return call(proxyActivities({ summary, startToCloseTimeout: '30s', retry: RETRY }));
  }
}

/**
 * The activity may be retried safely. It records the attempt in the database first, so a retry never calls the agent.
 */
async function takeTurn(input: TurnInput): Promise<TurnResult> {
  const { member, settings, leadRouting, round } = input;
  const plan = await local<SubagentActivities>('Read agent').parleyPlanAgent(member.agent);
  const limits = { timeoutS: settings.turn_timeout_s, child: plan?.child ?? false, heartbeatS: plan?.heartbeatS };
  const { parleyTakeTurn } = proxyActivities<RoomActivities>({
    ...agentActivityOptions(limits, workflowInfo().taskQueue),
    retry: RETRY,
    summary: `${literal(member.handle, 80)} ${leadRouting ? 'routes a message' : `takes a turn in round ${round}`}`,
  });
  try {
    return await parleyTakeTurn(input);
  } catch (error) {
    if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
    // Retries are unlimited, so this failure comes from a Reset, which fails any activity that it finds started.
    return { kind: 'lost', reason: 'reset', retrySafe: false };
  }
}

/**
 * Starts the delivery of events from a local activity. A child workflow would wake the room twice for nothing, when it
 * starts and when it ends. A local activity runs before its workflow task commits, which is safe only because a room's
 * events are already in its database.
 */
function startDelivery(batch: EventBatch): Promise<boolean> | undefined {
  if (!isPatched()) return undefined;
  const { parleyStartDelivery } = proxyLocalActivities<RoomActivities>({ ...ONE_QUICK_TRY, summary: 'Send events' });
  return parleyStartDelivery(batch).then(
    () => true,
    () => false,
  );
}

async function perform(task: RoomTask): Promise<RoomReport> {
  switch (task.kind) {
    case 'recall':
      return { kind: 'recalled', facts: await inDatabase('Read the log', (db) => db.parleyRecallRoom(task.questions)) };
    case 'commit':
      return inDatabase('Write to the log', (db) => db.parleyCommitRoom(task.commit, task.database ?? null));
    case 'readMissed': {
      const events = await inDatabase('Read missed events', (db) => db.parleyMissedEvents(task.roomId, task.range));
      return { kind: 'missedRead', events };
    }
    case 'signalClose': {
      const summary = 'Signal close, so that a Reset keeps the room closed';
      await proxyActivities<RoomActivities>({ summary, startToCloseTimeout: '10s', retry: RETRY }).parleySealRoom();
      return { kind: 'closeSignalled' };
    }
    case 'wait':
      return followRequest(task);
    case 'offer': {
      const summary = 'Offer a message to what its thread waits for';
      const { parleyOfferReply } = proxyActivities<RoomActivities>({
        summary,
        startToCloseTimeout: '30s',
        retry: RETRY,
      });
      return retryAfterReset(() => parleyOfferReply(task.input));
    }
    case 'turn':
      return { kind: 'turned', attempt: task.key, outcome: await takeTurn(task.input) };
  }
}

/** People and agents share a chat, in which each message starts a bounded discussion. */
export function parleyRoom(body: CreateRoom, options?: StartOptions): Promise<Room> {
  const flow: typeof roomFlow = {
    ...roomFlow,
    decide: (state, input, now) => decide(state, input, now, replayedRelease),
  };
  return runFlow(flow, body, options, { perform, startDelivery, mayLeaveTasks: isPatched });
}
