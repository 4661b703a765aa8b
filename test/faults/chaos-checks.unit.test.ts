import fc from 'fast-check';
import { checkActions } from '../../chaos/checks/actions';
import { checkApprovals } from '../../chaos/checks/approvals';
import { checkCancels } from '../../chaos/checks/cancels';
import { checkChats, PLACEHOLDER } from '../../chaos/checks/chats';
import { checkClarifications } from '../../chaos/checks/clarifications';
import { checkControl } from '../../chaos/checks/control';
import { checkGrants } from '../../chaos/checks/grants';
import { checkGuarded } from '../../chaos/checks/guarded';
import { checkJournal } from '../../chaos/checks/journal';
import { checkPayouts, checkTurns } from '../../chaos/checks/later';
import { checkLimits } from '../../chaos/checks/limits';
import { checkPauses } from '../../chaos/checks/pauses';
import { checkRepeats } from '../../chaos/checks/repeats';
import { checkRooms } from '../../chaos/checks/rooms';
import { checkRuns } from '../../chaos/checks/runs';
import { checkScenes } from '../../chaos/checks/scenes';
import { checkStreams } from '../../chaos/checks/streams';
import { checkSystem } from '../../chaos/checks/system';
import { render, summaryTable, violationsIn } from '../../chaos/report';
import { scheduleOf } from '../../chaos/schedule';
import { noSuchAgent } from '../../src/domain/subagents/agents';

