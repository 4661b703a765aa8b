import { CompleteAsyncError } from '@temporalio/activity';
import type { ParleyClient } from '../../client';
import { contextOf } from '../../client/parley-client';
import type { ClientContext } from '../../client/context';
import { ConfigError, databaseUrl } from '../../config';
import { connectorChannels, hasHostReceivers, hasPeople, type ConnectorChannel } from '../../config/connectors';
import { lookUp } from '../../domain/shared/json';
import type { RunningWorker, Service, ServiceContext } from '../worker/service';
import type { Transport } from '../streams/hooks';
import { cardActivities } from './cards';
import { chatActivities } from './chats';
import { connectorTransport } from './frames';
import { ServedChannel } from './served-channel';

export interface StateActivities {
  /** Returns at once but stays open in Temporal, so that any process can record a channel's state as its heartbeat. */
  parleyHoldState(): Promise<never>;
}

export interface ConnectorService extends Required<Pick<Service, 'activities' | 'start' | 'stop'>> {
  /** Undefined unless this worker serves the channel. */
  transportOf(name: string): Transport | undefined;
}

/** The channels that this worker owns, and those that every worker serves. */
function channelsToServe({ config, ownChannels }: ServiceContext): ConnectorChannel[] {
  const all = connectorChannels(config);
  const unknown = ownChannels.find((name) => !all.some((channel) => channel.name === name));
  if (unknown !== undefined) {
    const fault = lookUp(config.channels, unknown)
      ? 'has no connection to own: every worker serves it'
      : 'is not in the configuration';
    throw new ConfigError(`Channel "${unknown}" ${fault}.`);
  }
  const withRoom = all.find(({ options }) => options.room);
  if (withRoom && !databaseUrl(config))
    throw new ConfigError(`Channel "${withRoom.name}" has a room, which needs a database.`);
  return all.filter(({ name, connector }) => !connector.exclusive || ownChannels.includes(name));
}

export function connectorService(service: ServiceContext): ConnectorService {
  const channels = channelsToServe(service);
  const served = new Map<string, ServedChannel>();
  let context: ClientContext | undefined;
  let provideClient: (parley: ParleyClient) => void;
  const running = new Promise<ParleyClient>((resolve) => (provideClient = resolve));

  const stateActivities: StateActivities = { parleyHoldState: () => Promise.reject(new CompleteAsyncError()) };

  return {
    activities: {
      ...cardActivities(running.then(contextOf), (name) => served.get(name)),
      ...chatActivities(running),
      ...stateActivities,
    },
    transportOf(name) {
      const channel = served.get(name);
      return channel && context && connectorTransport(context, channel);
    },
    async start(worker: RunningWorker) {
      provideClient(worker.parley);
      context = contextOf(worker.parley);
      if (channels.length === 0) return;
      const { metricMeter } = (await import('@temporalio/worker')).Runtime.instance();
      const gauge = metricMeter.createGauge(
        'parley_channel_connected',
        'int',
        undefined,
        'Whether this worker can reach the platform',
      );
      for (const channel of channels) {
        const { name, connector, options } = channel;
        const hasResponder =
          options.agent !== undefined || options.room || hasPeople(service.config) || hasHostReceivers(service.config);
        if (!hasResponder && connector.exclusive)
          worker.log.warn(`Nothing will answer channel "${name}". Give it an agent, or add onEvent or a webhook.`);
        served.set(name, new ServedChannel(channel, worker, gauge));
      }
      // Each is left to finish starting, so that `stop` finds everything that it must close.
      const started = await Promise.allSettled([...served.values()].map((channel) => channel.start(service.taskQueue)));
      for (const result of started) if (result.status === 'rejected') throw result.reason;
    },
    async stop() {
      await Promise.all([...served.values()].map((channel) => channel.stop()));
    },
  };
}
