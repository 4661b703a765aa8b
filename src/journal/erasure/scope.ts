import { namesCovering } from '../../config/groups';
import { chatOfRoom } from '../../temporal/chat-ids';
import { inputOf } from '../../temporal/history';
import { setMark } from '../../temporal/marks';
import { inChunks, ROWS_AT_ONCE } from '../tables';
import { groupName } from '../../domain/approvals/names';
import { nameOnChannel } from '../../domain/chats/flow';
import type { CreateErasure, Kept } from '../../domain/journal/erasure';
import { authorKey } from '../../store';
import { threadsOf } from '../../store/authors';
import type { Relation } from '../../store/journal-tables';
import { inSessions, relatedTo } from '../access';
import { userKey } from '../facts';
import type { Storage } from '../storage';
import { chatAddressIn } from './holders';
import { Recall } from './recall';
import { chatsNamedBy, findChatRooms } from './rooms';
import { addKept, findAskingRuns, rowsWithIds, withRelation, type ErasableRow } from './rows';
import type { RunFinder } from './runs';

/** The sessions that an erasure has reached. They are stored with it, since the rows that led to them are blanked. */
export interface Reach {
  /** Erased with all that is in them: the session that was named, or the subject's private chats, and their rooms. */
  whole: string[];
  /** Other sessions in which the subject wrote or was written to, such as a group chat. */
  shared: string[];
  /** Every session that has a resource to erase, and every room in which the subject wrote. */
  touched: string[];
}

export type Target = CreateErasure & { reach?: Reach };

/** A resource is the subject's own if they have one of these relations to it. */
const OWN: Relation[] = ['customer', 'responder', 'correspondent'];

function sessionsOf(rows: ErasableRow[]): string[] {
  return [...new Set(rows.flatMap(({ session_id }) => session_id ?? []))];
}

/** Decides what one erasure covers, and names in `kept` what it has to leave. */
export class Scope {
  readonly subject?: string;
  readonly reach: Reach;
  private readonly recall: Recall;
  /** The hashes of the subject's name and of their groups' names. */
  private keys: string[] = [];
  private readonly recalled = new Set<string>();

  constructor(
    private readonly storage: Storage,
    finder: RunFinder,
    private readonly id: string,
    private readonly target: Target,
  ) {
    this.subject = target.subject;
    this.reach = target.reach ?? { whole: [], shared: [], touched: [] };
    this.recall = new Recall(storage, finder);
  }

  /** Call this first. */
  async survey(): Promise<void> {
    const { storage, subject } = this;
    if (subject === undefined) return this.addWhole(this.target.session_id ?? '');
    await setMark(storage.context, 'revocation', subject);
    const { config } = storage.context;
    const lookups = Object.keys(config.groups ?? {}).map((group) =>
      namesCovering(config, subject, [groupName(group)]).catch((error: unknown) => {
        storage.warn("A group did not answer, so an erasure's `kept` may lack what was addressed to it", error);
        return [];
      }),
    );
    this.keys = [userKey(subject), ...(await Promise.all(lookups)).flat().map(authorKey)];
    await this.keep(await this.recall.person(this.keys), 'unreadable');
    // A sender whom `people` does not know is `CHANNEL:USER`, which most platforms also call their private chat.
    for (const workflowId of chatsNamedBy(storage, subject)) await this.addChat(workflowId);
    const authored = await storage.query((db) => threadsOf(db, { subject, queue: storage.queue }));
    for (const roomId of new Set(authored.map((thread) => thread.roomId))) {
      this.reach.touched.push(roomId);
      await this.addChat(chatOfRoom(roomId)?.workflowId);
    }
  }

  /** The rows to work on. A sub-agent run is found through its questions, so it must be erased before they are. */
  async rows(): Promise<ErasableRow[]> {
    if (this.subject === undefined) return this.noted(await this.rowsIn(this.reach.whole));
    const own = await this.related(...OWN);
    await this.widen(own);
    const covered = [...new Map([...own, ...(await this.inTheirChats())].map((row) => [row.id, row])).values()];
    const { withCustomer, withoutCustomer } = await findAskingRuns(this.storage, covered);
    const ofOthers = withCustomer.filter((run) => !covered.some(({ id }) => id === run.id));
    await this.keepRows(ofOthers, 'mentioned');
    await this.noted(covered);
    return withoutCustomer.length > 0 ? withoutCustomer : covered;
  }

  /** Names what still holds something of the subject, once their own resources have gone. */
  async keepTheRest(): Promise<void> {
    if (this.subject === undefined) return;
    await this.keepRows(await this.related('voter'), 'approval');
    await this.keepRows(await this.related('mentioned', 'reader'), 'mentioned');
    await this.keepRows(await this.rowsIn(this.reach.whole), 'mentioned');
    // Whoever answered a question, or was asked it, need not be whom it is about.
    const nobodys = await this.without(await this.rowsIn(this.reach.touched), ['customer', 'correspondent']);
    await this.keepRows(nobodys, 'unattributed');
  }

