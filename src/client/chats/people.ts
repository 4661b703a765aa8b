import { callHost } from '../../config/deadline';
import {
  connectorChannels,
  isPeopleLookup,
  type ConnectorChannel,
  type ConnectorsConfig,
} from '../../config/connectors';
import { lookUp } from '../../domain/shared/json';

/** A lookup that hangs must not hold up a channel's updates, which are taken in order. */
const LOOKUP_TIMEOUT_S = 5;

/**
 * A person's own chat on each channel that can reach them. An address under a channel's name is for that channel, and
 * one under a platform's name is for the first channel on that platform.
 */
export async function chatsOf(
  config: ConnectorsConfig,
  subject: string,
): Promise<{ channel: ConnectorChannel; chat: string }[]> {
  const { people = {} } = config;
  const found = isPeopleLookup(people)
    ? await callHost(LOOKUP_TIMEOUT_S, () => people.addressesOf(subject))
    : lookUp(people, subject);
  const addresses = found ?? {};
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
    const subject = await callHost(LOOKUP_TIMEOUT_S, () => people.subjectOf({ platform, channel: name, user }));
    return subject ? String(subject) : undefined;
  }
  const matching = Object.entries(people).filter(
    ([, addresses]) => String(lookUp(addresses, name) ?? lookUp(addresses, platform) ?? '').trim() === user,
  );
  // An address under this channel's name comes before the same one under its platform's.
  return (matching.find(([, addresses]) => lookUp(addresses, name) !== undefined) ?? matching[0])?.[0];
}
