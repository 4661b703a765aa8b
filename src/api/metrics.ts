import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { readChannelStates } from '../client/chats/channel-state';
import type { ClientContext } from '../client/context';
import { countPollingWorkers, type MetricsSnapshot } from '../temporal/metrics';
import { readPauses } from '../temporal/pauses';

/** Scrapes that come closer together than this share one snapshot. */
const FRESH_MS = 2000;

/** Figures for the whole deployment, so every API process reports the same ones. */
export class Metrics {
  private readonly registry = new Registry();
  readonly contentType = this.registry.contentType;

  private readonly openWaits = new Gauge({
    name: 'parley_open_waits',
    help: 'Resources that are waiting for a person, a host or an agent',
    labelNames: ['flow', 'status'],
    registers: [this.registry],
  });
  private readonly unknownActions = new Gauge({
    name: 'parley_unknown_actions',
    help: 'Actions whose outcome is unknown, and that wait for an operator',
    registers: [this.registry],
  });
  private readonly pauses = new Gauge({
    name: 'parley_pauses',
    help: 'Pauses in force, each of which holds some actions or all',
    registers: [this.registry],
  });
  private readonly workers = new Gauge({
    name: 'parley_workers_polling',
    help: 'Workers that have asked Temporal for work in the last 75 seconds',
    registers: [this.registry],
  });
  private readonly channels = new Gauge({
    name: 'parley_channel_connected',
    help: 'Whether a channel can reach its platform',
    labelNames: ['channel', 'platform'],
    registers: [this.registry],
  });

  private readonly outcomes = new Counter({
    name: 'parley_outcomes_total',
    help: 'Resources that have ended since this process started',
    labelNames: ['flow', 'status'],
    registers: [],
  });
  private readonly timeToAnswer = new Histogram({
    name: 'parley_time_to_answer_seconds',
    help: 'From the asking of a clarification to its answer',
    buckets: [1, 5, 15, 60, 300, 900, 3600, 14_400, 86_400, 604_800],
    registers: [],
  });
  private readonly refreshLateness = new Histogram({
    name: 'parley_refresh_lateness_seconds',
    help: "How late a stream's latest refresh went out, sampled at each scrape",
    buckets: [0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30],
    registers: [],
  });
  private readonly journalLag = new Gauge({
    name: 'parley_journal_lag_seconds',
    help: 'The journal is known to be complete up to this long ago',
    registers: [],
  });
  private readonly unreadRuns = new Gauge({
    name: 'parley_journal_unread_runs',
    help: 'Workflows that the journal lacks because it cannot decode them',
    registers: [],
  });

  /** Each stream's count of refreshes when it was last sampled. */
  private sampled = new Map<string, unknown>();
  private refreshing?: Promise<void>;
  private freshUntil = 0;

  constructor(private readonly context: ClientContext) {
    const ofJournal = [this.outcomes, this.timeToAnswer, this.refreshLateness, this.journalLag, this.unreadRuns];
    if (context.journal) for (const metric of ofJournal) this.registry.registerMetric(metric);
  }

  async text(): Promise<string> {
    if (Date.now() >= this.freshUntil) {
      await (this.refreshing ??= this.refresh().finally(() => (this.refreshing = undefined)));
    }
    return this.registry.metrics();
  }

  private async refresh(): Promise<void> {
    this.workers.set(await countPollingWorkers(this.context));
    this.pauses.set((await readPauses(this.context)).length);
    for (const { name, platform, connected } of await readChannelStates(this.context)) {
      if (platform !== null) this.channels.set({ channel: name, platform }, Number(connected));
    }
    this.applySnapshot(await this.context.catalog.metrics());
  }

  private applySnapshot({ waiting, unknownActions, ended, openStreams, journal }: MetricsSnapshot): void {
    if (journal) this.journalLag.set(journal.lagS);
    if (journal?.unreadRuns !== undefined) this.unreadRuns.set(journal.unreadRuns);
    for (const { flow, status, count } of waiting) this.openWaits.set({ flow, status }, count);
    this.unknownActions.set(unknownActions);
    for (const { flow, row } of ended) {
      this.outcomes.inc({ flow, status: row.status });
      if (row.status === 'answered' && typeof row.responded_at === 'string') {
        this.timeToAnswer.observe(Math.max(Date.parse(row.responded_at) - Date.parse(row.created_at), 0) / 1000);
      }
    }
    for (const { id, refreshes, refresh_late_s } of [...openStreams, ...ended.map(({ row }) => row)]) {
      const isNew = Boolean(refreshes) && this.sampled.get(id) !== refreshes;
      if (isNew && typeof refresh_late_s === 'number') this.refreshLateness.observe(refresh_late_s);
    }
    this.sampled = new Map(openStreams.map(({ id, refreshes }) => [id, refreshes]));
    this.freshUntil = Date.now() + FRESH_MS;
  }
}
