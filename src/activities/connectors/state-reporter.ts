import { setTimeout as sleep } from 'node:timers/promises';
import type { MetricGauge } from '@temporalio/common';
import { reportChannel } from '../../client/chats/channel-state';
import type { ClientContext } from '../../client/context';
import type { ConnectorHost } from '../../config/platforms/connector';
import { REPORT_EVERY_S, type ChannelReport } from '../../domain/shared/registers';
import { oneLine } from '../../domain/shared/text';

const RETRY_MS = 250;
/** A new state is reported again after this long, to overwrite the report of an owner that this one has just evicted. */
const SECOND_REPORT_MS = 1500;

/** Tells Temporal, the log and the worker's metrics whether one channel is connected. */
export class StateReporter {
  private report?: ChannelReport;
  private wake = new AbortController();
  private stopped = false;
  private running?: Promise<void>;

  constructor(
    private readonly context: ClientContext,
    private readonly channel: string,
    private readonly log: ConnectorHost['log'],
    private readonly gauge: MetricGauge,
  ) {}

  get connected(): boolean {
    return this.report?.connected ?? false;
  }

  /** `reason` says why the channel is not connected, and is null if it is. */
  set(reason: string | null): void {
    const { channel, report: before } = this;
    const connected = reason === null;
    const shown = reason && oneLine(reason, 500);
    if (this.stopped || before?.reason === shown) return;
    this.report = { connected, since: before?.connected === connected ? before.since : Date.now(), reason: shown };
    this.gauge.set(Number(connected), { channel });
    if (connected) this.log.info(`Channel "${channel}" is connected`);
    else this.log.warn(`Channel "${channel}" is not connected`, { cause: shown });
    this.wake.abort();
    this.running ??= this.keepReporting();
  }

  /** Sends the latest state if Temporal does not have it yet, and then no more. */
  async stop(): Promise<void> {
    this.stopped = true;
    this.wake.abort();
    await this.running;
  }

  private async keepReporting(): Promise<void> {
    let sent: ChannelReport | undefined;
    let failures = 0;
    while (this.report) {
      const { report } = this;
      if (this.stopped && (report === sent || failures > 0)) return;
      this.wake = new AbortController();
      const taken = await reportChannel(this.context, this.channel, report).catch(() => false);
      failures = taken ? 0 : failures + 1;
      const repeatMs = report === sent ? REPORT_EVERY_S * 1000 : SECOND_REPORT_MS;
      const waitMs = taken ? repeatMs : Math.min(RETRY_MS * failures, REPORT_EVERY_S * 1000);
      if (taken) sent = report;
      if (!this.stopped) await sleep(waitMs, undefined, { signal: this.wake.signal }).catch(() => undefined);
    }
  }
}
