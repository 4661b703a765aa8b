import { setTimeout as pause } from 'node:timers/promises';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import type { Section } from '../checks/check';
import { checkJournal, differingFields, type Copy, type FeedItem, type Resource } from '../checks/journal';
import { Random } from '../random';
import { inParallel, judgeOnceSettled, type World } from './workload';

const FLOWS = {
  clarification: 'parleyClarification',
  action: 'parleyAction',
  room: 'parleyRoom',
  stream: 'parleyStream',
  subagent: 'parleySubagent',
};
/** The reader hangs up after at most this long, if no fault has cut it off. */
const LONGEST_CONNECTION_MS = 4000;
const GAP_MS = 200;

/** Follows the feed through every fault, and in the end compares the journal with Temporal. */
export class JournalObserver {
  private readonly followed: FeedItem[] = [];
  private reconnections = 0;

  constructor(
    private readonly world: World,
    private readonly apiUrls: string[],
  ) {}

  /** Reads the feed as a browser would, from each API process in turn, until the run stops. */
  async follow(): Promise<void> {
    const random = new Random(this.world.seed, 'feed');
    for (; !this.world.stop.aborted; this.reconnections++) {
      const url = `${this.apiUrls[this.reconnections % this.apiUrls.length]}/v1/events`;
      const hangUp = AbortSignal.timeout(Math.ceil(random.between(GAP_MS, LONGEST_CONNECTION_MS)));
      await this.readStream(url, hangUp).catch(() => undefined);
      await pause(GAP_MS);
    }
  }

  judge(): Promise<Section> {
    const agreed = new Map<string, Copy>();
    return judgeOnceSettled(async () => {
      const workflowIds = await this.workflowIds();
      const copies = await this.copies(agreed);
      const feed = await this.wholeFeed();
      const last = feed.at(-1)?.id;
      // The reader may be ahead of that read, or on its way there.
      const readerEnd = this.followed.findIndex(({ id }) => id === last) + 1;
      const followed = this.followed.slice(0, readerEnd || undefined);
      return checkJournal({ workflowIds, copies, followed, reconnections: this.reconnections, feed });
    });
  }

  private async readStream(url: string, signal: AbortSignal): Promise<void> {
    const cursor = this.followed.at(-1)?.cursor;
    const headers = { accept: 'text/event-stream', ...(cursor && { 'last-event-id': cursor }) };
    const { ok, status, body } = await fetch(url, { headers, signal });
    // After a restore, a cursor may be refused, and the reader then starts again.
    if (status >= 400 && status < 429 && this.world.losses.length > 0) this.followed.length = 0;
    if (!ok || !body) return body?.cancel();
    for await (const { data } of body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream())) {
      this.followed.push(JSON.parse(data) as FeedItem);
    }
  }

  private async workflowIds(): Promise<string[]> {
    const ids = new Set<string>();
    const query = `WorkflowType IN (${Object.values(FLOWS)
      .map((type) => `"${type}"`)
      .join(', ')})`;
    for await (const { workflowId } of this.world.temporal.workflow.list({ query })) ids.add(workflowId);
    return [...ids];
  }

  /** A read by id replays the history, so one that has agreed with its row is not repeated. */
  private async copies(agreed: Map<string, Copy>): Promise<Copy[]> {
    const { api } = this.world;
    const copies: Copy[] = [];
    for (const flow of Object.keys(FLOWS)) {
      const rows = await api.list<Resource>(`/v1/${flow}s?expand=true`);
      const compared = await inParallel(rows, async (listed) => {
        const copy = agreed.get(listed.id) ?? {
          flow,
          listed,
          read: await api.get<Resource>(`/v1/${flow}s/${listed.id}`),
        };
        if (differingFields(copy).length === 0) agreed.set(listed.id, copy);
        return copy;
      });
      copies.push(...compared);
    }
    return copies;
  }

  private async wholeFeed(): Promise<FeedItem[]> {
    const feed: FeedItem[] = [];
    for (;;) {
      const after = feed.at(-1)?.cursor;
      const query = after === undefined ? '' : `&after=${encodeURIComponent(after)}`;
      const { items } = await this.world.api.get<{ items: FeedItem[] }>(`/v1/events?limit=200${query}`);
      if (items.length === 0) return feed;
      feed.push(...items);
    }
  }
}
