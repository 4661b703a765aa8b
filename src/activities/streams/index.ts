import { channelSettings } from '../../config/channels';
import { isRefusal } from '../../domain/shared/errors';
import { lookUp } from '../../domain/shared/json';
import type { EarlierRuns } from '../../domain/streams/frames';
import type { ChannelSettings } from '../../domain/streams/settings';
import { connectorService } from '../connectors';
import type { RunningWorker, Service, ServiceContext } from '../worker/service';
import { frameActivities, type FrameActivities } from './frame';
import { functionTransport, urlTransport, type Transport } from './hooks';
import { isUncheckedReset, readEarlierRuns } from './reset';

export interface StreamActivities extends FrameActivities {
  /** Null if there is no such channel. */
  parleyChannel(name: string): Promise<ChannelSettings | null>;
  /** What earlier runs sent, if the calling run was made by a Reset that it has not yet checked. Otherwise null. */
  parleyEarlierRuns(knownRunIds: string[]): Promise<EarlierRuns | null>;
  /** Waits a while for an agent's run to end. `text` is null if it failed. */
  parleyAwaitRun(id: string): Promise<{ ended: boolean; text: string | null }>;
}

/** Short enough that a draining worker is not held up. */
const AWAIT_RUN_S = 5;

export function streamService(context: ServiceContext): Service {
  const { channels } = context.config;
  const connectors = connectorService(context);
  let onStart: (worker: RunningWorker) => void;
  const running = new Promise<RunningWorker>((resolve) => (onStart = resolve));

  function transportOf(name: string): Transport | undefined {
    const channel = lookUp(channels, name);
    if (channel && 'url' in channel) return urlTransport(channel);
    return channel && 'refresh' in channel ? functionTransport(channel) : connectors.transportOf(name);
  }

  const activities: StreamActivities = {
    ...frameActivities(transportOf),
    async parleyChannel(name) {
      const channel = lookUp(channels, name);
      return channel ? channelSettings(channel) : null;
    },
    async parleyEarlierRuns(knownRunIds) {
      return isUncheckedReset(knownRunIds) ? readEarlierRuns((await running).temporal) : null;
    },
    async parleyAwaitRun(id) {
      try {
        const { status, text } = await (await running).parley.subagents.get(id, { waitS: AWAIT_RUN_S });
        return { ended: status !== 'running', text };
      } catch (error) {
        if (isRefusal(error, 'not_found')) return { ended: true, text: null };
        throw error;
      }
    },
  };

  return {
    activities: { ...activities, ...connectors.activities },
    async start(worker) {
      onStart(worker);
      await connectors.start(worker);
    },
    stop: () => connectors.stop(),
  };
}
