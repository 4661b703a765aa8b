import { createHash } from 'node:crypto';
import type { ClientCapabilities } from '@modelcontextprotocol/client';
import { causeOf } from '../domain/shared/failures';
import { isRecord, type JsonObject } from '../domain/shared/json';
import { RecentMap } from '../domain/shared/recent-map';
import type { Address } from '../domain/tools/mcp';
import { checkArgumentNames, checkRules, type Rules } from '../sdk/guard/rules';
import { Parley } from '../sdk/http';
import { Caller } from './caller';
import { Catalog } from './catalog';
import { Relay } from './relay';
import type { Target } from './transports';
import { Upstream } from './upstream';
import { Writes } from './writes';

export interface GatewayOptions {
  /** An action's code is `NAME.TOOL`. */
  name: string;
  target: Target;
  rules: Rules;
  /** Parley's API. */
  url: string;
  log: (line: string) => void;
}

/** Long enough for the API to restart, and short enough that a client hears of a failure before its own timeout. */
const RETRY_FOR_S = 5;
/** Past this, the caller that was used longest ago is forgotten. Its writes go on, and Parley has their results. */
const MAX_CALLERS = 1000;

/** One upstream, with all that its clients share. */
export class Gateway {
  readonly catalog: Catalog;
  readonly upstream: Upstream;
  readonly relay: Relay;
  readonly writes: Writes;
  private readonly callers = new RecentMap<Caller>(MAX_CALLERS);
  private isStarted = false;

  /** `capabilities` is what the upstream is told that its client can do. */
  constructor(
    readonly options: GatewayOptions,
    capabilities: ClientCapabilities,
  ) {
    const { name, target, rules, log } = options;
    const catalog = (this.catalog = new Catalog(rules));
    const upstream: Upstream = (this.upstream = new Upstream(target, {
      capabilities,
      log,
      onRequest: (request, signal) => relay.onRequest(request, signal),
      onNotification: (notification) => relay.onNotification(notification),
      onTools: (tools) => {
        const news = catalog.update(tools);
        if (!this.isStarted) return;
        news.forEach((line) => log(line));
        relay.onNotification({ method: 'notifications/tools/list_changed' });
      },
    }));
    const relay: Relay = (this.relay = new Relay(upstream));
    const where = 'url' in target ? target.url.href : [process.cwd(), target.command, target.args];
    const place = createHash('sha256').update(JSON.stringify(where)).digest('hex').slice(0, 16);
    this.writes = new Writes({ name, place, catalog, upstream, relay, log });
  }

  /** Reaches the upstream, checks the rules against its tools, and prints each tool's rule. */
  async start(): Promise<void> {
    const { catalog, options } = this;
    await this.upstream.ready();
    checkRules(options.rules, catalog.names);
    for (const name of catalog.names) {
      const { rule, tool } = catalog.get(name) ?? {};
      if (tool && typeof rule === 'object') checkArgumentNames(name, rule, tool.inputSchema as JsonObject);
    }
    catalog.lines().forEach((line) => options.log(line));
    this.isStarted = true;
  }

  parley(key: string | undefined, retryForS = RETRY_FOR_S): Parley {
    return new Parley({ url: this.options.url, key, retryForS });
  }

  /** Undefined with no customer to confirm. Callers with different keys share nothing. */
  callerFor(key: string | undefined, { sessionId, customer, turnId }: Address): Caller | undefined {
    if (!customer) return undefined;
    const name = JSON.stringify([key, sessionId, customer, turnId]);
    const caller =
      this.callers.get(name) ??
      new Caller(this.parley(key), { sessionId, customer, turnId }, this.writes, this.options.log);
    this.callers.set(name, caller);
    return caller;
  }

  /** Sees every message of a client. The SDK serves a 2026 client's subscriptions by itself, so they are read here. */
  overhear(message: unknown): void {
    if (!isRecord(message) || message.method !== 'subscriptions/listen' || !isRecord(message.params)) return;
    const { notifications } = message.params;
    const uris = isRecord(notifications) && notifications.resourceSubscriptions;
    if (!Array.isArray(uris) || !this.upstream.about.capabilities.resources?.subscribe) return;
    for (const uri of uris.map(String)) {
      this.relay.listenedTo.add(uri);
      this.upstream.watch(uri, true).catch((error) => this.options.log(`A subscription failed: ${causeOf(error)}`));
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.callers.values()].map((caller) => caller.close()));
    await this.upstream.close();
  }
}
