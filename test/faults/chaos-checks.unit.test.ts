import fc from 'fast-check';
import { checkActions } from '../../chaos/checks/actions';
import { checkClarifications } from '../../chaos/checks/clarifications';
import { checkControl } from '../../chaos/checks/control';
import { checkRooms } from '../../chaos/checks/rooms';
import { checkRuns } from '../../chaos/checks/runs';
import { checkStreams } from '../../chaos/checks/streams';
import { checkSystem } from '../../chaos/checks/system';
import { render, violationsIn } from '../../chaos/report';
import { scheduleOf } from '../../chaos/schedule';

const event = (seq, kind, payload) => ({ seq, event_id: `e${seq}`, kind, payload });
const LOG = [
  event(1, 'message.user', { text: 'Hello' }),
  event(2, 'turn.started', { task_id: 't' }),
  event(3, 'message.member', { task_id: 't' }),
  event(4, 'turn.settled', { task_id: 't' }),
  event(5, 'room.activity', { discussion_event_id: 'e1' }),
];
const frame = (kind, text = '') => ({ kind, subject: 's', text });

/** For each checker: a story in which all went well, and for each of its rules the ways to break it. */
const CHECKERS = {
  actions: {
    judge: ({ ledger, ...story }) => checkActions([story], ledger),
    sound: {
      order: 'o',
      commands: [
        { word: 'confirm', status: 200 },
        { word: 'decline', status: 409 },
      ],
      seen: ['retryable_failed', 'succeeded'],
      final: {
        code: 'fenced',
        status: 'succeeded',
        idempotency_key: 'k',
        customer: { id: 'c' },
        timeline: [{ event: 'executing' }],
      },
      ledger: [{ order_id: 'o', key: 'k', confirmed_by: 'c' }],
    },
    breaks: {
      'at most one ledger row per action': [(s) => s.ledger.push(s.ledger[0])],
      'no row without a confirmation': [
        (s) => (s.commands[0].status = 409),
        (s) => (s.ledger[0].confirmed_by = 'stranger'),
        (s) => (s.ledger[0].key = 'of an action that nobody confirmed'),
      ],
      'succeeded exactly where there is a row': [(s) => s.ledger.pop(), (s) => (s.final.status = 'failed')],
      'nothing left open, or unknown where there is a reconcile': [
        (s) => (s.final.status = 'unknown_outcome'),
        (s) => Object.assign(s.final, { code: 'blind', status: 'executing' }),
        (s) => Object.assign(s.final, { code: 'blind', status: 'retryable_failed' }),
      ],
      'no 200 or outcome later contradicted': [
        (s) => (s.commands[1].status = 200),
        (s) => s.commands.push({ word: 'stranger', status: 200 }),
        (s) => s.seen.push('failed'),
      ],
    },
  },
  clarifications: {
    judge: (story) => checkClarifications([story]),
    sound: {
      ids: ['a', 'a'],
      seen: ['answered by ann'],
      commands: [
        { wants: 'answered by ann', status: 200, acceptedAt: 1 },
        { wants: 'cancelled', status: 409 },
      ],
      final: { status: 'answered', response: { by: 'ann' }, expires_at: new Date(2).toISOString() },
    },
    breaks: {
      'one clarification per key': [(s) => s.ids.push('b')],
      'one outcome, the same for every waiter': [(s) => s.seen.push('answered by bob')],
      'no 200 or 409 later contradicted': [(s) => (s.commands[1].status = 200), (s) => (s.commands[0].status = 409)],
      'nothing accepted in time is lost to expiry': [
        (s) => Object.assign(s.final, { status: 'expired', response: null }),
      ],
    },
  },
  rooms: {
    judge: ({ journal, ...room }) => checkRooms([room], journal),
    sound: {
      posts: [
        { text: 'Hello', event_id: 'e1', seq: 1 },
        { text: 'Hello', event_id: 'e1' },
      ],
      followed: LOG.slice(0, 2),
      log: LOG,
      journal: [{ kind: 'agent', subject: 't' }],
    },
    breaks: {
      'no gap or repeat in a log': [(s) => s.log.splice(2, 1), (s) => (s.log[4].event_id = 'e4')],
      'what a reader saw never changes': [(s) => (s.followed[1].kind = 'turn.failed')],
      'every accepted post is there once, as promised': [
        (s) => s.posts.push({ text: 'Lost', event_id: 'e9' }),
        (s) => s.log.push(event(6, 'message.user', { text: 'Hello' })),
        (s) => (s.posts[0].seq = 2),
      ],
      'at most one message, and one final receipt, per task': [
        (s) => s.log.push(event(6, 'message.member', { task_id: 't' })),
        (s) => (s.log[3].kind = 'turn.deferred'),
      ],
      'no agent is called more often than the log says': [(s) => s.journal.push(s.journal[0])],
      'every discussion ended, once': [(s) => s.log.pop(), (s) => s.log.push(s.log[4])],
    },
  },
  streams: {
    judge: ({ journal, ...story }) => checkStreams([story], journal),
    sound: {
      accepted: ['Answer A'],
      final: { stream_id: 's', status: 'delivered', text: 'Answer A' },
      journal: [frame('refresh'), frame('finish', 'Answer A')],
    },
    breaks: {
      'no refresh after a final frame': [(s) => s.journal.reverse()],
      'no answer delivered twice': [(s) => s.journal.push(frame('send', 'Answer A'))],
      'every stream ended, and delivered exactly where its answer was shown': [
        (s) => s.journal.pop(),
        (s) => (s.final.status = 'failed'),
        (s) => s.journal.pop() && (s.final.status = 'detached'),
      ],
      'no 200 later contradicted': [(s) => s.accepted.push('Answer B'), (s) => s.accepted.push(null)],
    },
  },
  runs: {
    judge: ({ journal, ...story }) => checkRuns([story], journal),
    sound: {
      prompt: 's',
      seen: ['succeeded'],
      final: { status: 'succeeded', text: 'Did s' },
      journal: [frame('agent')],
    },
    breaks: {
      'no run is repeated': [(s) => s.journal.push(frame('agent'))],
      "a success has its own agent's answer": [(s) => s.journal.pop(), (s) => (s.final.text = 'Did another')],
      'every run ended, as its clients were told': [(s) => s.seen.push('cancelled')],
    },
  },
  control: {
    judge: ({ ledger }) => checkControl(1, ['c'], ledger),
    sound: { ledger: [1, 2].map((attempt) => ({ order_id: 'c', attempt })) },
    breaks: { 'the ledger check finds duplicates here': [(s) => s.ledger.pop()] },
  },
  system: {
    judge: checkSystem,
    sound: {
      faults: ['worker kill'],
      clients: [{ name: 'actions 0' }],
      processes: [{ name: 'api-1', deaths: [] }],
      leftovers: [{ id: 'room', type: 'parleyRoom', status: 'RUNNING', failing: [] }],
    },
    breaks: {
      'every client got to its end, with no unexpected reply': [(s) => (s.clients[0].trouble = 'answered 500')],
      'no workflow failed, or is stuck on a failing task': [
        (s) => s.leftovers[0].failing.push('on attempt 9 at its workflow task'),
        (s) => (s.leftovers[0].status = 'FAILED'),
      ],
      'no process ended by itself': [(s) => s.processes[0].deaths.push(new Date())],
    },
  },
};

