import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { executeChild, isCancellation, log, proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { ChatActivities } from '../activities/connectors/chats';
import type { StreamActivities } from '../activities/streams';
import { causeOf } from '../domain/shared/failures';
import type { StartOptions } from '../domain/shared/record';
import type { AgentTask, SayTask, StreamReport, StreamTask } from '../domain/streams/decide';
import { streamFlowWith } from '../domain/streams/flow';
import type { FrameTask } from '../domain/streams/frames';
import type { CreateStream } from '../domain/streams/requests';
import { PICKUP_S } from '../domain/streams/schedule';
import { channelQueue } from '../domain/streams/settings';
import type { Stream } from '../domain/streams/state';
import type { Subagent } from '../domain/subagents/resource';
import { local } from './shell/local';
import { once } from './shell/once';
import { hasPatch } from './shell/patches';
import { runFlow } from './shell/run-flow';

/** False while replaying what release 0.1.0 did. */
const isPatched = (): boolean => hasPatch('stream', '0.2');

const SUMMARIES = {
  refresh: 'Refresh the slot',
  close: 'Close the slot',
  invalidate: 'Forget the slot',
  reply: 'Deliver the reply',
};

async function sendFrame({ key, call, owned, checkedRunId, tally, eager }: FrameTask): Promise<StreamReport> {
  const { taskQueue, originalExecutionRunId } = workflowInfo();
  const knownRunIds = [originalExecutionRunId, ...(checkedRunId === null ? [] : [checkedRunId])];
  const pickupMs = Math.max(call.startBy - Date.now(), 1);
  // A refresh that begins at `startBy` must be over before the workflow gives up on it and sends the final frame.
  const slackMs = Math.max(PICKUP_S * 1000, call.hook === 'refresh' ? pickupMs : 0);
  const options = {
    activityId: key,
    summary: SUMMARIES[call.purpose],
    taskQueue: owned ? channelQueue(taskQueue, call.channel) : taskQueue,
    allowEagerDispatch: eager,
    scheduleToStartTimeout: pickupMs,
    // The activity enforces `timeoutS` itself. The rest is for a worker that is slow to begin or to report.
    startToCloseTimeout: Math.ceil(call.timeoutS * 1000) + slackMs,
  };
  const attempt = await once(options, (activities: StreamActivities) =>
    activities.parleyFrame(call, knownRunIds, tally),
  );
  if (attempt.kind === 'returned' && attempt.value.kind !== 'reset') return { kind: 'frame', outcome: attempt.value };

  // Check for a Reset even if no worker took the frame. After a continue-as-new, no trace of the Reset would be left.
  const earlier = await local<StreamActivities>('Look for a Reset').parleyEarlierRuns(knownRunIds);
  if (earlier) return { kind: 'reset', earlier };
  if (attempt.kind === 'lost') log.warn('Lost the worker of a frame', { hook: call.hook, cause: attempt.cause });
  return { kind: 'frame', outcome: { kind: attempt.kind === 'lost' ? 'lost' : 'unreached' } };
}

/**
 * Runs the agent as a child. Its id derives from the stream's, so after a Reset the same run is awaited, not repeated.
 */
async function runAgentOnce({ agent, prompt, sessionId, customer }: AgentTask): Promise<Pick<Subagent, 'text'>> {
  const workflowId = `sub_${workflowInfo().firstExecutionRunId}`;
  try {
    return await executeChild<(body: object, options: StartOptions) => Promise<Subagent>>('parleySubagent', {
      workflowId,
      args: [
        { session_id: sessionId, agent, prompt, ...(customer !== undefined && { customer: { id: customer } }) },
        { settings: { progressTo: workflowInfo().workflowId } },
      ],
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      parentClosePolicy: 'ABANDON',
      cancellationType: 'TRY_CANCEL',
      staticSummary: 'Answer a message from a channel',
    });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
  const activities = proxyActivities<StreamActivities>({ startToCloseTimeout: '30s', summary: 'Wait for the agent' });
  for (;;) {
    const run = await activities.parleyAwaitRun(workflowId);
    if (run.ended) return run;
  }
}

async function askAgent(task: AgentTask): Promise<StreamReport> {
  try {
    return { kind: 'agent', text: (await runAgentOnce(task)).text };
  } catch (error) {
    // An operator may have cancelled the agent's run alone, and then the person still waits for a reply.
    if (!isCancellation(error)) log.warn("The agent's run did not end by itself", { cause: causeOf(error) });
    return { kind: 'agent', text: null };
  }
}

async function say({ channel, chat, group, pause }: SayTask): Promise<StreamReport> {
  await local<ChatActivities>("Send the agent's words").parleySay(
    { channel, chat, group },
    pause.waitingOn,
    pause.text,
  );
  return { kind: 'said' };
}

async function perform(task: StreamTask): Promise<StreamReport> {
  if (task.kind === 'frame') return sendFrame(task);
  if (task.kind === 'agent') return askAgent(task);
  if (task.kind === 'say') return say(task);
  return { kind: 'settings', channel: await local<StreamActivities>('Read settings').parleyChannel(task.channel) };
}

/** Keeps a chat platform's reply slot alive, and delivers the answer whether or not the slot lasts. */
export function parleyStream(body: CreateStream, options?: StartOptions): Promise<Stream> {
  const flow = streamFlowWith(isPatched, () => hasPatch('stream', '0.3'));
  // Release 0.1.0 recorded every refresh.
  return runFlow(isPatched() ? flow : { ...flow, isCoveredByResults: undefined }, body, options, { perform });
}
