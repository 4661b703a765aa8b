import { roomFlow } from '../../src/domain/rooms/flow';
import { LED, MEMBERS, outline, Simulation } from './simulation';

const FAILED = { kind: 'failed', reason: 'agent_error', cause: 'boom' };
const LOST = { kind: 'lost', reason: 'worker_lost', retrySafe: false };
const pick = (...assign) => JSON.stringify({ assign });
const deferred = (room) => ({ task_id: room.payloads('turn.deferred').at(-1).task_id });

function asked(text, settings = {}, more = {}) {
  const room = new Simulation(settings);
  room.post(text, more);
  return room;
}

test('a message with no mention goes to all in roster order, and a pass posts nothing', () => {
  const room = asked('hi');
  room.play(['ada', 'hello'], ['linus', ' (Pass). '], ['grace', '']);
  expect(outline(room.log)).toEqual([
    'user: hi',
    ...['turn.started ada 0', 'ada: hello', 'turn.settled ada 0'],
    ...['turn.started linus 0', 'turn.settled linus 0', 'turn.started grace 0', 'turn.settled grace 0'],
    'settled answered',
  ]);
  expect(room.payloads('turn.settled').map(({ passed }) => passed)).toEqual([false, true, true]);
  for (const { payload } of room.log.slice(1)) {
    expect(payload).toMatchObject({ thread_id: 't', discussion_event_id: room.log[0].event_id });
  }
});

test.each([
  ['a plain message', 'hi', {}, LED, 'turn.started ada routing'],
  ['a mention', '@grace @linus', {}, LED, 'turn.started linus 0'],
  ['@all', '@all hi', {}, LED, 'turn.started ada 0'],
  ['a room that routes to everyone', 'hi', {}, { lead_member_id: 'grace' }, 'turn.started ada 0'],
  ['a scheduled post with no mention', 'hi', { scheduled: true }, LED, 'settled no_mentions'],
  ['a scheduled mention', '@grace', { scheduled: true }, LED, 'turn.started grace 0'],
])('who is woken first by %s', (_, text, more, settings, first) => {
  expect(asked(text, settings, more).last()).toEqual([first]);
});

test('a follow-up goes to everyone, unless follow-ups go to the lead too', () => {
  for (const [follow_ups, first] of [
    [null, 'turn.started ada 0'],
    ['lead', 'turn.started ada routing'],
  ]) {
    const room = asked('@grace hi', { ...LED, follow_ups });
    room.play(['grace', 'hello']);
    room.post('and then?');
    expect(room.last()).toEqual([first]);
  }
});

test('with its lead gone, a room acts as everyone, even for a message that was waiting for the lead', () => {
  const room = asked('first', LED);
  room.post('waiting', { thread_id: 'u' });
  room.send('update', { members: MEMBERS.slice(1) });
  expect(room.last()).toEqual(['turn.started linus 0']);
  room.play(['linus', 'pass']);
  room.post('later', { thread_id: 'v' });
  expect(room.last()).toEqual(['turn.started linus 0']);
});

test('the pick is recorded before the receipt, and never shown as a message', () => {
  const room = asked('hi', LED);
  room.play(['ada', `Sure! ${pick('grace', 'linus')}`]);
  expect(room.last(3)).toEqual(['assigned linus,grace', 'turn.settled ada routing', 'turn.started linus 0']);
  expect(room.payloads('message.member')).toEqual([]);
});

test.each([
  [pick('all'), 'turn.settled ada routing'],
  [FAILED, 'turn.failed ada routing agent_error'],
])('routing never broadcasts: %j leaves the message to the lead alone', (reply, receipt) => {
  const room = asked('hi', LED);
  room.play(['ada', reply]);
  expect(room.last(3)).toEqual(['assigned ada by fallback', receipt, 'turn.started ada 0']);
  room.play(['ada', 'pass']);
  expect(room.last()).toEqual(['settled unanswered']);
});

test('a message waits while its routing is deferred, and is the lead’s once that is discarded', () => {
  const room = asked('hi', LED);
  room.play(['ada', LOST]);
  expect(room.running).toEqual([]);
  room.send('discard', deferred(room));
  expect(room.last(2)).toEqual(['turn.cancelled ada routing discarded', 'turn.started ada 0']);
  expect(room.payloads('room.assignment')).toEqual([]);
});

test('a routing turn has seen up to the message only, and task ids do not depend on names', () => {
  const started = ['Ops', 'Renamed'].map((name) => {
    const room = asked('hi', { ...LED, name });
    room.play(['ada', pick('ada')]);
    return room.payloads('turn.started');
  });
  expect(started[0].map(({ seen_through_seq }) => seen_through_seq)).toEqual([0, 1]);
  expect(started[0][0].task_id).not.toBe(started[0][1].task_id);
  expect(started[1]).toEqual(started[0]);
});

