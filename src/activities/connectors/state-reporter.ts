import type { MetricGauge } from '@temporalio/common';
import { latestReport, pulse, reportChannel } from '../../client/chats/channel-state';
import type { ClientContext } from '../../client/context';
import type { ConnectorChannel } from '../../config/connectors';
import { rest } from '../../config/deadline';
import type { ConnectorHost } from '../../config/platforms/connector';
import { causeOf } from '../../domain/shared/failures';
import type { ChannelReport } from '../../domain/shared/registers';
import { oneLine } from '../../domain/shared/text';

type Gap = NonNullable<ChannelReport['gap']>;

const RETRY = { stepMs: 250, mostMs: 10_000 };
/** A new state is reported again after this long, to overwrite the report of an owner that this one has just evicted. */
const SECOND_REPORT_MS = 1500;
/** Temporal forgets a poller after five minutes. From then on, the last report says when a killed process was alive. */
const REPORT_EVERY_MS = 120_000;
const MIN_PULSE_MS = 2000;

/** Tells Temporal, the log and the worker's metrics whether one channel is connected, and when it last was not. */
export class StateReporter {
  private report?: ChannelReport;
  private wake = new AbortController();
  private readonly stopping = new AbortController();
  private running?: Promise<void>;
  /** When this process first connected, and whether it has joined its own record to that of the owner before it. */
  private firstConnectedAt?: number;
  private hasTakenOver: boolean;
  /** When the connection that is now missing was last there. */
  private lostAt?: number;
  private gap?: Gap;
  private isAsking = false;

  /** `askToClickAgain` is called, until it succeeds, after a gap that has outlasted the platform's memory of clicks. */
  constructor(
    private readonly context: ClientContext,
    private readonly channel: ConnectorChannel,
    private readonly log: ConnectorHost['log'],
    private readonly gauge: MetricGauge,
    private readonly askToClickAgain: (gap: Gap) => Promise<void>,
  ) {
    this.hasTakenOver = !channel.connector.exclusive;
  }

  get connected(): boolean {
    return this.report?.connected ?? false;
  }

  /** `reason` says why the channel has not been connected `since` some time, and is null if it is connected. */
  set(reason: string | null, since = Date.now()): void {
    const { report: before } = this;
    const channel = this.channel.name;
    const connected = reason === null;
    const shown = reason && oneLine(reason, 500);
    if (this.stopping.signal.aborted || before?.reason === shown) return;
    if (connected) {
      this.firstConnectedAt ??= since;
      if (this.lostAt !== undefined) this.noteGap(this.lostAt, since);
      this.lostAt = undefined;
    } else if (before?.connected) this.lostAt = Math.max(since, before.since);
    this.report = { connected, since: before?.connected === connected ? before.since : since, reason: shown };
    this.gauge.set(Number(connected), { channel });
    if (connected) this.log.info(`Channel "${channel}" is connected`);
    else this.log.warn(`Channel "${channel}" is not connected`, { cause: shown });
    this.wake.abort();
    this.running ??= this.keepReporting();
  }

  /** Sends the latest state if Temporal does not have it yet, and then no more. */
  async stop(): Promise<void> {
    this.stopping.abort();
    this.wake.abort();
    await this.running;
  }

  private noteGap(from: number, to: number): void {
    const { exclusive, keepsClicksS = Infinity } = this.channel.connector;
    if (!exclusive || to <= from) return;
    const { gap } = this;
    const isPending = gap?.isPending === true || to - from > keepsClicksS * 1000;
    this.gap = { from: gap?.isPending ? Math.min(gap.from, from) : from, to: Math.max(to, gap?.to ?? 0), isPending };
  }

  /** A gap begins under one owner and ends under the next, so this reads the last report before it is overwritten. */
  private async takeOver(): Promise<void> {
    const earlier = await latestReport(this.context, this.channel.name);
    this.hasTakenOver = true;
    if (!earlier) return;
    const own = this.gap;
    const lostAt = earlier.connected ? earlier.aliveAt : earlier.since;
    this.gap = earlier.gap;
    if (this.firstConnectedAt === undefined) this.lostAt = lostAt;
    else this.noteGap(lostAt, this.firstConnectedAt);
    if (own) this.noteGap(own.from, own.to);
  }

  private async send(report: ChannelReport): Promise<void> {
    if (!this.hasTakenOver) await this.takeOver();
    const since = report.connected ? report.since : (this.lostAt ?? report.since);
    const isTaken = await reportChannel(this.context, this.channel.name, { ...report, since, gap: this.gap });
    if (!isTaken) throw new Error('The workflow that holds the reports is not ready');
  }

  private async keepReporting(): Promise<void> {
    let sent: ChannelReport | undefined;
    let failures = 0;
    let pulsing: Promise<void> | undefined;
    while (this.report) {
      const { report } = this;
      if (this.stopping.signal.aborted && (report === sent || failures > 0)) return;
      this.wake = new AbortController();
      failures = await this.send(report).then(
        () => 0,
        () => failures + 1,
      );
      const repeatMs = report === sent ? REPORT_EVERY_MS : SECOND_REPORT_MS;
      const waitMs = failures === 0 ? repeatMs : Math.min(RETRY.stepMs * failures, RETRY.mostMs);
      if (failures === 0) {
        sent = report;
        // Not before, or this process's own pulse would pass for that of the owner before it.
        pulsing ??= this.keepPulsing();
        void this.keepAsking();
      }
      if (!this.stopping.signal.aborted) await rest(waitMs, this.wake.signal);
    }
  }

  /** A worker's connection cannot cancel a poll, so `stop` does not wait for this. */
  private async keepPulsing(): Promise<void> {
    while (!this.stopping.signal.aborted) {
      await Promise.all([
        pulse(this.context, this.channel.name).catch(() => undefined),
        rest(MIN_PULSE_MS, this.stopping.signal),
      ]);
    }
  }

  /** The report says that this is pending until it is done, so the next owner finishes it if this one dies. */
  private async keepAsking(): Promise<void> {
    if (this.isAsking) return;
    this.isAsking = true;
    while (this.gap?.isPending && this.connected && !this.stopping.signal.aborted) {
      const { gap } = this;
      try {
        await this.askToClickAgain(gap);
        if (this.gap === gap) this.gap = { ...gap, isPending: false };
        this.report &&= { ...this.report };
        this.wake.abort();
      } catch (error) {
        this.log.warn('Could not ask people to click again', { channel: this.channel.name, cause: causeOf(error) });
        await rest(RETRY.mostMs, this.stopping.signal);
      }
    }
    this.isAsking = false;
  }
}
