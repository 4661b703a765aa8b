import { ActivityNotFoundError } from '@temporalio/client';
import { connectorChannels } from '../../config/connectors';
import { CHANNEL_STATE_ACTIVITY, CHANNEL_STATE_WORKFLOW, type ChannelReport } from '../../domain/shared/registers';
import type { ChannelState } from '../../domain/connectors/resources';
import { literal } from '../../domain/shared/markdown';
import { after, timestamp } from '../../domain/shared/time';
import { channelQueue } from '../../domain/streams/settings';
import type { ClientContext } from '../context';
import { hash } from '../../temporal/hash';
import { decode, millisOf } from '../../temporal/history';
import { pollersOf } from '../../temporal/metrics';
import { IF_MISSING, IF_STARTED, rpc } from '../../temporal/rpc';

/*
 * A channel's state is its latest report, for as long as some process shows that it still serves the channel. Temporal
 * Cloud bills a report, which is a heartbeat, but not a poll. So a process shows it by polling the channel's task queue
 * for workflow tasks, of which there are never any, and Temporal lists when each poller was last there.
 */

/** Temporal logs a warning for a poll that is given less than 10 s, and answers a second before the deadline. */
const PULSE_S = 11;
/** A process that has missed two polls is taken for dead. */
const DEAD_AFTER_S = 25;

export const OWNER_STOPPED = 'Its owner has stopped.';

/** Resolves after about ten seconds. */
export async function pulse({ temporal, taskQueue }: ClientContext, channel: string): Promise<void> {
  const { namespace, identity } = temporal.options;
  const request = { namespace, identity, taskQueue: { name: channelQueue(taskQueue, channel) } };
  await temporal.withDeadline(after(Date.now(), PULSE_S), () =>
    temporal.workflowService.pollWorkflowTaskQueue(request),
  );
}

function workflowIdOf({ taskQueue }: ClientContext, channel: string): string {
  return `channel_${hash(taskQueue, channel)}`;
}

/** False if the workflow that holds the reports is not ready yet. It has then been started, so try again soon. */
export async function reportChannel(context: ClientContext, channel: string, report: ChannelReport): Promise<boolean> {
  const { temporal, taskQueue } = context;
  const workflowId = workflowIdOf(context, channel);
  const heartbeat = (): Promise<boolean> =>
    temporal.activity.heartbeat({ workflowId, activityId: CHANNEL_STATE_ACTIVITY }, report).then(() => true);
  if (await rpc(temporal, heartbeat, { when: (error) => error instanceof ActivityNotFoundError, give: false }))
    return true;

  const staticSummary = `Parley: the state of channel ${literal(channel, 100)}`;
  await rpc(
    temporal,
    () => temporal.workflow.start(CHANNEL_STATE_WORKFLOW, { workflowId, taskQueue, staticSummary }),
    IF_STARTED,
  );
  return false;
}

/** The latest report, with when the channel was last known to be served. */
export async function latestReport(
  context: ClientContext,
  channel: string,
): Promise<(ChannelReport & { aliveAt: number }) | undefined> {
  const { temporal } = context;
  const workflowId = workflowIdOf(context, channel);
  const [description, pollers] = await Promise.all([
    rpc(temporal, () => temporal.workflow.getHandle(workflowId).describe(), IF_MISSING),
    pollersOf(temporal, channelQueue(context.taskQueue, channel)),
  ]);
  const [activity] = description?.raw.pendingActivities ?? [];
  if (!activity?.heartbeatDetails?.payloads?.length) return undefined;
  const about = { workflowId, activity: { activityId: CHANNEL_STATE_ACTIVITY, isLocal: false } };
  const [report] = await decode(temporal, activity.heartbeatDetails.payloads, about);
  const aliveAt = Math.max(millisOf(activity.lastHeartbeatTime), ...pollers.map(({ at }) => at));
  return { ...(report as ChannelReport), aliveAt };
}

/**
 * False only if no process can hold the channel's connection. An owner that has fallen silent may have lost only
 * Temporal, and one that is not connected may be about to be.
 */
export async function mayBeOwned(context: ClientContext, channel: string): Promise<boolean> {
  const report = await latestReport(context, channel);
  if (!report || report.reason === OWNER_STOPPED) return false;
  return report.connected || Date.now() < after(report.aliveAt, DEAD_AFTER_S);
}

/** Undefined for a name that the configuration does not have. */
export async function readChannelState(context: ClientContext, name: string): Promise<ChannelState | undefined> {
  const { config } = context;
  const connector = connectorChannels(config).find((channel) => channel.name === name)?.connector;
  if (!connector) {
    const known = Object.hasOwn(config.channels ?? {}, name);
    return known ? { name, platform: null, connected: null, since: null, reason: null } : undefined;
  }
  const report = await latestReport(context, name);
  const gap = report?.gap && { last_gap: { from: timestamp(report.gap.from), to: timestamp(report.gap.to) } };
  const about = { name, platform: connector.platform, ...gap };
  if (report && (!report.connected || Date.now() < after(report.aliveAt, DEAD_AFTER_S))) {
    return { ...about, connected: report.connected, since: timestamp(report.since), reason: report.reason };
  }
  const reason = connector.exclusive ? `No worker owns it. Start one with --channel ${name}.` : 'No worker serves it.';
  return { ...about, connected: false, since: report ? timestamp(report.aliveAt) : null, reason };
}

export async function readChannelStates(context: ClientContext): Promise<ChannelState[]> {
  const { config } = context;
  const names = new Set([...Object.keys(config.channels ?? {}), ...connectorChannels(config).map(({ name }) => name)]);
  const states = await Promise.all([...names].map((name) => readChannelState(context, name)));
  return states.filter((state) => state !== undefined);
}