test.each(Object.keys(CHECKERS))('the %s checker passes a sound story, and each of its rules can fail', (name) => {
  const { judge, sound, breaks } = CHECKERS[name];
  expect(violationsIn([judge(sound)])).toBe(0);
  expect(judge(sound).checks.map(({ rule }) => rule)).toEqual(Object.keys(breaks));
  for (const rule of Object.keys(breaks)) {
    for (const spoil of breaks[rule]) {
      const story = JSON.parse(JSON.stringify(sound));
      spoil(story);
      expect(violationsIn([judge(story)])).toBeGreaterThan(0);
      expect(render([judge(story)])).toContain(`FAIL  ${rule}`);
    }
  }
});

test('an action with no reconcile may come to rest after its client has left it unknown, but only if nothing was paid', () => {
  const { judge, sound } = CHECKERS.actions;
  const story = {
    ...sound,
    seen: ['unknown_outcome'],
    final: { ...sound.final, code: 'blind', status: 'retryable_failed' },
  };
  expect(violationsIn([judge({ ...story, ledger: [] })])).toBe(0);
  expect(violationsIn([judge(story)])).toBe(1);
});

test('a seed always means the same schedule, with the actions and faults asked for, and another seed another', () => {
  const plans = fc.record({
    seed: fc.nat(),
    actions: fc.integer({ min: 1, max: 50 }),
    faults: fc.integer({ min: 1, max: 40 }),
  });
  fc.assert(
    fc.property(plans, (plan) => {
      const steps = scheduleOf(plan);
      expect(scheduleOf(plan)).toEqual(steps);
      expect(scheduleOf({ ...plan, seed: plan.seed + 1 })).not.toEqual(steps);
      expect(steps.filter(({ workload }) => workload === 'actions')).toHaveLength(plan.actions);
      expect(steps.filter(({ kind }) => kind === 'fault')).toHaveLength(plan.faults);
    }),
    { seed: 1, numRuns: 20 },
  );
});

test('fifteen faults kill and freeze every kind of process', () => {
  const dealt = scheduleOf({ seed: 7, actions: 1, faults: 15 }).map(({ role, harm }) => `${role} ${harm}`);
  for (const role of ['worker', 'api', 'temporal', 'host', 'database']) {
    expect(dealt).toEqual(expect.arrayContaining([`${role} kill`, `${role} freeze`]));
  }
});
