import fc from 'fast-check';
import { mentioned } from '../../src/domain/rooms/mentions';
import { eventReader } from '../../web/src/api/sse';
import { complete, completionAt } from '../../web/src/rooms/mentions';
import { threadsOf } from '../../web/src/rooms/threads';
import { clear, mark, merge } from '../../web/src/shared/feed';

const SEEDED = { seed: 7, numRuns: 200 };
const members = ['ada', 'Adam', '小王', 'ليلى', 'ops-2'].map((handle) => ({ handle, display_name: null, role: null }));
const offered = (text) => completionAt(text, text.length, members)?.candidates.map(({ handle }) => handle);

test('server-sent events come out whole, wherever the stream is cut', () => {
  const lineEnd = fc.constantFrom('\n', '\r\n');
  const property = fc.property(fc.array(fc.json()), fc.array(fc.nat(400)), lineEnd, (events, cuts, end) => {
    const stream = events.map((data, id) => `:\n\nid: ${id}\ndata: ${data}\n\n`.replaceAll('\n', end)).join('');
    const edges = [0, ...cuts.sort((a, b) => a - b)];
    const read = eventReader();
    expect(edges.flatMap((edge, index) => read(stream.slice(edge, edges[index + 1])))).toEqual(events);
  });
  fc.assert(property, SEEDED);
});

test('a completed mention wakes the member that was chosen, and keeps the text around it', () => {
  const [before, after] = [fc.constantFrom('', 'Hi ', '请', '(', 'a\n'), fc.constantFrom('', ' soon', '看一下', '?')];
  const property = fc.property(before, fc.constantFrom(...members), fc.nat(5), after, (head, member, typed, tail) => {
    const begun = `${head}@${member.handle.slice(0, typed).toUpperCase()}`;
    const completion = completionAt(begun + tail, begun.length, members);
    expect(completion.candidates).toContain(member);
    const { text, caret } = complete(begun + tail, completion, member.handle);
    expect([text.slice(0, caret), text.slice(caret)]).toEqual([`${head}@${member.handle} `, tail.trimStart()]);
    expect(mentioned(text, members)).toEqual([member]);
  });
  fc.assert(property, SEEDED);
});

test('completion ignores width, and offers nothing in an e-mail address or after a finished mention', () => {
  expect(offered('＠Ａ')).toEqual(['ada', 'Adam', 'all']);
  expect(['kim@a', '@ada ', '@zed', 'ada'].map(offered)).toEqual([undefined, undefined, undefined, undefined]);
});

const row = (id) => ({ id: String(id), created_at: new Date(id).toISOString() });
const ids = (entries) => entries.map((entry) => entry.row.id);

test('whatever the lists say, an open card keeps its place and none appears twice', () => {
  const property = fc.property(fc.array(fc.uniqueArray(fc.nat(30))), (lists) => {
    lists.reduce((entries, list) => {
      const next = merge(entries, list.map(row));
      expect(ids(next).slice(0, entries.length)).toEqual(ids(entries));
      expect(ids(next).sort()).toEqual([...new Set([...ids(entries), ...list.map(String)])].sort());
      return next;
    }, []);
  });
  fc.assert(property, SEEDED);
});

test('a lagging list does not bring back a cleared card, and finished cards do not pile up', () => {
  const rows = Array.from({ length: 30 }, (_, id) => row(id));
  const finished = rows.slice(1).reduce((entries, { id }) => mark(entries, id, true), merge([], rows));
  expect(ids(merge(finished, []))).toEqual(['0', ...ids(finished).slice(-20)]);
  expect(ids(merge(clear(finished), rows).filter(({ stage }) => stage !== 'cleared'))).toEqual(['0']);
});

test('only a newer message from a person takes Continue away, and an unknown kind of event is passed over', () => {
  const event = (kind, actor, payload = {}) => ({
    kind,
    actor: { kind: actor },
    payload: { thread_id: 't', ...payload },
  });
  const bounded = event('room.activity', 'room', { status: 'bounded', discussion_event_id: 'd' });
  const pausedAfter = (next) => threadsOf([bounded, next])[0].paused;
  expect(pausedAfter(event('message.user', 'schedule'))).toBe(bounded);
  expect(pausedAfter(event('turn.dreamt', 'room'))).toBe(bounded);
  expect(pausedAfter(event('message.user', 'user'))).toBeUndefined();
});
