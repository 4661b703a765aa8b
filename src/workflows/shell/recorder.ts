import { patched, proxySinks, upsertMemo, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import type { SharedActivities } from '../../activities/shell';
import {
  changesBetween,
  keywordsFor,
  storedSummary,
  SUMMARY_MEMO,
  UPDATE_MEMO,
  type JournalSinks,
  type Notice,
  type StoredSummary,
  type Update,
} from '../../domain/shared/record';
import { recordEvents } from '../../domain/journal/recorded-events';
import type { Verdict } from '../../domain/shared/commands';
import type { Announcement, Flow, FlowTypes } from '../../domain/shared/flow';
import { jsonBytes } from '../../domain/shared/text';
import { local } from './local';
import { startedSince } from './patches';

/** With the summary beside it, an update of this size keeps the memo under the 2 KiB at which Temporal warns. */
const MAX_MEMO_UPDATE_BYTES = 1200;

/** The events that a change emits, and their time. */
export interface Announced {
  events: Required<Announcement>[];
  at: number;
}

function placeFor(update: Update): 'activity' | 'memo' | 'nowhere' {
  if (jsonBytes(update) > MAX_MEMO_UPDATE_BYTES) return 'activity';
  return Object.keys(update).length > 0 ? 'memo' : 'nowhere';
}

/** A sink adds nothing to the history. It runs before the task commits, so it only tells the journal where to look. */
function notify(notice: Notice): void {
  // A worker that only replays has no such sink, and would log that.
  if (!workflowInfo().unsafe.isReplaying) proxySinks<JournalSinks>().parleyJournal.notify(notice);
}

/** Writes each change of the resource to the history, where it can be read with no worker. */
export class Recorder<T extends FlowTypes> {
  private summary?: StoredSummary;
  private hasRecorded = false;

  constructor(
    private readonly flow: Flow<T>,
    private resource: T['resource'],
    /** Whether the run began with its memo and search attributes in place. */
    listed: boolean,
  ) {
    if (listed) this.summary = storedSummary(flow, resource);
  }

  async record(resource: T['resource'], verdicts: Verdict[], announced: Announced): Promise<void> {
    const update = this.updateTo(resource, verdicts, announced);
    const onlySets = Object.keys(update).join() === 'set';
    if (onlySets && this.flow.isCoveredByResults?.(update, resource)) return;
    this.resource = resource;

    const memo: Record<string, unknown> = {};
    const place = placeFor(update);
    if (place === 'activity') await local<SharedActivities>('Record a change').parleyRecord(update);
    if (place === 'memo') memo[UPDATE_MEMO] = update;

    const summary = storedSummary(this.flow, resource);
    if (JSON.stringify(summary) !== JSON.stringify(this.summary)) memo[SUMMARY_MEMO] = summary;
    if (Object.keys(memo).length > 0) upsertMemo(memo);
    if (summary.status !== this.summary?.status) {
      upsertSearchAttributes(keywordsFor(summary.status, this.summary ? null : summary.session_id));
    }
    this.summary = summary;

    if (update.events) notify('events');
    else if (update.set ?? update.append) notify('quiet');
    else if (!this.hasRecorded) notify('started');
    this.hasRecorded = true;
  }

  private updateTo(resource: T['resource'], verdicts: Verdict[], announced: Announced): Update {
    const bare: Update = { ...changesBetween(this.resource, resource), ...(verdicts.length > 0 && { verdicts }) };
    if (announced.events.length === 0) return bare;
    const whole = { ...bare, events: recordEvents(resource, announced.events), at: announced.at };
    // 0.1.0 recorded no events. A patch costs a marker, so it is used only where they change the workflow's commands.
    return startedSince('0.2') || placeFor(whole) === placeFor(bare) || patched('parley-journal') ? whole : bare;
  }
}
