import {
  connectorChannels,
  isPeopleLookup,
  type ConnectorChannel,
  type ConnectorsConfig,
} from '../../config/connectors';
import { lookUp } from '../../domain/shared/json';

/**
 * A person's own chat on each channel that can reach them. An address under a channel's name is for that channel, and
 * one under a platform's name is for its first channel.
 */
export async function chatsOf(
  config: ConnectorsConfig,
  subject: string,
): Promise<{ channel: ConnectorChannel; chat: string }[]> {
  const { people = {} } = config;
  const addresses = (isPeopleLookup(people) ? await people.addressesOf(subject) : lookUp(people, subject)) ?? {};
  const channels = connectorChannels(config);
  return channels.flatMap((channel) => {
    const { platform } = channel.connector;
    const isFirst = channels.find(({ connector }) => connector.platform === platform) === channel;
    const address = lookUp(addresses, channel.name) ?? (isFirst ? lookUp(addresses, platform) : undefined);
    return address ? { channel, chat: String(address).trim() } : [];
  });
}

/** The subject that `people` gives a platform's user, if it knows them. */
export async function subjectOf(
  { people = {} }: ConnectorsConfig,
  { name, connector }: ConnectorChannel,
  user: string,
): Promise<string | undefined> {
  const { platform } = connector;
  if (isPeopleLookup(people)) {
    const subject = await people.subjectOf({ platform, channel: name, user });
    return subject ? String(subject) : undefined;
  }
  const matches = ([, addresses]: [string, (typeof people)[string]]): boolean =>
    String(lookUp(addresses, name) ?? lookUp(addresses, platform) ?? '') === user;
  return Object.entries(people).find(matches)?.[0];
}
