import { upsertMemo, upsertSearchAttributes } from '@temporalio/workflow';
import type { SharedActivities } from '../../activities/shared';
import type { Verdict } from '../../domain/shared/commands';
import type { Flow, FlowTypes } from '../../domain/shared/flow';
import {
  changesBetween,
  keywordsFor,
  storedSummary,
  SUMMARY_MEMO,
  UPDATE_MEMO,
  type StoredSummary,
  type Update,
} from '../../domain/shared/record';
import { jsonBytes } from '../../domain/shared/text';
import { local } from './local';

/** With the summary beside it, an update of this size keeps the memo under the 2 KiB at which Temporal warns. */
const MAX_MEMO_UPDATE_BYTES = 1200;

/** Writes each change of the resource to the history, where it can be read with no worker. */
export class Recorder<T extends FlowTypes> {
  private summary?: StoredSummary;

  constructor(
    private readonly flow: Flow<T>,
    private resource: T['resource'],
    /** Whether the run began with its memo and search attributes in place. */
    listed: boolean,
  ) {
    if (listed) this.summary = storedSummary(flow, resource);
  }

  async record(resource: T['resource'], verdicts: Verdict[]): Promise<void> {
    const update: Update = { ...changesBetween(this.resource, resource), ...(verdicts.length > 0 && { verdicts }) };
    this.resource = resource;

    const memo: Record<string, unknown> = {};
    if (jsonBytes(update) > MAX_MEMO_UPDATE_BYTES)
      await local<SharedActivities>('Record a change').parleyRecord(update);
    else if (Object.keys(update).length > 0) memo[UPDATE_MEMO] = update;

    const summary = storedSummary(this.flow, resource);
    if (JSON.stringify(summary) !== JSON.stringify(this.summary)) memo[SUMMARY_MEMO] = summary;
    if (Object.keys(memo).length > 0) upsertMemo(memo);
    if (summary.status !== this.summary?.status) {
      upsertSearchAttributes(keywordsFor(summary.status, this.summary ? null : summary.session_id));
    }
    this.summary = summary;
  }
}