  async keep(ids: string[], reason: Kept['reason'], more: Partial<Kept> = {}): Promise<void> {
    const kept = ids.map((id) => ({ id, reason, ...more }));
    if (kept.length > 0) await this.storage.query((db) => addKept(db, this.id, kept));
  }

  async rowsIn(sessionIds: string[]): Promise<ErasableRow[]> {
    const { storage } = this;
    const rows: ErasableRow[] = [];
    for (const chunk of inChunks(sessionIds, ROWS_AT_ONCE)) {
      rows.push(...(await storage.query((db) => rowsWithIds(db, storage.queue, inSessions(db, chunk)))));
    }
    return rows;
  }

  private async keepRows(rows: ErasableRow[], reason: Kept['reason']): Promise<void> {
    const kept = rows.map(({ id, flow }): Kept => ({ id, reason: flow === 'room' ? 'room' : reason }));
    if (kept.length > 0) await this.storage.query((db) => addKept(db, this.id, kept));
  }

  private related(...relations: Relation[]): Promise<ErasableRow[]> {
    const { storage } = this;
    // What was put to a group is not the own of any one member.
    const keys = relations.includes('reader') ? this.keys : this.keys.slice(0, 1);
    return storage.query((db) => rowsWithIds(db, storage.queue, relatedTo(db, keys, ...relations)));
  }

  /** Those of `rows` to which nobody has one of `relations`. */
  private async without(rows: ErasableRow[], relations: Relation[]): Promise<ErasableRow[]> {
    const related = await this.storage.query((db) => withRelation(db, rows, relations));
    return rows.filter(({ id }) => !related.has(id));
  }

  /** All of a private chat but another customer's resources. Of a group, the delivered messages that answer nobody. */
  private async inTheirChats(): Promise<ErasableRow[]> {
    const shared = await this.rowsIn(this.reach.shared);
    const delivered = shared.filter(({ flow, check_at }) => flow === 'stream' && check_at === null);
    return [
      ...(await this.without(await this.rowsIn(this.reach.whole), ['customer'])),
      ...(await this.without(delivered, OWN)),
    ];
  }

  private async widen(own: ErasableRow[]): Promise<void> {
    const { whole, shared } = this.reach;
    for (const sessionId of sessionsOf(own.filter(({ flow }) => flow === 'stream'))) {
      if (whole.includes(sessionId) || shared.includes(sessionId)) continue;
      for (const workflowId of chatsNamedBy(this.storage, sessionId)) await this.addChat(workflowId);
    }
    await this.recallSessions([...whole, ...shared, ...sessionsOf(own)]);
  }

  private async addChat(workflowId: string | undefined): Promise<void> {
    if (workflowId === undefined) return;
    const address = chatAddressIn(await inputOf(this.storage.context.temporal, { workflowId }));
    if (!address) return;
    const sessionId = nameOnChannel(address.channel, address.chat);
    if (!address.group) return this.addWhole(sessionId);
    await this.keep([workflowId], 'chat', { session_id: sessionId });
    if (!this.reach.shared.includes(sessionId)) this.reach.shared.push(sessionId);
  }

  /** A chat's rooms come with it, since a room's id is the session of what its members ask. */
  private async addWhole(sessionId: string): Promise<void> {
    const sessionIds = [sessionId, ...(await findChatRooms(this.storage, sessionId))];
    this.reach.whole.push(...sessionIds.filter((id) => !this.reach.whole.includes(id)));
    await this.recallSessions(sessionIds);
  }

  private async recallSessions(sessionIds: string[]): Promise<void> {
    const fresh = sessionIds.filter((id) => !this.recalled.has(id));
    await this.keep(await this.recall.sessions(fresh), 'unreadable');
    for (const id of fresh) this.recalled.add(id);
  }

  /** Stores the reach, with the sessions of `rows`, before any of those is blanked. */
  private async noted(rows: ErasableRow[]): Promise<ErasableRow[]> {
    const { storage, reach } = this;
    // A process whose lease ran out in the middle of a step may since have blanked rows that this one never saw.
    const row = await storage.query((db) =>
      db.selectFrom('parley_erasures').select('target').where('id', '=', this.id).executeTakeFirst(),
    );
    const stored = row?.target ? (await storage.codec.decode<Target>(row.target, this.id)).reach : undefined;
    for (const part of ['whole', 'shared', 'touched'] as const)
      reach[part] = [...new Set([...reach[part], ...(stored?.[part] ?? [])])];
    reach.touched = [...new Set([...reach.touched, ...reach.whole, ...sessionsOf(rows)])];
    const text = JSON.stringify(reach);
    if (text === JSON.stringify(stored)) return rows;
    const target = await storage.codec.encode({ ...this.target, reach }, this.id);
    await storage.query((db) =>
      db
        .updateTable('parley_erasures')
        .set({ target })
        .where('id', '=', this.id)
        .where('target', 'is not', null)
        .execute(),
    );
    return rows;
  }
}
