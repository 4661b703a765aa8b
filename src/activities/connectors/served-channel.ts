import { setTimeout as sleep } from 'node:timers/promises';
import type { MetricGauge } from '@temporalio/common';
import { contextOf } from '../../client/parley-client';
import type { ConnectorChannel } from '../../config/connectors';
import { rest } from '../../config/deadline';
import type { ChatMessage, ConnectorClient, ConnectorHost } from '../../config/platforms/connector';
import { loadConnector } from '../../connectors';
import { ThrottledError } from '../../connectors/shared/errors';
import { OWNER_STOPPED } from '../../client/chats/channel-state';
import { Intake } from '../../client/chats/intake';
import { EditBudget, RateLimiter, type Edit, type Priority } from '../../connectors/shared/rate-limiter';
import { causeOf, classify } from '../../domain/shared/failures';
import { RecentMap } from '../../domain/shared/recent-map';
import { after } from '../../domain/shared/time';
import { channelQueue } from '../../domain/streams/settings';
import type { RunningWorker } from '../worker/service';
import { Recovery } from './recovery';
import { StateReporter } from './state-reporter';

/** These activities only wait on a socket. This many keep 2,000 streams refreshed even if the platform acknowledges nothing. */
const ACTIVITY_SLOTS = 500;
/** A wait for the chat's rate that is shorter than this is not worth a timer in the workflow. */
const SHORT_WAIT_MS = 1500;
/** How often a connector with no connection of its own is checked. */
const CHECK_EVERY = { connectedS: 300, disconnectedS: 5 };

/** A channel as one worker serves it: the connector's client, the rate limiter, the state and the task queue. */
export class ServedChannel {
  /** The cards that the platform has refused as too long, and that are drawn short from then on. */
  readonly shortCards = new RecentMap<true>();
  private loaded?: ConnectorClient;
  private readonly limiter: RateLimiter;
  private readonly edits?: EditBudget;
  private readonly state: StateReporter;
  private readonly intake: Intake;
  private readonly recovery: Recovery;
  private readonly stopping = new AbortController();
  private checkAt = 0;
  private checking?: Promise<void>;

  constructor(
    readonly channel: ConnectorChannel,
    private readonly worker: RunningWorker,
    gauge: MetricGauge,
  ) {
    const context = contextOf(worker.parley);
    const { connector, options } = channel;
    this.limiter = new RateLimiter((chat) => {
      const usual = connector.rateOf?.(chat);
      return options.rate ? { ...usual, ...options.rate } : usual;
    });
    this.edits = connector.editRate && new EditBudget(connector.editRate, options.rate !== undefined);
    this.recovery = new Recovery(context, channel, worker.log);
    this.state = new StateReporter(context, channel, worker.log, gauge, (gap) => this.recovery.askToClickAgain(gap));
    this.intake = new Intake(context, channel, worker.log);
  }

  get client(): ConnectorClient {
    if (!this.loaded) throw new Error(`Channel "${this.channel.name}" has not started`);
    return this.loaded;
  }

  async start(taskQueue: string): Promise<void> {
    const { name, connector } = this.channel;
    const client = (this.loaded = await loadConnector(this.channel, this.host()));
    const failure = await this.check();
    if (failure && classify(failure)?.outcome === 'refused') throw failure;
    if (connector.exclusive && client.listen) await client.listen();
    else this.checking = this.keepChecking(failure);
    const options = { taskQueue: channelQueue(taskQueue, name), maxConcurrentActivityTaskExecutions: ACTIVITY_SLOTS };
    await this.worker.serve(options, this.stopping.signal);
  }

  async stop(): Promise<void> {
    // Other workers may still serve a channel that has no owner.
    if (this.channel.connector.exclusive && this.state.connected) this.state.set(OWNER_STOPPED);
    this.stopping.abort();
    await Promise.all([this.state.stop(), this.loaded?.close?.(), this.checking]);
  }

  /** Calls `send` once the rates allow one more message or `edit`. If that is not soon, gives the time at which to ask again. */
  async withinRate<T>(
    chat: string,
    priority: Priority,
    edit: Edit | undefined,
    send: () => Promise<T>,
  ): Promise<T | { throttledUntil: number }> {
    const giveUpAt = Date.now() + (priority === 'answer' || priority === 'card' ? SHORT_WAIT_MS : 0);
    for (;;) {
      const now = Date.now();
      const until = this.limiter.take(chat, priority, now, () => edit && this.edits?.take(edit, now));
      if (until === undefined) break;
      if (until > giveUpAt) return { throttledUntil: until };
      await sleep(until - Date.now() + 1);
    }
    try {
      return await send();
    } finally {
      if (priority === 'card') this.limiter.cardEnded(chat, Date.now());
    }
  }

  /** If the platform asked for a pause, keeps it and gives its end. Any other failure brings the next check forward. */
  noteFailure(chat: string, error: unknown, isEdit: boolean): number | undefined {
    if (!(error instanceof ThrottledError)) {
      this.checkAt = 0;
      return undefined;
    }
    const until = after(Date.now(), error.retryAfterS);
    if (isEdit && this.edits) this.edits.pause(until);
    else this.limiter.pause(chat, until);
    return until;
  }

  private host(): ConnectorHost {
    const { name } = this.channel;
    const { log, parley } = this.worker;
    return {
      channel: name,
      log,
      message: (message) => this.receive(message),
      click: async (click) => this.intake.click({ ...click, chat: await this.recovery.nameOf(click.chat) }),
      turnAway: (message, why) => this.recovery.turnAway(message, why),
      moved: (move) => this.recovery.follow(move),
      connected: () => this.state.set(null),
      countExtra: (chat) => this.limiter.count(chat, Date.now()),
      disconnected: (reason, { slotsLost, forGood, since } = {}) => {
        this.state.set(reason, since);
        if (forGood) {
          this.stopping.abort();
          void this.state.stop();
        }
        // Should this fail, each stream still learns of the loss at its next frame.
        if (slotsLost)
          parley.channels.detach(name).catch((error: unknown) => {
            log.warn('Could not detach a channel', { channel: name, cause: causeOf(error) });
          });
      },
    };
  }

  private async receive(message: ChatMessage): Promise<void> {
    try {
      await this.intake.message({ ...message, chat: await this.recovery.nameOf(message.chat) });
    } catch (error) {
      if (!this.client.apologise) throw error;
      this.worker.log.error('Could not hand a message to Temporal', {
        channel: this.channel.name,
        cause: causeOf(error),
      });
      await this.client.apologise(message);
    }
  }

  /** Gives the failure, if there is one. */
  private async check(): Promise<Error | undefined> {
    return this.client.check?.().then(
      () => undefined,
      (error: unknown) => (error instanceof Error ? error : new Error(causeOf(error))),
    );
  }

  private async keepChecking(first: Error | undefined): Promise<void> {
    const { signal } = this.stopping;
    for (let failure = first; ; failure = await this.check()) {
      this.state.set(failure ? causeOf(failure) : null);
      this.checkAt = after(Date.now(), failure ? 0 : CHECK_EVERY.connectedS);
      do await rest(CHECK_EVERY.disconnectedS * 1000, signal);
      while (Date.now() < this.checkAt && !signal.aborted);
      if (signal.aborted) return;
    }
  }
}