test('a later round is those mentioned and silent since, rotated, and fixed when it starts', () => {
  const room = asked('hi');
  room.play(['ada', '@linus? And note to self, @ada'], ['linus', 'here'], ['grace', '@ada @linus']);
  room.play(['linus', '@grace'], ['ada', 'ok'], ['grace', 'done']);
  const turns = room.payloads('turn.started').map(({ member_id, round }) => member_id + round);
  expect(turns).toEqual(['ada0', 'linus0', 'grace0', 'linus1', 'ada1', 'grace2']);
  expect(room.last()).toEqual(['settled answered']);
});

test('a round in which nobody posts settles the discussion', () => {
  const room = asked('@ada');
  room.play(['ada', '@linus?'], ['linus', 'pass']);
  expect(room.last()).toEqual(['settled answered']);
});

test('the lead gets a turn when all it picked pass or fail, unless it was one of them', () => {
  const room = asked('hi', LED);
  room.play(['ada', pick('linus', 'grace')], ['linus', 'pass'], ['grace', FAILED], ['ada', 'I will']);
  expect(room.last()).toEqual(['settled answered']);
  room.post('again', { thread_id: 'u' });
  room.play(['ada', pick('ada', 'grace')], ['ada', 'pass'], ['grace', 'pass']);
  expect(room.last()).toEqual(['settled unanswered']);
});

test('max_rounds bounds a discussion, and continue goes on counting rounds, once', () => {
  const room = asked('@ada');
  room.play(['ada', '@linus'], ['linus', '@ada'], ['ada', '@linus']);
  expect(room.last()).toEqual(['bounded max_rounds linus']);
  room.send('update', { max_rounds: 1 });
  room.send('continue', { thread_id: 't' });
  expect(room.last()).toEqual(['turn.started linus 3']);
  expect(room.send('continue', { thread_id: 't' }).refusal.code).toBe('not_active');
  room.play(['linus', '@ada'], ['ada', '@linus'], ['linus', '@grace']);
  expect(room.last()).toEqual(['bounded max_rounds grace']);
  room.post('@ada never mind');
  expect(room.send('continue', { thread_id: 't' }).refusal.code).toBe('not_active');
});

test('max_messages bounds a discussion in mid-round, but not one with nobody waiting', () => {
  const room = asked('hi', { max_messages: 2 });
  room.play(['ada', 'a'], ['linus', '@ada']);
  expect(room.last()).toEqual(['bounded max_messages ada,grace']);
  room.send('continue', { thread_id: 't' });
  room.play(['grace', 'c'], ['ada', 'd']);
  expect(room.last()).toEqual(['settled answered']);
});

test('one turn runs per member and per thread, and threads do not otherwise wait', () => {
  const room = asked('@ada');
  room.post('@ada', { thread_id: 'u' });
  room.post('@grace', { scheduled: true });
  room.post('@linus', { thread_id: 'v' });
  expect(room.running).toEqual(['ada', 'linus']);
  room.play(['ada', 'done']);
  expect(room.running).toEqual(['ada', 'grace', 'linus']);
});

test('a discussion keeps its settings, but a member who has left takes no further turn', () => {
  const room = asked('hi');
  room.send('update', { name: 'New', max_messages: 1, members: [MEMBERS[0], MEMBERS[2], { handle: 'x', agent: 'x' }] });
  expect(Object.keys(room.payloads('room.updated')[0])).toEqual(['name', 'members', 'max_messages']);
  room.play(['ada', '@linus @x']);
  expect(room.turns[0].input.settings.name).toBe('Ops');
  room.play(['grace', 'b']);
  expect(room.last()).toEqual(['settled answered']);
  expect(room.state.room.editions).toEqual({});
});

test('a newer message supersedes the discussion, and a late result is never posted', () => {
  const room = asked('hi');
  const [late] = room.turns;
  room.post('@ada no, this');
  room.end(late, 'too late');
  expect(room.last(4)).toEqual([
    'user: @ada no, this',
    'turn.cancelled ada 0 superseded',
    'superseded newer_message ada,linus,grace',
    'turn.started ada 0',
  ]);
});

test('stop ends everything before it, and later messages run as usual', () => {
  const room = asked('@ada');
  room.post('@ada', { thread_id: 'u' });
  room.send('stop', { by: 'kim' });
  room.post('@ada', { thread_id: 'v' });
  expect(room.last(6)).toEqual([
    ...[
      'room.stop_requested',
      'turn.cancelled ada 0 stopped',
      'stopped stop_requested ada',
      'stopped stop_requested ada',
    ],
    ...['user: @ada', 'turn.started ada 0'],
  ]);
});

test('a deferred turn holds up neither the round nor its member, only the end', () => {
  const room = asked('hi');
  const [first] = room.turns;
  room.play(['ada', LOST], ['linus', FAILED], ['grace', '@ada'], ['ada', 'in round 1']);
  expect(room.payloads('room.activity')).toEqual([]);
  room.send('retry', deferred(room));
  room.end(first, 'from the first attempt');
  room.play(['ada', 'retried']);
  expect(room.last(4)).toEqual(['turn.started ada 0', 'ada: retried', 'turn.settled ada 0', 'settled answered']);
  expect(room.send('retry', deferred(room)).refusal.code).toBe('not_active');
});

