import fc from 'fast-check';
import { roomFlow } from '../../src/domain/rooms/flow';
import { withoutMention } from '../../src/domain/rooms/mentions';
import { draftOf } from '../../src/domain/rooms/replies';
import { MEMBERS, outline, Simulation } from './simulation';

const pause = (more = {}) => ({
  kind: 'paused',
  request: { value: {} },
  state: { value: 'here' },
  ranS: 2,
  mentions: [],
  ...more,
});
const ended = (message?) => ({ is: 'ended', outcome: { value: { status: 'done' } }, ...(message && { message }) });
const tasksOf = (room, kind) => roomFlow.tasks(room.state).filter((task) => task.kind === kind);
const report = (room, result) => room.input({ kind: 'waited', key: tasksOf(room, 'wait')[0].key, result });
const offered = (room, more) =>
  room.input({ kind: 'offered', seq: tasksOf(room, 'offer')[0].input.seq, decided: false, withStaff: [], ...more });

/** A room in which ada waits for `act_1` in the thread `t`. */
function waiting(text = '@ada') {
  const room = new Simulation();
  room.post(text);
  room.play(['ada', pause({ text: 'One moment' })]);
  report(room, { is: 'pending', id: 'act_1' });
  return room;
}

function settle(room, message?) {
  room.send('parleySettled', 'act_1');
  report(room, ended(message));
}

test('a waiting turn runs nothing, leaves its member free, and resumes with the outcome and its state', () => {
  const room = waiting();
  expect(room.last(2)).toEqual(['ada: One moment', 'turn.waiting ada 0']);
  expect(roomFlow.tasks(room.state)).toEqual([]);
  room.post('@ada', { thread_id: 'u' });
  settle(room);
  expect(room.turns.map(({ input }) => input.threadId)).toEqual(['u']);
  room.play(['ada', 'Elsewhere']);
  expect(room.turns[0].input).toMatchObject({
    threadId: 't',
    attempt: 2,
    progress: { pauses: 1, ranS: 2, state: { value: 'here' }, outcome: ended().outcome },
  });
  room.play(['ada', 'Done']);
  expect(room.last(5)).toEqual([
    'turn.resumed ada 0',
    'settled answered',
    'ada: Done',
    'turn.settled ada 0',
    'settled answered',
  ]);
});

test('the round goes on past a waiting member, who takes no second turn when mentioned', () => {
  const room = waiting('@ada @linus');
  room.play(['linus', 'What does @ada say?']);
  expect([room.running, room.state.room.discussions.length]).toEqual([[], 1]);
});

test('a refused request goes straight back to the agent, and the log shows no wait', () => {
  const room = new Simulation();
  room.post('@ada');
  room.play(['ada', pause()]);
  report(room, ended());
  room.play(['ada', 'Sorry']);
  expect(outline(room.log)).toEqual([
    'user: @ada',
    'turn.started ada 0',
    'ada: Sorry',
    'turn.settled ada 0',
    'settled answered',
  ]);
});

test('a message that decides the request supersedes nothing, even if the outcome is heard of first', () => {
  const room = waiting();
  room.post('yes');
  settle(room);
  expect(room.running).toEqual([]);
  offered(room, { decided: true });
  expect(room.last(2)).toEqual(['user: yes', 'turn.resumed ada 0']);
});

test('a message that decides nothing supersedes, and the request is withdrawn', () => {
  const room = waiting();
  room.post('@linus something else');
  offered(room);
  expect(room.last(3)).toEqual([
    'turn.cancelled ada 0 superseded',
    'superseded newer_message ada',
    'turn.started linus 0',
  ]);
  expect(tasksOf(room, 'wait')[0].input).toMatchObject({ id: 'act_1', withdraw: true });
});

test('while only staff are to decide, the customer can go on talking', () => {
  const room = waiting();
  for (const text of ['@linus how long?', '@grace and you?']) {
    room.post(text);
    offered(room, { withStaff: ['act_1'] });
  }
  expect(room.payloads('turn.cancelled').map(({ member_id }) => member_id)).toEqual(['linus']);
  room.play(['grace', 'A day']);
  settle(room);
  expect(room.running).toEqual(['ada']);
});

test('messages sent before the request exists wait for it, and are offered in order', () => {
  const room = new Simulation();
  room.post('@ada');
  room.play(['ada', pause()]);
  const seqs = ['one', 'two'].map((text) => room.post(text).result.seq);
  expect(tasksOf(room, 'offer')).toEqual([]);
  report(room, { is: 'pending', id: 'act_1' });
  for (const seq of seqs) {
    expect(tasksOf(room, 'offer').map(({ input }) => input.seq)).toEqual([seq]);
    offered(room, { decided: true });
  }
});

test.each(['stop', 'close'])("after %s, a confirmed action's outcome is still posted", (command) => {
  const room = waiting();
  room.send(command);
  report(room, { is: 'pending', id: 'act_1' });
  expect(roomFlow.finished(room.state)).toBe(false);
  settle(room, 'Refunded');
  expect([room.last(), roomFlow.finished(room.state)]).toEqual([['ada: Refunded'], command === 'close']);
});

