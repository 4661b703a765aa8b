import fc from 'fast-check';
import { roomFlow } from '../../src/domain/rooms/flow';
import { LED, MEMBERS, Simulation } from './simulation';

const thread = fc.constantFrom('t', 'u');
const text = fc.constantFrom('hi', '@ada', '@linus @grace', '@all', 'pass', '{"assign": ["grace"]}');
const outcome = fc.oneof(
  { weight: 3, arbitrary: text },
  fc.constant({ kind: 'failed', reason: 'agent_error', cause: '' }),
  fc.boolean().map((retrySafe) => ({ kind: 'lost', reason: 'worker_lost', retrySafe })),
);
const move = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.tuple(fc.constant('post'), fc.record({ text, thread_id: thread, scheduled: fc.boolean() })),
  },
  { weight: 9, arbitrary: fc.tuple(fc.constant('end'), fc.nat(), outcome) },
  { weight: 2, arbitrary: fc.tuple(fc.constantFrom('retry', 'discard'), fc.nat(3)) },
  fc.tuple(fc.constant('continue'), fc.record({ thread_id: thread })),
  fc.tuple(fc.constant('update'), fc.record({ members: fc.shuffledSubarray(MEMBERS, { minLength: 2 }) })),
  fc.tuple(fc.constantFrom('stop', 'wait', 'outage')),
);
const scenario = fc.record({
  led: fc.boolean(),
  stamped: fc.boolean(),
  moves: fc.array(move, { minLength: 10, maxLength: 60, size: 'max' }),
});

/** Plays the moves. Gives the room, and for each command the state that it met. */
function play({ led, stamped, moves }) {
  const room = new Simulation({ ...(led && LED), max_rounds: 2, max_messages: 3 });
  const history = [];
  const seen = [];
  for (const [name, arg, reply] of moves) {
    seen.push(...room.turns.filter(({ key }) => !seen.some((turn) => turn.key === key)));
    if (name === 'wait') room.wait(400);
    else if (name === 'outage') room.away = !room.away;
    else if (name === 'end' && seen.length > 0) room.end(seen.slice(-2).at(arg % 2) ?? seen[0], reply);
    else if (name !== 'end') {
      const task_id = room.payloads('turn.deferred').at(arg === 0 ? -2 : -1)?.task_id ?? 'none';
      const body = name === 'post' ? { ...arg, by: 'kim' } : typeof arg === 'number' ? { task_id } : arg;
      const command = room.command(name, body, stamped ? {} : { stamped, id: `signal-1-${history.length}` });
      history.push({ state: room.state, command });
      room.input(command);
    }
    expect(new Set(room.running).size).toBe(room.turns.length);
    expect(new Set(room.turns.map(({ input }) => input.threadId)).size).toBe(room.turns.length);
  }
  room.away = false;
  room.drain();
  return { room, history };
}

test('whatever happens, every command is judged, every task has one receipt and every discussion ends', () => {
  const holds = fc.property(scenario, (input) => {
    const { room, history } = play(input);
    for (let step = 0; step < 500 && room.state.room.discussions.length > 0; step++) {
      if (room.turns[0]) room.end(room.turns[0], '@all');
      else room.wait(600);
    }
    const { log } = room;
    expect(room.verdicts.map(({ id }) => id)).toEqual(history.map(({ command }) => command.id));
    expect(log.map(({ seq }) => seq)).toEqual(log.map((_, index) => index + 1));
    expect(new Set(log.map(({ event_id }) => event_id)).size).toBe(log.length);
    for (const { task_id } of room.payloads('turn.started')) {
      const kinds = log.filter(({ payload }) => payload.task_id === task_id).map(({ kind }) => kind);
      expect(kinds.join(' ')).toMatch(
        /^(turn.started (turn.deferred )?)+(room.assignment |message.member )?turn.(settled|failed|cancelled)$/,
      );
    }
    for (const { event_id } of log.filter(({ kind }) => kind === 'message.user')) {
      expect(log.findLast(({ payload }) => payload.discussion_event_id === event_id)?.kind).toBe('room.activity');
    }
  });
  fc.assert(holds, { seed: 7, numRuns: 150 });
});

test('rewound to any point and sent its commands again, a room writes nothing and gives the same verdicts', () => {
  const holds = fc.property(scenario, fc.nat(), (input, point) => {
    const { room, history } = play(input);
    fc.pre(history.length > 0);
    const replayed = history.slice(point % history.length);
    const before = { log: [...room.log], view: roomFlow.view(room.state), turns: room.turns };
    const judged = ({ refusal, result }) => ({ refusal, result });
    const verdicts = room.verdicts.slice(-replayed.length).map(judged);
    room.state = replayed[0].state;
    const missed = room.log.slice(room.state.room.lastSeq).map(({ seq }) => String(seq));
    room.announced = [];

    for (const { command } of replayed) room.input(command.stamped ? command : { ...command, id: `${command.id}0` });
    expect({ log: room.log, view: roomFlow.view(room.state), turns: room.turns }).toEqual(before);
    expect(room.verdicts.slice(-replayed.length).map(judged)).toEqual(verdicts);
    expect(room.announced.map(({ key }) => key)).toEqual(missed);
  });
  fc.assert(holds, { seed: 11, numRuns: 150 });
});
