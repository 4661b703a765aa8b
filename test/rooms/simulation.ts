import { roomFlow } from '../../src/domain/rooms/flow';
import { resultOfReply } from '../../src/domain/rooms/replies';
import { parse } from '../../src/domain/shared/shape';

export const MEMBERS = ['ada', 'linus', 'grace'].map((handle) => ({ handle, agent: handle }));
export const LED = { routing: 'lead', lead_member_id: 'ada' };

/** One line for each event, to compare a log at a glance. */
export function outline(events) {
  return events.map(({ kind, payload: p }) => {
    if (kind === 'room.activity') return `${p.status} ${p.reason} ${p.waiting_member_ids}`.trim();
    if (kind === 'room.assignment') return `assigned ${p.member_ids}${p.fallback ? ' by fallback' : ''}`;
    if (kind === 'message.user') return `user: ${p.text}`;
    if (kind === 'message.member') return `${p.member_id}: ${p.text}`;
    if (!kind.startsWith('turn.')) return kind;
    return `${kind} ${p.member_id} ${p.lead_routing ? 'routing' : p.round} ${p.reason ?? ''}`.trim();
  });
}

/** A room's rules, run against a ledger in memory. The test plays the agents and the clock. */
export class Simulation {
  now = 1_000_000;
  log = [];
  announced = [];
  verdicts = [];
  /** While set, the database does not answer. */
  away = false;
  state;
  private stored;
  private receipts = new Map();
  private pauses = new Map();
  private sent = 0;

  constructor(settings = {}) {
    this.open('run', settings);
  }

  open(firstRunId, settings = {}) {
    const origin = { id: 'room_1', workflowId: 'room_1', firstRunId, createdAt: this.now };
    this.state = roomFlow.open({ name: 'Ops', members: MEMBERS, ...settings }, origin);
    this.drain();
  }

  input(input) {
    const { state, verdicts = [], events = [] } = roomFlow.decide(this.state, input, this.now);
    this.state = JSON.parse(JSON.stringify(state));
    this.verdicts.push(...verdicts);
    this.announced.push(...events);
    this.drain();
  }

  command(name, body = {}, stamp = {}) {
    const id = `c${++this.sent}`;
    return {
      kind: 'command',
      name,
      body: parse(roomFlow.commands[name], body),
      id,
      at: this.now,
      stamped: true,
      ...stamp,
    };
  }

  /** Gives the verdict. */
  send(name, body = {}, stamp = {}) {
    this.input(this.command(name, body, stamp));
    return this.verdicts.at(-1);
  }

  post(text, more = {}) {
    return this.send('post', { text, by: 'kim', thread_id: 't', ...more });
  }

  wait(seconds) {
    this.now += seconds * 1000;
    if (roomFlow.alarm(this.state)?.at <= this.now) this.input({ kind: 'alarm' });
  }

  get turns() {
    return roomFlow.tasks(this.state).filter(({ kind }) => kind === 'turn');
  }

  get running() {
    return this.turns.map(({ input }) => input.member.id);
  }

  /** Ends a turn with a reply, or with an outcome that is not one. */
  end({ key, input }, reply) {
    const outcome = typeof reply === 'string' ? resultOfReply(reply, input.settings.members, input.leadRouting) : reply;
    this.input({ kind: 'turned', attempt: key, outcome });
  }

  /** Plays `[member, reply]` pairs in order. Each member must be in mid-turn when its pair comes. */
  play(...moves) {
    for (const [member, reply] of moves) {
      expect(this.running).toContain(member);
      this.end(this.turns[this.running.indexOf(member)], reply);
    }
  }

  payloads(kind) {
    return this.log.filter((event) => event.kind === kind).map(({ payload }) => payload);
  }

  last(count = 1) {
    return outline(this.log.slice(-count));
  }

  drain() {
    const task = roomFlow.tasks(this.state).find(({ kind }) => !['turn', 'wait', 'offer'].includes(kind));
    if (task && !this.away) this.input(this.perform(task));
  }

  private perform(task) {
    if (task.kind === 'readMissed') return { kind: 'missedRead', events: this.log.slice(task.range.after).slice(0, 7) };
    if (task.kind === 'signalClose') return { kind: 'closeSignalled' };
    if (task.kind === 'recall') {
      const threads = task.questions.threadIds.map((threadId) => ({
        threadId,
        lastMessageSeq:
          this.log.findLast((e) => e.kind.startsWith('message') && e.payload.thread_id === threadId)?.seq ?? 0,
        paused: this.pauses.get(threadId) ?? null,
      }));
      return {
        kind: 'recalled',
        facts: { receipts: task.questions.keys.flatMap((key) => this.receipts.get(key) ?? []), threads },
      };
    }
    const { follows, room, events, receipts, pauses } = task.commit;
    if (follows !== (this.stored?.revision ?? 0)) return { kind: 'overtaken', room: this.stored };
    this.stored = room;
    this.log.push(...events);
    for (const receipt of receipts) {
      if (this.receipts.has(receipt.key)) throw new Error('A receipt was written twice');
      this.receipts.set(receipt.key, receipt);
    }
    for (const { threadId, paused } of pauses) this.pauses.set(threadId, paused);
    return { kind: 'committed' };
  }
}
