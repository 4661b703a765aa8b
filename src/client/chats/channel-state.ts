import { ActivityNotFoundError } from '@temporalio/client';
import { connectorChannels } from '../../config/connectors';
import {
  CHANNEL_STATE_ACTIVITY,
  CHANNEL_STATE_WORKFLOW,
  REPORT_EVERY_S,
  type ChannelReport,
} from '../../domain/shared/registers';
import type { ChannelState } from '../../domain/connectors/resources';
import { literal } from '../../domain/shared/markdown';
import { after, timestamp } from '../../domain/shared/time';
import type { ClientContext } from '../context';
import { hash } from '../../temporal/hash';
import { decode, millisOf } from '../../temporal/history';
import { IF_MISSING, IF_STARTED, rpc } from '../../temporal/rpc';

/** A process that has missed two reports is taken for dead. */
const DEAD_AFTER_S = 2.5 * REPORT_EVERY_S;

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

async function latestReport(
  context: ClientContext,
  channel: string,
): Promise<(ChannelReport & { at: number }) | undefined> {
  const { temporal } = context;
  const workflowId = workflowIdOf(context, channel);
  const description = await rpc(temporal, () => temporal.workflow.getHandle(workflowId).describe(), IF_MISSING);
  const [activity] = description?.raw.pendingActivities ?? [];
  if (!activity?.heartbeatDetails?.payloads?.length) return undefined;
  const about = { workflowId, activity: { activityId: CHANNEL_STATE_ACTIVITY, isLocal: false } };
  const [report] = await decode(temporal, activity.heartbeatDetails.payloads, about);
  return { ...(report as ChannelReport), at: millisOf(activity.lastHeartbeatTime) };
}

/** Undefined for a name that the configuration does not have. */
export async function readChannelState(context: ClientContext, name: string): Promise<ChannelState | undefined> {
  const { config } = context;
  const connector = connectorChannels(config).find((channel) => channel.name === name)?.connector;
  if (!connector) {
    const known = Object.hasOwn(config.channels ?? {}, name);
    return known ? { name, platform: null, connected: null, since: null, reason: null } : undefined;
  }
  const about = { name, platform: connector.platform };
  const report = await latestReport(context, name);
  if (report && (!report.connected || Date.now() < after(report.at, DEAD_AFTER_S))) {
    return { ...about, connected: report.connected, since: timestamp(report.since), reason: report.reason };
  }
  const reason = connector.exclusive ? `No worker owns it. Start one with --channel ${name}.` : 'No worker serves it.';
  return { ...about, connected: false, since: report ? timestamp(report.at) : null, reason };
}

export async function readChannelStates(context: ClientContext): Promise<ChannelState[]> {
  const { config } = context;
  const names = new Set([...Object.keys(config.channels ?? {}), ...connectorChannels(config).map(({ name }) => name)]);
  const states = await Promise.all([...names].map((name) => readChannelState(context, name)));
  return states.filter((state) => state !== undefined);
}
