import type { DataConverter } from '@temporalio/common';
import type { ParleyEvent } from '../domain/shared/events';
import type { ActionDefinition } from './actions';
import type { AgentDefinition } from './agents';
import type { ApprovalConfig } from './approvals';
import type { AuthConfig } from './auth';
import { hasConnectors, hasHostReceivers, type ConnectorsConfig } from './connectors';
import type { Secret } from './shared';
import type { TemporalConfig } from './temporal';

/** An address to which events are posted, signed. */
export interface Webhook {
  /** An unset environment variable is allowed by this type, and refused at start. */
  url: string | undefined;
  secret: Secret;
  /** Event types, each exact or ending in `*`, such as `action.*`. Default: all. */
  events?: readonly string[];
}

/** Requests a minute that one caller of each role may send to one API process. `Infinity` is no limit. */
export interface RateLimits {
  /** Default 1,200. */
  person?: number;
  /** Default 30,000. */
  agent?: number;
  /** Default `Infinity`. */
  service?: number;
}

/** Settings of the page at `/`. */
export interface ConsoleOptions {
  /** Where operators reach the Temporal UI, such as `http://localhost:8233`. Default: no links to it. */
  temporalUiUrl?: string;
}

/** What `parley.config.ts` exports. The worker's plugin, the API and the client all take this same object. */
export interface ParleyConfig extends ApprovalConfig, ConnectorsConfig, TemporalConfig {
  actions?: readonly ActionDefinition[];
  agents?: Readonly<Record<string, AgentDefinition>>;
  /** Default `parley`. */
  taskQueue?: string;
  /** Where the journal and rooms' transcripts are kept: `postgres://…` or `file:…`. Default: `PARLEY_DATABASE_URL`. */
  database?: string;
  /** The most connections that one process opens to PostgreSQL. Default 10. */
  databasePoolSize?: number;
  /** Whether the database keeps a journal, for the feed, search, audit and erasure. Default true. */
  journal?: boolean;
  /** Days for which the journal keeps a resource that has ended. Default: for ever. */
  journalDays?: number;
  /** Seconds between the journal's scans for changes that no worker announced. Default 5. */
  journalSweepS?: number;
  /** Seconds for which a worker that lacks an agent or action leaves its task for a newer worker. Default 120. */
  unknownNameWaitS?: number;
  /** Without it, every caller is `service` and the API serves this machine only. */
  auth?: AuthConfig;
  /** Gets each event at least once. A throw has it sent again. */
  onEvent?(event: ParleyEvent): unknown;
  webhooks?: readonly Webhook[];
  /** Temporal's data converter, such as for encrypting payloads. */
  dataConverter?: DataConverter;
  /** The page at `/`. Default true. */
  console?: boolean | ConsoleOptions;
  rateLimits?: RateLimits;
  /** Calls a second that one process makes to Temporal's list index. Default 4. */
  listCallsPerS?: number;
  /** Long polls that one process holds on Temporal, however many callers wait. Default 250. */
  maxLongPolls?: number;
  /** Sub-agent processes per worker. Default 4. */
  maxSubagents?: number;
  /** Replies that confirm an action. Default: plain agreement in nine languages. */
  confirmWords?: readonly string[];
  /** Replies that decline an action. Default: plain refusal in nine languages. */
  declineWords?: readonly string[];
}

export const DEFAULT_TASK_QUEUE = 'parley';

/**
 * Returns `config` unchanged, so that an editor can check and complete it.
 *
 * @example
 * export default defineConfig({ actions: [refund], groups: { managers: ['mia', 'max'] } });
 */
export function defineConfig(config: ParleyConfig): ParleyConfig {
  return config;
}

export function databaseUrl(config: ParleyConfig): string | undefined {
  return config.database ?? (process.env.PARLEY_DATABASE_URL || undefined);
}

export function poolSizeOf(config: ParleyConfig): number {
  return config.databasePoolSize ?? 10;
}

export function hasReceivers(config: ParleyConfig): boolean {
  return hasHostReceivers(config) || hasConnectors(config);
}
