import { z } from 'zod';
import { lookUp } from '../domain/shared/json';
import type { ChannelSettings } from '../domain/streams/settings';
import type { ConnectorOptions, Language } from './channel-options';
import { channelSettings, connectorOf, type ChannelDefinition, type CustomChannel } from './channels';
import type { PlatformChannel } from './platforms';
import type { ConnectorTraits } from './platforms/connector';
import { emailConnector, emailSchema, type EmailOptions } from './platforms/email';
import { byKind, hookSchema, urlSchema } from './shared';

/** Where one person can be reached: their id on each platform, or on one channel by its name. */
export type Addresses = Readonly<Record<string, string | number | undefined>>;

/**
 * For people who are kept in your own database.
 *
 * @example
 * people: {
 *   addressesOf: async (subject) => (await db.user(subject))?.contacts,
 *   subjectOf: async ({ platform, user }) => (await db.userByContact(platform, user))?.id,
 * }
 */
export interface PeopleLookup {
  addressesOf(subject: string): Addresses | null | undefined | Promise<Addresses | null | undefined>;
  subjectOf(sender: {
    platform: string;
    channel: string;
    user: string;
  }): string | null | undefined | Promise<string | null | undefined>;
}

/** Who is who on each platform: a table by subject, or lookups. */
export type People = Readonly<Record<string, Addresses>> | PeopleLookup;

export interface ConnectorsConfig {
  channels?: Readonly<Record<string, ChannelDefinition>>;
  /** Where people reach the API, with any prefix. Links begin with it. */
  publicUrl?: string;
  /** Each subject's addresses. Cards go there, and a click from there acts as that subject. */
  people?: People;
  email?: EmailOptions;
}

/** A channel that has a connector. */
export interface ConnectorChannel {
  name: string;
  connector: ConnectorTraits;
  options: PlatformChannel | CustomChannel | (ConnectorOptions & { email: EmailOptions });
  settings: ChannelSettings;
  language: Language;
}

const EMAIL_CHANNEL = 'email';

export function isPeopleLookup(people: object): people is PeopleLookup {
  return Object.values(people).some((value) => typeof value === 'function') || 'addressesOf' in people;
}

const addressSchema = z.union(
  [z.string().regex(/^\S{1,190}$/), z.int()],
  'must be an id or an address, with no spaces',
);
const lookupSchema = z.looseObject({ addressesOf: hookSchema(), subjectOf: hookSchema() });
const tableSchema = z.record(z.string(), z.record(z.string(), addressSchema.optional()));

export const connectorsFields = {
  publicUrl: urlSchema.optional(),
  people: byKind<People>('must map subjects to addresses, or have addressesOf and subjectOf', (people) =>
    isPeopleLookup(people) ? lookupSchema : tableSchema,
  ).optional(),
  email: emailSchema.optional(),
};

function describe(name: string, connector: ConnectorTraits, options: ConnectorChannel['options']): ConnectorChannel {
  const language = options.language ?? connector.defaults?.language ?? 'en';
  return { name, connector, options, settings: channelSettings(options, connector), language };
}

/** Every channel that has a connector, e-mail included. */
export function connectorChannels({ channels = {}, email }: ConnectorsConfig): ConnectorChannel[] {
  const all = Object.entries(channels).flatMap(([name, channel]) => {
    const connector = connectorOf(channel);
    return connector ? describe(name, connector, channel as PlatformChannel | CustomChannel) : [];
  });
  if (!email) return all;
  return [...all, describe(EMAIL_CHANNEL, emailConnector, { email, rate: email.rate, language: email.language })];
}

export function connectorChannel(config: ConnectorsConfig, name: string): ConnectorChannel | undefined {
  return connectorChannels(config).find((channel) => channel.name === name);
}

export function hasConnectors(config: ConnectorsConfig): boolean {
  return connectorChannels(config).length > 0;
}

/** The channels whose connection one process must hold. */
export function exclusiveChannels(config: ConnectorsConfig): string[] {
  return connectorChannels(config).flatMap(({ name, connector }) => (connector.exclusive ? name : []));
}

function* conflictsInPeople({ people = {} }: ConnectorsConfig): Generator<string> {
  if (isPeopleLookup(people)) return;
  const owners = new Map<string, string>();
  for (const [subject, addresses] of Object.entries(people)) {
    for (const [platform, address] of Object.entries(addresses)) {
      // A mailbox can be shared, since each link names its own subject. A click names only its sender.
      if (address === undefined || platform === EMAIL_CHANNEL) continue;
      const other = owners.get(`${platform} ${address}`);
      if (other !== undefined) yield `people.${subject}.${platform}: is also "${other}", so a click could be either's`;
      owners.set(`${platform} ${address}`, subject);
    }
  }
}

/** The faults in how options fit together, which no one option's schema can see. No message holds a secret. */
export function* connectorConflicts(
  config: ConnectorsConfig & { agents?: Readonly<Record<string, unknown>> },
): Generator<string> {
  if (config.email && lookUp(config.channels, EMAIL_CHANNEL)) yield 'channels.email: that name is taken by `email`';
  const accounts = new Set<string>();
  for (const { name, connector, options } of connectorChannels(config)) {
    if (connector.cards.links && !config.publicUrl) yield `publicUrl: is needed for the links that "${name}" sends`;
    if (options.agent !== undefined && options.room) yield `channels.${name}: has both agent and room; keep one`;

    const account = connector.account && JSON.stringify(connector.account);
    if (account && accounts.has(account)) yield `channels: two share a ${connector.account?.option}`;
    if (account) accounts.add(account);

    const members = options.room?.members ?? [];
    const uses = [
      ['agent', options.agent],
      ...members.map(({ agent }, index) => [`room.members.${index}.agent`, agent]),
    ];
    for (const [path, agent] of uses) {
      if (agent === undefined || lookUp(config.agents, agent)) continue;
      yield `channels.${name}.${path}: "${agent}" is not one of the configured agents`;
    }
  }
  yield* conflictsInPeople(config);
}

/** Whether the host's own code hears of events, and so of a message that no agent or room answers. */
export function hasHostReceivers({
  onEvent,
  webhooks = [],
}: {
  onEvent?: unknown;
  webhooks?: readonly unknown[];
}): boolean {
  return onEvent !== undefined || webhooks.length > 0;
}

export function hasPeople({ people }: ConnectorsConfig): boolean {
  return people !== undefined;
}