test.each([
  ['is superseded', (room) => room.post('thanks')],
  ['fails', (room) => room.play(['ada', { kind: 'failed', reason: 'agent_error', cause: '' }])],
  ['passes', (room) => room.play(['ada', 'pass'])],
])('a resumed turn that %s before it tells the outcome has it posted', (_what, act) => {
  const room = waiting();
  settle(room, 'Refunded');
  act(room);
  expect(room.payloads('message.member').map(({ text }) => text)).toEqual(['One moment', 'Refunded']);
});

test('a resource that sends no signal is read after 15 s, and a signal that overtakes its report is not lost', () => {
  const room = waiting();
  room.wait(15);
  expect(tasksOf(room, 'wait')).toHaveLength(1);

  const early = new Simulation();
  early.post('@ada');
  early.play(['ada', pause()]);
  early.send('parleySettled', 'act_1');
  report(early, { is: 'pending', id: 'act_1' });
  expect(tasksOf(early, 'wait')).toHaveLength(1);
});

test('a stop with a thread ends only that thread, and says who sent it', () => {
  const room = new Simulation();
  room.post('@ada');
  room.post('@linus', { thread_id: 'u' });
  room.send('stop', { thread_id: 'u', by: 'pat' });
  expect([room.running, room.payloads('room.stop_requested')]).toEqual([['ada'], [{ by: 'pat', thread_id: 'u' }]]);
});

test('whatever happens, every request is followed to its end, and a confirmed outcome is never left untold', () => {
  const move = fc.tuple(
    fc.constantFrom(
      'post',
      'post',
      'pause',
      'pause',
      'speak',
      'lose',
      'pending',
      'pending',
      'end',
      'signal',
      'offer',
      'stop',
      'wait',
      'leave',
    ),
    fc.nat(5),
  );
  const holds = fc.property(fc.array(move, { minLength: 20, maxLength: 80 }), (moves) => {
    const room = new Simulation();
    const confirmed = [];
    const idOf = ({ taskId, pause }) => `act_${taskId}_${pause}`;
    const act = ([name, n]) => {
      const [turn, wait, offer] = ['turn', 'wait', 'offer']
        .map((kind) => tasksOf(room, kind))
        .map((all) => all[n % all.length]);
      if (name === 'post') room.post(['@ada', '@all', 'yes'][n % 3], { thread_id: 'tu'[n % 2] });
      if (name === 'stop') room.send('stop', n ? { thread_id: 't' } : {});
      if (name === 'leave') room.send('update', { members: MEMBERS.slice(n % 2) });
      if (name === 'wait') room.wait(50_000);
      if (name === 'signal') for (const each of room.state.room.waits ?? []) room.send('parleySettled', idOf(each));
      if (name === 'pause' && turn) room.end(turn, pause(n % 2 && { text: 'Wait' }));
      if (name === 'speak' && turn) room.end(turn, 'Told');
      if (name === 'lose' && turn) room.end(turn, { kind: 'lost', reason: 'worker_lost', retrySafe: n > 2 });
      if (name === 'offer' && offer)
        offered(room, { decided: n > 3, withStaff: n > 1 ? offer.input.targets.map(({ id }) => id) : [] });
      if (name === 'pending' && wait)
        room.input({ kind: 'waited', key: wait.key, result: { is: 'pending', id: idOf(wait.input) } });
      if (name === 'end' && wait) {
        confirmed.push({ taskId: wait.input.taskId, after: room.log.length });
        room.input({ kind: 'waited', key: wait.key, result: ended('Refunded') });
      }
      expect(new Set(room.running).size).toBe(room.turns.length);
    };
    moves.forEach(act);
    const { room: last } = room.state;
    for (
      let step = 0;
      step < 50 * (last.discussions.length + 1) &&
      (roomFlow.view(room.state).open_discussions > 0 || room.state.room.waits?.length);
      step++
    ) {
      for (const name of ['offer', 'end', 'speak', 'wait']) act([name, 0]);
    }

    expect(room.state.room).toMatchObject({ discussions: [] });
    expect([...(room.state.room.waits ?? []), ...(room.state.room.offers ?? [])]).toEqual([]);
    expect(new Set(room.log.map(({ event_id }) => event_id)).size).toBe(room.log.length);
    for (const { task_id } of room.payloads('turn.started')) {
      expect(
        room.log.filter(({ kind, payload }) => payload.task_id === task_id && /settled|failed|cancelled/.test(kind)),
      ).toHaveLength(1);
    }
    for (const { taskId, after } of confirmed) {
      expect(
        room.log.slice(after).some(({ kind, payload }) => kind === 'message.member' && payload.task_id === taskId),
      ).toBe(true);
    }
  });
  fc.assert(holds, { seed: 5, numRuns: 100 });
});

test.each([
  ['@billing yes', 'yes'],
  ['Yes @Billing Team', 'Yes'],
  ['＠BILLING，确认', '确认'],
  ['@billing님 네', '네'],
  ['@shipping yes, kim@billing.example', '@shipping yes, kim@billing.example'],
])('without the mention of billing, %j is %j', (text, rest) => {
  expect(withoutMention(text, { handle: 'billing', display_name: 'Billing Team' })).toBe(rest);
});

test('no draft shows reasoning or a pass, however it is cut', () => {
  const draftsOf = (reply) => [...reply].flatMap((_, end) => draftOf(reply.slice(0, end + 1)) ?? []);
  for (const reply of ['**Pass.**', '<think>Shall I?</think>\n(pass)']) expect(draftsOf(reply)).toEqual([]);
  expect(draftsOf('<think>Hm</think>Past')).toEqual(['Past']);
});