test('a deferred turn is discarded in time, and the lead then takes the message', () => {
  const room = asked('hi', LED);
  room.play(['ada', pick('grace')], ['grace', LOST]);
  room.wait(599);
  expect(room.running).toEqual([]);
  room.wait(1);
  expect(room.last(2)).toEqual(['turn.cancelled grace 0 defer_timeout', 'turn.started ada 0']);
});

test.each([
  [599, undefined],
  [601, 'not_active'],
])('a retry received after %d s is judged by that time, however late it is seen', (afterS, code) => {
  const room = asked('@ada');
  room.play(['ada', LOST]);
  const at = room.now + afterS * 1000;
  room.now += 9_000_000;
  expect(room.send('retry', deferred(room), { at }).refusal?.code).toBe(code);
});

test('a retry-safe agent is tried once more by itself before it is deferred', () => {
  const room = asked('@ada');
  room.play(['ada', { ...LOST, retrySafe: true }], ['ada', { ...LOST, retrySafe: true }]);
  expect(room.last(3)).toEqual(['turn.started ada 0', 'turn.started ada 0', 'turn.deferred ada 0 worker_lost']);
});

test('a repeated post gets its first answer, even once the room is closed, and another body is refused', () => {
  const room = new Simulation();
  const send = (text) => room.send('post', { text, by: 'kim' }, { id: 'key' });
  const { result } = send('hi');
  room.send('close');
  expect(send('hi').result).toEqual(result);
  expect(send('other').refusal.code).toBe('key_reused');
  expect(room.post('late').refusal.code).toBe('not_active');
  expect(room.payloads('message.user')).toHaveLength(1);
  expect(roomFlow.finished(room.state)).toBe(true);
});

test('a new workflow under an old id ends the old discussions and carries on the log', () => {
  const room = asked('@ada');
  room.open('another run', { name: 'Again' });
  room.post('@linus');
  expect(room.last(5).slice(1, 3)).toEqual(['stopped closed ada', 'room.updated']);
  expect(roomFlow.view(room.state)).toMatchObject({ name: 'Again', status: 'open', last_seq: 7 });
});

test('a burst is committed in batches of bounded size, and the state does not grow with the log', () => {
  const room = new Simulation();
  const big = 'x'.repeat(64 * 1024);
  const sizeAfter = (count) => {
    for (let n = 0; n < count; n++) {
      room.post(`@ada ${n}`, { thread_id: null });
      room.play(['ada', n % 100 === 0 ? big : 'ok']);
    }
    return JSON.stringify(room.state).replace(/\d+/g, '0').length;
  };
  expect(sizeAfter(500)).toBe(sizeAfter(50));

  room.away = true;
  for (let n = 0; n < 12; n++) room.post(big, { scheduled: true });
  room.input({ kind: 'recalled', facts: { receipts: [], threads: [] } });
  room.input({ kind: 'committed' });
  expect(room.state.work.size).toBe(3);
});

test('a room with too many discussions refuses another, but can still be stopped', () => {
  const room = asked('@ada');
  const [discussion] = room.state.room.discussions;
  const waiting = (_, n) => ({ ...discussion, id: `d${n}`, threadId: `${n}`.repeat(40), turns: [], queue: ['ada'] });
  room.state.room.discussions.push(...Array.from({ length: 2000 }, waiting));
  expect(room.post('more', { thread_id: 'new' }).refusal.code).toBe('backlog_full');
  room.send('stop');
  expect(room.post('more', { thread_id: 'new' }).refusal).toBeUndefined();
});

test.each([
  [{ members: MEMBERS.slice(2) }, 'members'],
  [{ members: ['Straße', 'STRASSE'].map((handle) => ({ handle, agent: 'a' })) }, 'members'],
  [{ members: ['ΟΔΟΣ', 'οδος'].map((handle) => ({ handle, agent: 'a' })) }, 'members'],
  [{ members: [MEMBERS[0], { ...MEMBERS[1], id: 'ada' }] }, 'members'],
  [{ members: [MEMBERS[0], { handle: 'Ａll', agent: 'a' }] }, 'members.1.handle'],
  [{ members: [MEMBERS[0], { handle: 'two words', agent: 'a' }] }, 'members.1.handle'],
  [{ routing: 'lead' }, 'lead_member_id'],
  [{ lead_member_id: 'nobody' }, 'lead_member_id'],
])('a room with %j is refused', (settings, path) => {
  expect(() => new Simulation(settings)).toThrow(
    expect.objectContaining({ errors: [expect.objectContaining({ path })] }),
  );
});

test('a room that carries on the log of a closed one can be closed in its turn', () => {
  const room = new Simulation();
  room.send('close', {}, { id: 'close' });
  room.open('second run');
  expect(room.state.room.status).toBe('open');
  expect(room.send('close', {}, { id: 'close' }).refusal).toBeUndefined();
  expect(room.state.room.status).toBe('closed');
});

test('two equal signals that each have a time but no id are two messages', () => {
  const room = new Simulation();
  for (const id of ['signal-1-1', 'signal-2-2']) room.send('post', { text: 'Again', by: 'kim' }, { id });
  expect(room.payloads('message.user')).toHaveLength(2);
});