const event = (seq, kind, payload) => ({ seq, event_id: `e${seq}`, kind, payload });
const LOG = [
  event(1, 'message.user', { text: 'Hello' }),
  event(2, 'turn.started', { task_id: 't' }),
  event(3, 'message.member', { task_id: 't' }),
  event(4, 'turn.settled', { task_id: 't' }),
  event(5, 'room.activity', { discussion_event_id: 'e1' }),
];
const TERMINATED = { at: 5, terminated: true };
const CANCELLED = { at: 5, terminated: false };
const vote = (by, revision, amount, status = 200) => ({ by, revision, amount, status });
const FEED = ['preparing', 'executing', 'unknown_outcome'].map((status) => ({
  id: status,
  type: `action.${status}`,
  data: { id: 'a' },
}));
const TERMINATED_ACTION = {
  id: 'a',
  workflow_id: 'a',
  status: 'unknown_outcome',
  timeline: [{ event: 'preparing' }, { event: 'denied' }, { event: 'executing' }],
};
const frame = (kind, text = '') => ({ kind, subject: 's', text });
const paid = (order, more) => ({ order, seen: [], final: { id: order, status: 'succeeded', timeline: [], ...more } });
const payment = (order_id, amount, atS, approved_by = []) => ({ order_id, amount, at: atS * 1000, approved_by });
const PAYMENT_BREAKS = {
  'at most one ledger row per action': [(s) => s.ledger.push(s.ledger[0])],
  'succeeded exactly where there is a row': [(s) => s.ledger.shift()],
  'nothing left open, or unknown where there is a reconcile': ['approved', 'submitted'].map(
    (status) => (s) => (s.stories[0].final.status = status),
  ),
};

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
      twins: [{ admitted: false }, { admitted: true, original: 'succeeded' }],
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
      'succeeded exactly where there is a row': [(s) => s.ledger.pop(), (s) => (s.final.status = 'failed')],
      'nothing left open, or unknown where there is a reconcile': [
        (s) => (s.final.status = 'unknown_outcome'),
        (s) => Object.assign(s.final, { code: 'blind', status: 'executing' }),
        (s) => Object.assign(s.final, { code: 'blind', status: 'retryable_failed' }),
        (s) => Object.assign(s, { interference: TERMINATED }) && (s.final.status = 'executing'),
      ],
      'no row without a confirmation': [
        (s) => (s.commands[0].status = 409),
        (s) => (s.ledger[0].confirmed_by = 'stranger'),
        (s) => (s.ledger[0].key = 'of an action that nobody confirmed'),
      ],
      'no twin beside an action that is open or in doubt': [
        (s) => (s.twins[1].original = 'unknown_outcome'),
        (s) => (s.twins[1].original = 'awaiting_confirmation'),
      ],
      'none fails on a worker that lacks its code': [
        (s) => Object.assign(s.final, { code: 'added', status: 'failed', prompt: null }),
      ],
      'no 200 or outcome later contradicted': [
        (s) => (s.commands[1].status = 200),
        (s) => s.commands.push({ word: 'stranger', status: 200 }),
        (s) => s.seen.push('failed'),
        (s) =>
          Object.assign(s, { seen: [], final: { ...s.final, status: 'cancelled', timeline: [{ event: 'approved' }] } }),
      ],
    },
  },
  approvals: {
    judge: ({ ledger, ...story }) => checkApprovals([story], ledger),
    sound: {
      order: 'o',
      proposedAmount: 400,
      amended: [1],
      votes: [vote('c', 1, 400), vote('moe', 1, 400), vote('mia', 2, 300), vote('max', 2, 300), vote('x', 2, 300, 403)],
      seen: ['succeeded'],
      final: { code: 'staged', status: 'succeeded', customer: { id: 'c' } },
      ledger: [{ order_id: 'o', amount: 300, approved_by: ['c', 'mia', 'max'] }],
    },
    breaks: {
      'at most one ledger row per action': [(s) => s.ledger.push(s.ledger[0])],
      'succeeded exactly where there is a row': [(s) => s.ledger.pop()],
      'nothing left open, or unknown where there is a reconcile': [(s) => (s.final.status = 'awaiting_confirmation')],
      'the customer agreed to at least the amount paid': [
        (s) => (s.votes[0].amount = 299),
        (s) => (s.votes[0].status = 409),
        (s) => (Object.assign(s, { votes: [] }).ledger[0].amount = 10),
      ],
      'a large amount was seen by enough different managers': [
        (s) => (s.votes[3].by = 'mia'),
        (s) => (s.votes[3].status = 409),
        (s) => (s.ledger[0].amount = 400),
      ],
      'an amendment never executes by itself': [(s) => s.amended.push(2) && (s.ledger[0].amount = 100)],
      'the host is told only of votes that were accepted, each person once': [
        (s) => s.ledger[0].approved_by.push('x'),
        (s) => s.ledger[0].approved_by.push('mia'),
      ],
      'no outsider is counted, and no revision is amended twice': [
        (s) => (s.votes[4].status = 200),
        (s) => s.amended.push(1),
      ],
    },
  },
  cancels: {
    judge: ({ ledger, ...story }) => checkCancels([story], ledger),
    sound: {
      order: 'o',
      way: 'a tap',
      consent: 'racing',
      named: false,
      disturbed: false,
      seen: [],
      final: { status: 'succeeded' },
      ledger: [{ order_id: 'o' }],
    },
    breaks: {
      'at most one ledger row per action': [(s) => s.ledger.push(s.ledger[0])],
      'succeeded exactly where there is a row': [(s) => (s.final.status = 'cancelled')],
      'nothing left open, or unknown where there is a reconcile': [(s) => (s.final.status = 'awaiting_confirmation')],
      'nothing that a cancel named is paid': [
        (s) => (s.named = true),
        (s) => Object.assign(s, { named: true, consent: 'policy', disturbed: true }),
      ],
      'a yes that follows the cancel pays nothing': [(s) => Object.assign(s, { consent: 'late', disturbed: true })],
      'a yes while two wait pays neither': [
        (s) => (s.consent = 'none'),
        (s) => Object.assign(s, { consent: 'none', ledger: [{ order_id: 'second-of-o' }] }),
      ],
    },
  },
  repeats: {
    judge: ({ ledger, ...story }) => checkRepeats([story], ledger),
    sound: {
      order: 'o',
      customer: 'c',
      asked: 2,
      agreed: true,
      ledger: [null, 'c'].map((confirmed_by) => ({ order_id: 'o', confirmed_by })),
    },
    breaks: {
      'the policy approves only the first payment': [(s) => s.ledger.push(s.ledger[0]), (s) => s.ledger.reverse()],
      'one yes pays once, however often it is delivered': [
        (s) => s.ledger.push(s.ledger[1]),
        (s) => (s.agreed = false),
        (s) => (s.ledger[1].confirmed_by = 'stranger'),
      ],
    },
  },
  guarded: {
    judge: ({ ledger, ...story }) => checkGuarded([story], ledger),
    sound: {
      order: 'o',
      mayRun: true,
      harms: ['kill when wrote'],
      told: ['unknown_outcome', 'succeeded'],
      actions: [{ status: 'succeeded', idempotency_key: 'k' }],
      ledger: [{ order_id: 'o', key: 'k' }],
    },
    breaks: {
      'a tool writes at most once, however often its agent starts': [(s) => s.ledger.push(s.ledger[0])],
      'it writes only once approved, under the key of the one action': [
        (s) => (s.mayRun = false),
        (s) => (s.ledger[0].key = 'another'),
        (s) => s.actions.push(s.actions[0]),
      ],
      'what the action and the model are told is true, or admits doubt': [
        (s) => s.ledger.pop(),
        (s) => (s.actions[0].status = 'refused'),
        (s) => (s.actions[0].status = 'executing'),
        (s) => s.told.push('cancelled'),
      ],
    },
  },
  limits: {
    judge: ({ stories, ledger }) => checkLimits(stories, ledger),
    sound: {
      stories: ['ann', 'ann', 'bob', 'bob', 'cy'].map((id, index) => ({
        ...paid(`o${index}`, { code: 'pooled', customer: { id } }),
        amendments: 0,
      })),
      ledger: [
        payment('o0', 60, 0),
        payment('o1', 40, 1, ['ann']),
        payment('o2', 50, 19),
        payment('o3', 90, 19, ['bob', 'mia']),
        payment('o4', 60, 20),
      ],
    },
    breaks: {
      ...PAYMENT_BREAKS,
      "no customer's budget is exceeded": [(s) => s.ledger[1].amount++, (s) => s.ledger[3].approved_by.pop()],
      'the shared budget is exceeded in no window': [(s) => s.ledger[2].amount++, (s) => s.ledger[4].at--],
    },
  },
  pauses: {
    judge: ({ pauses, stories, ledger, calls }) => checkPauses(pauses, stories, ledger, calls),
    sound: {
      pauses: [{ from: 1000, to: 2000 }],
      stories: [{ ...paid('o'), approved: true }],
      ledger: [{ order_id: 'o' }],
      calls: [999, 2001].map((at) => ({ kind: 'attempt', subject: 'o', at: new Date(at).toISOString() })),
    },
    breaks: {
      ...PAYMENT_BREAKS,
      'no attempt begins during a pause': [(s) => (s.pauses[0].from -= 2), (s) => (s.pauses[0].to += 2)],
      'no approval is lost': ['expired', 'cancelled', 'failed'].map(
        (status) => (s) => (Object.assign(s, { ledger: [], calls: [] }).stories[0].final.status = status),
      ),
    },
  },
  grants: {
    judge: ({ stories, ledger }) => checkGrants(stories, ledger),
    sound: {
      stories: [
        paid('o', { timeline: [{ via: 'grant' }] }),
        { ...paid('late', { status: 'declined' }), followsRevocation: true },
      ],
      ledger: [{ order_id: 'o' }],
    },
    breaks: {
      ...PAYMENT_BREAKS,
      'a grant votes on nothing that follows its revocation': [
        (s) => s.stories[1].final.timeline.push({ via: 'grant' }),
        (s) => s.ledger.push({ order_id: 'late' }),
      ],
    },
  },
  payouts: {
    judge: ({ stories, ledger }) => checkPayouts(stories, ledger),
    sound: { stories: [{ ...paid('o'), found: ['o'] }], ledger: [{ order_id: 'o' }] },
    breaks: {
      ...PAYMENT_BREAKS,
      'a ref finds its action, and no other': [(s) => s.stories[0].found.pop(), (s) => s.stories[0].found.push('p')],
    },
  },
  turns: {
    judge: ({ stories, ledger, calls }) => checkTurns(stories, ledger, calls),
    sound: {
      stories: [{ ...paid('o'), rejoined: ['o', 'o'], lostEvents: false }],
      ledger: [{ order_id: 'o' }],
      calls: [{ kind: 'turn.ready', subject: 'o' }],
    },
    breaks: {
      ...PAYMENT_BREAKS,
      'each gets its turn.ready': [
        (s) => (s.calls[0].subject = 'another'),
        (s) => s.calls.pop() && (s.stories[0].interference = TERMINATED),
      ],
      'a turn that runs again is given the same action': [(s) => s.stories[0].rejoined.push('p')],
    },
  },
  scenes: {
    judge: ({ ledger, ...scene }) => checkScenes([scene], ledger),
    sound: {
      order: 'o',
      customer: 'c',
      confirmed: true,
      followed: [],
      log: LOG.with(2, event(3, 'message.member', { task_id: 't', text: 'Refunded' })),
      questions: [{ status: 'answered' }],
      actions: [{ status: 'succeeded' }],
      ledger: [{ order_id: 'o', confirmed_by: 'c' }],
    },
    breaks: {
      'no gap or repeat in a log': [(s) => s.log.shift()],
      'what a reader saw never changes': [(s) => s.followed.push(LOG[1])],
      'a turn asks once and proposes once': [(s) => s.questions.push({}), (s) => s.actions.push({})],
      'at most one ledger row per action': [(s) => s.ledger.push(s.ledger[0])],
      'only the order that was answered is paid, once its customer has confirmed': [
        (s) => (s.confirmed = false),
        (s) => (s.ledger[0].order_id = 'another'),
        (s) => (s.ledger[0].confirmed_by = 'billing'),
      ],
      'the room says "Refunded" once where there is a row, and nowhere else': [
        (s) => s.ledger.pop(),
        (s) => (s.log[2].payload.text = 'Let me look.'),
        (s) => s.log.push(s.log[2]),
      ],
      'every discussion ended, and left nothing waiting': [
        (s) => s.log.pop(),
        (s) => (s.questions[0].status = 'pending'),
      ],
    },
  },
  chats: {
    judge: ({ ledger, ...chat }) => checkChats([chat], ledger),
    sound: {
      order: 'o',
      customer: 'shop:1',
      tapped: 'Confirm',
      messages: ['Confirmation\nRefund o?\n✅ Done.'],
      actions: [{ final: { status: 'succeeded' }, seen: [] }],
      disturbed: false,
      ledger: [{ order_id: 'o', confirmed_by: 'shop:1' }],
    },
    breaks: {
      'at most one ledger row per action': [(s) => s.ledger.push(s.ledger[0])],
      'succeeded exactly where there is a row': [(s) => (s.actions[0].final.status = 'declined')],
      'nothing left open, or unknown where there is a reconcile': [(s) => (s.actions[0].final.status = 'executing')],
      'one message makes one action and one card, however often it is delivered': [
        (s) => s.actions.push(s.actions[0]),
        (s) => s.messages.push(s.messages[0]),
        (s) => s.messages.unshift('Confirmation\nRefund o?'),
        (s) => {
          s.actions[0].final.notifications = [{ status: 'unknown' }];
          s.messages.push(s.messages[0]);
        },
      ],
      "only the customer's own tap pays": [(s) => (s.tapped = 'Decline'), (s) => (s.ledger[0].confirmed_by = 'shop:7')],
      'no card says that it is done where nothing was paid': [
        (s) => Object.assign(s, { disturbed: true }).ledger.pop(),
      ],
      'no tap is lost, and its card shows the outcome': [
        (s) => (s.actions[0].final.status = 'awaiting_confirmation'),
        (s) => (s.messages[0] = 'Confirmation\nRefund o?\n⏳ In progress.'),
      ],
      'nobody waits in silence': [(s) => (s.messages = [PLACEHOLDER])],
    },
  },
  journal: {
    judge: checkJournal,
    sound: {
      workflowIds: ['a'],
      copies: [{ flow: 'action', listed: { ...TERMINATED_ACTION, ended_at: 'now' }, read: TERMINATED_ACTION }],
      followed: FEED,
      reconnections: 2,
      feed: FEED,
    },
    breaks: {
      'every workflow is listed': [(s) => s.workflowIds.push('b')],
      'each is listed once, and equals its history': [
        (s) => s.copies.push(s.copies[0]),
        (s) => (s.copies[0].listed.status = 'executing'),
        (s) => s.copies[0].listed.timeline.pop(),
      ],
      'the feed has no event twice': [(s) => s.feed.push(s.feed[0])],
      'the feed has each status that a history has, in order': [(s) => s.feed.pop(), (s) => s.feed.reverse()],
      'a reader that kept reconnecting saw each event once, and in order': [
        (s) => s.followed.splice(1, 1),
        (s) => s.followed.pop(),
        (s) => s.followed.push(s.followed[2]),
        (s) => s.followed.reverse(),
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
      final: { status: 'answered', response: { by: 'ann' }, expires_at: new Date(9000).toISOString() },
    },
    breaks: {
      'one clarification per key': [(s) => s.ids.push('b')],
      'one outcome, the same for every waiter': [(s) => s.seen.push('answered by bob')],
      'no 200 or 409 later contradicted': [(s) => (s.commands[1].status = 200), (s) => (s.commands[0].status = 409)],
      'nothing accepted in time is lost to expiry': [
        (s) => Object.assign(s.final, { status: 'expired', response: null }),
      ],
      'only a client or the operator cancels, and never over an accepted answer': [
        (s) => Object.assign(s, { commands: [], final: { ...s.final, status: 'cancelled', response: null } }),
        (s) => {
          Object.assign(s, { interference: TERMINATED, commands: [{ ...s.commands[0], status: 409 }] });
          Object.assign(s.final, { status: 'cancelled', response: null });
        },
      ],
    },
  },
  rooms: {
    judge: ({ calls, ...room }) => checkRooms([room], calls),
    sound: {
      posts: [
        { text: 'Hello', event_id: 'e1', seq: 1 },
        { text: 'Hello', event_id: 'e1' },
      ],
      followed: LOG.slice(0, 2),
      log: LOG,
      calls: [{ kind: 'agent', subject: 't' }],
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
      'no agent is called more often than the log says': [(s) => s.calls.push(s.calls[0])],
      'every discussion ended, once': [
        (s) => s.log.pop(),
        (s) => s.log.push(s.log[4]),
        (s) => (s.interference = CANCELLED) && s.log.pop(),
      ],
      'no turn fails on a worker that lacks its agent': [
        (s) => (s.log[3] = event(4, 'turn.failed', { task_id: 't', reason: 'unknown_agent' })),
      ],
    },
  },
  streams: {
    judge: ({ calls, ...story }) => checkStreams([story], calls),
    sound: {
      accepted: ['Answer A'],
      final: { stream_id: 's', status: 'delivered', text: 'Answer A' },
      calls: [frame('refresh'), frame('finish', 'Answer A')],
    },
    breaks: {
      'no refresh after a final frame': [(s) => s.calls.reverse()],
      'no answer delivered twice': [(s) => s.calls.push(frame('send', 'Answer A'))],
      'every stream ended, and delivered exactly where its answer was shown': [
        (s) => s.calls.pop(),
        (s) => (s.final.status = 'failed'),
        (s) => s.calls.pop() && (s.final.status = 'detached'),
      ],
      'no 200 later contradicted': [(s) => s.accepted.push('Answer B'), (s) => s.accepted.push(null)],
    },
  },
  runs: {
    judge: ({ calls, ...story }) => checkRuns([story], calls),
    sound: {
      prompt: 's',
      seen: ['succeeded'],
      final: { status: 'succeeded', text: 'Did s' },
      calls: [frame('agent')],
    },
    breaks: {
      'no run is repeated': [(s) => s.calls.push(frame('agent'))],
      "a success has its own agent's answer": [(s) => s.calls.pop(), (s) => (s.final.text = 'Did another')],
      'every run ended, as its clients were told': [(s) => s.seen.push('cancelled')],
      'none fails on a worker that lacks its agent': [(s) => (s.final.error = noSuchAgent('added').error)],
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
      strikes: ['cancel'],
      rejections: 1,
      redelivered: 1,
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

test('a Terminate excuses an unknown outcome and an unfinished discussion, but never a second payment', () => {
  const { actions, rooms } = CHECKERS;
  const final = { ...actions.sound.final, status: 'unknown_outcome' };
  const unknown = { ...actions.sound, seen: [], final, interference: TERMINATED };
  expect(violationsIn([actions.judge(unknown)])).toBe(0);
  expect(violationsIn([rooms.judge({ ...rooms.sound, log: LOG.slice(0, 2), interference: TERMINATED })])).toBe(0);

  const paidTwice = actions.judge({ ...unknown, ledger: [...unknown.ledger, ...unknown.ledger] });
  const [head, , row] = summaryTable(7, [paidTwice], 9.6)
    .split('\n')
    .map((line) => line.split(/ ?\| ?/));
  expect(Object.fromEntries(head.map((name, index) => [name, row[index]]))).toMatchObject({
    Seed: '7',
    Actions: '1',
    'Paid twice': '1',
    Violations: '1',
    Time: '10 s',
  });
});

test("a restore excuses a marked gap in a room's log, but never a repeat or a second payment", () => {
  const { rooms, scenes } = CHECKERS;
  const log = [LOG[0], event(4, 'room.gap', { from_seq: 2 }), LOG[4]];
  expect(violationsIn([rooms.judge({ ...rooms.sound, log: log.toSpliced(1, 1), hasLost: true })])).toBe(1);
  expect(violationsIn([rooms.judge({ ...rooms.sound, log, hasLost: true })])).toBe(0);
  expect(violationsIn([rooms.judge({ ...rooms.sound, log: [...log, log[1]], hasLost: true })])).toBe(1);
  const scene = { ...scenes.sound, log, hasLost: true };
  expect(violationsIn([scenes.judge(scene)])).toBe(0);
  expect(violationsIn([scenes.judge({ ...scene, ledger: [...scene.ledger, ...scene.ledger] })])).toBe(1);
});

test('a seed always means the same schedule, with the actions and faults asked for, and another seed another', () => {
  const plans = fc.record({
    seed: fc.nat(),
    actions: fc.integer({ min: 1, max: 50 }),
    faults: fc.integer({ min: 1, max: 40 }),
    operations: fc.nat(30),
  });
  fc.assert(
    fc.property(plans, (plan) => {
      const steps = scheduleOf(plan);
      expect(scheduleOf(plan)).toEqual(steps);
      expect(scheduleOf({ ...plan, seed: plan.seed + 1 })).not.toEqual(steps);
      expect(steps.filter(({ workload }) => workload === 'actions')).toHaveLength(plan.actions);
      expect(steps.filter(({ kind }) => kind === 'fault')).toHaveLength(plan.faults);
      expect(steps.filter(({ kind }) => kind === 'operation')).toHaveLength(plan.operations);
    }),
    { seed: 1, numRuns: 20 },
  );
});

test('twenty faults kill and freeze every kind of process, roll back a worker and an API, and harm the data', () => {
  const dealt = scheduleOf({ seed: 7, actions: 1, faults: 20, operations: 0 }).map(
    ({ role, harm }) => `${role} ${harm}`,
  );
  expect(dealt).toEqual(
    expect.arrayContaining([
      'worker partition',
      'worker rollback',
      'api rollback',
      'database read-only',
      'database restore',
    ]),
  );
  for (const role of ['worker', 'api', 'temporal', 'host', 'database']) {
    expect(dealt).toEqual(expect.arrayContaining([`${role} kill`, `${role} freeze`]));
  }
});
