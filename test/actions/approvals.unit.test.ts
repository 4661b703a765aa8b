import fc from 'fast-check';
import { checkConfig } from '../../src/config';
import { actionFlow as flow } from '../../src/domain/actions/flow';
import { approversOf } from '../../src/domain/actions/resource';
import { audienceOf } from '../../src/domain/approvals/audience';
import { asksForMore, firstUnmeetableStage, readPolicy } from '../../src/domain/approvals/policy';
import { policyOf, Run } from './simulation';

const CUSTOMER = { by: 'customer' };
const MANAGER = { by: 'group:managers' };
const ESCALATING = {
  ...MANAGER,
  timeoutS: 100,
  remindAfterS: [20, 10],
  escalate: { afterS: 50, to: 'group:directors' },
};
const staged = (...stages) => new Run().prepare(stages);
const vote = (run, by, extra = {}) => run.send('confirm', { by, ...extra });

describe('any order of votes, repeats, amendments, declines, escalations, deadlines and Resets', () => {
  /** A host's policy, by the amount. */
  const TIERS = [
    [],
    [CUSTOMER],
    [CUSTOMER, ESCALATING],
    [CUSTOMER, { ...ESCALATING, remindAfterS: [], count: 2 }],
    [CUSTOMER, MANAGER, { by: ['group:directors', 'user:zoe'] }],
  ];
  const person = fc.constantFrom('c', 'c', 'mia', 'mia', 'max', 'dana', 'zoe', 'stranger');
  const amount = fc.constantFrom(0, 1, 2, 2, 3, 3, 4);
  /** A number in `by` picks somebody whom the stage names. `behind` says how many amendments the sender has missed. */
  const sender = { by: fc.oneof(person, fc.nat(9)), behind: fc.constantFrom(0, 0, 0, 0, 1) };
  const move = fc.oneof(
    { weight: 40, arbitrary: fc.record({ name: fc.constant('confirm'), ...sender }) },
    { weight: 14, arbitrary: fc.record({ name: fc.constant('amend'), ...sender, amount, keep: fc.boolean() }) },
    { weight: 1, arbitrary: fc.record({ name: fc.constant('decline'), ...sender }) },
    { weight: 3, arbitrary: fc.record({ toggle: person }) },
    { weight: 12, arbitrary: fc.constant({ alarm: true }) },
    { weight: 2, arbitrary: fc.constant({ reset: true }) },
  );

  /** Tries every way of giving the votes to the stages, each person once. */
  function meets(stages, votes) {
    const [seat, ...others] = stages.flatMap((stage) => Array(stage.count ?? 1).fill({ ...stage, count: 1 }));
    if (!seat) return true;
    const fits = ({ by, names, mayBeEscalated }) => {
      const accepted = [seat.by, mayBeEscalated ? (seat.escalate?.to ?? []) : []].flat();
      return by === 'c' ? accepted.includes('customer') : accepted.some((name) => names.includes(name));
    };
    return votes.some(
      (each) =>
        fits(each) &&
        meets(
          others,
          votes.filter(({ by }) => by !== each.by),
        ),
    );
  }

  test('executes at most once, and only a revision that enough different, entitled people saw', () => {
    const reached = { executed: 0, amended: 0, escalated: 0, afterReset: 0, ended: 0 };
    fc.assert(
      fc.property(amount, fc.array(move, { minLength: 15, maxLength: 60 }), (first, moves) => {
        const run = new Run({ amount: first }).prepare(TIERS[first]);
        // Kept from the verdicts alone: the amount of each revision, and the votes that no amendment has voided.
        const amounts = [first];
        let votes = [];
        let wasReset = false;

        for (const chosen of moves) {
          if (run.action.status !== 'awaiting_confirmation') break;
          const named = audienceOf(run.action).waitingFor.flatMap((name) => run.groups[name.slice(6)] ?? name.slice(5));
          const next =
            typeof chosen.by === 'number' ? { ...chosen, by: named[chosen.by % named.length] ?? 'c' } : chosen;
          const revision = Math.max(amounts.length - (next.behind ?? 0), 1);
          if (next.alarm) run.ringAlarm();
          else if (next.reset) {
            run.take({ kind: 'reset', at: run.now, firstTaskAt: null, earlier: null });
            wasReset = true;
          } else if (next.toggle) {
            const { managers } = run.groups;
            const others = managers.filter((id) => id !== next.toggle);
            run.groups.managers = managers.includes(next.toggle) ? others : [...others, next.toggle];
          } else if (next.name === 'amend') {
            const review = { review: next.keep ? 'keep' : 'reconfirm', stages: TIERS[next.amount] };
            const body = { by: next.by, revision, arguments: { amount: next.amount } };
            if (run.send('amend', body, review) !== 'ok') continue;
            expect([revision, run.action.status]).toEqual([amounts.length, 'awaiting_confirmation']);
            amounts.push(next.amount);
            if (!next.keep) votes = [];
          } else {
            const groups = Object.keys(run.groups).filter((group) => run.groups[group].includes(next.by));
            const names = [`user:${next.by}`, ...groups.map((group) => `group:${group}`)];
            const { approval } = run.action;
            const mayBeEscalated = run.now + 10 >= Date.parse(approval.stages[approval.stage].opened_at) + 50_000;
            if (run.send(next.name, { by: next.by, revision }) !== 'ok') continue;
            expect(revision).toBe(amounts.length);
            votes.push({ by: next.by, revision, names, mayBeEscalated });
          }
          if (run.action.status === 'awaiting_confirmation') expect(flow.alarm(run.state)).toBeDefined();
        }

        const ended = run.action;
        if (ended.status !== 'awaiting_confirmation') {
          for (const by of ['c', 'mia', 'dana']) expect(vote(run, by, { revision: amounts.length })).toBe('not_active');
          expect(run.action).toEqual(ended);
        }
        if (['declined', 'expired'].includes(ended.status)) reached.ended++;
        if (wasReset && ended.status === 'unknown_outcome') reached.afterReset++;
        expect(run.executions.size).toBe(ended.status === 'executing' ? 1 : 0);
        expect(new Set(run.events.map(({ type, key }) => `${type} ${key}`)).size).toBe(run.events.length);
        if (run.executions.size === 0) return;

        const { call } = run.executions.get(1);
        expect(wasReset).toBe(false);
        expect(call.arguments).toEqual({ amount: amounts.at(-1) });
        expect(meets(TIERS[amounts.at(-1)], votes)).toBe(true);
        expect(call.approvals.map(({ by }) => by)).toEqual(approversOf(ended));
        expect(new Set(approversOf(ended)).size).toBe(call.approvals.length);
        if (first > 0) expect(call.approvals.at(-1)).toMatchObject({ by: call.confirmedBy, revision: amounts.length });
        reached.executed++;
        if (amounts.length > 1) reached.amended++;
        if (ended.approval.stages.some(({ escalated }) => escalated)) reached.escalated++;
      }),
      { seed: 1, numRuns: 600 },
    );
    expect(Object.entries(reached).filter(([, count]) => count < 15)).toEqual([]);
  });
});

describe('stages', () => {
  test('an empty policy executes at once, unless no worker saw it in time', () => {
    expect(staged().action.timeline).toMatchObject([{ event: 'preparing' }, { event: 'executing', via: 'policy' }]);
    expect(staged().executions.get(1).call).toMatchObject({ confirmedBy: null, approvals: [] });
    expect(Object.assign(new Run(), { now: 901_000 }).prepare([]).action.status).toBe('expired');
  });

  test('a person counts once, and the customer only where a stage says customer', () => {
    const run = staged({ ...MANAGER, count: 2 }, { by: ['group:directors', 'user:c'] });
    expect(['c', 'mia', 'mia', 'dana'].map((by) => vote(run, by))).toEqual([
      'not_authorized',
      'ok',
      'ok',
      'not_authorized',
    ]);
    expect(audienceOf(run.action)).toMatchObject({ waitingFor: ['group:managers'], excluded: ['c', 'mia'] });
    expect(['max', 'max', 'c'].map((by) => vote(run, by))).toEqual(['ok', 'not_authorized', 'not_authorized']);
    expect([vote(run, 'dana'), approversOf(run.action)]).toEqual(['ok', ['mia', 'max', 'dana']]);
  });

  test('only somebody who could confirm the open stage can decline it', () => {
    const run = staged(CUSTOMER, MANAGER);
    expect(run.send('decline', { by: 'mia' })).toBe('not_authorized');
    vote(run, 'c');
    expect(run.send('decline', { by: 'c' })).toBe('not_authorized');
    expect(run.send('decline', { by: 'mia', reason: 'Worn' })).toBe('ok');
    expect(run.action.timeline.at(-1)).toMatchObject({ event: 'declined', by: 'mia', reason: 'Worn', stage: 1 });
    expect(run.action.message).not.toContain('Worn');
  });

  test('a stage reminds, escalates and expires by the time of its own opening', () => {
    const run = staged(CUSTOMER, ESCALATING);
    run.now = 499_990;
    vote(run, 'c');
    const times = [];
    while (run.action.status === 'awaiting_confirmation') times.push((run.ringAlarm(), run.now));
    expect(times).toEqual([510_000, 520_000, 550_000, 600_000]);
    expect(run.events.map(({ type }) => type.slice('action.'.length)).join(' ')).toBe(
      'stage_opened stage_opened reminder reminder escalated',
    );
    expect(run.action).toMatchObject({ status: 'expired', expires_at: new Date(600_000).toISOString() });
    expect(audienceOf(run.action).addressedTo).toEqual(['user:c', 'group:managers', 'group:directors']);
  });

  test('after an outage, a vote is judged by when it was received', () => {
    const run = Object.assign(staged(ESCALATING), { now: 140_000 });
    expect(run.send('confirm', { by: 'dana' }, { at: 49_000 })).toBe('not_authorized');
    expect(run.send('confirm', { by: 'dana' }, { at: 101_000 })).toBe('not_active');
    expect(run.send('confirm', { by: 'dana' }, { at: 51_000 })).toBe('ok');
    const unseen = Object.assign(staged(ESCALATING), { now: 160_000 });
    expect(unseen.send('confirm', { by: 'mia' }, { at: 51_000 })).toBe('not_active');
  });

  test('a repeat that waited behind a denial shares it, unless the stage has changed since', () => {
    const run = staged(MANAGER, { by: 'group:directors' });
    const early = () => run.send('confirm', { by: 'dana' }, { id: 'same', at: 500 });
    expect([early(), early(), run.asked]).toEqual(['not_authorized', 'not_authorized', 1]);
    vote(run, 'mia');
    expect([early(), run.action.status]).toEqual(['ok', 'executing']);
  });

  test('the Temporal UI says who it waits for, with a signal that would count', () => {
    const run = staged(CUSTOMER, ESCALATING);
    vote(run, 'c');
    expect(flow.explain(run.state)).toMatch(/Stage 2 of 2[^]*`group:directors` may decide[^]*for `group:managers` to/);
  });
});

describe('amending', () => {
  function amended(review, stages) {
    const run = staged(CUSTOMER, { ...MANAGER, count: 2 });
    ['c', 'mia'].forEach((by) => vote(run, by));
    expect(run.send('amend', { by: 'max', arguments: { amount: 1 } }, { review, stages })).toBe('ok');
    return run;
  }
  const votesIn = ({ action }) => action.approval.stages.map(({ votes }) => votes.map(({ by }) => by));

  test.each([
    ['keep', 'the same', [CUSTOMER, { ...MANAGER, count: 2 }], [['c'], []]],
    ['keep', 'nothing', [], [['c'], []]],
    ['reconfirm', 'nothing', [], [[], []]],
    ['keep', 'more people', [CUSTOMER, { ...MANAGER, count: 3 }], [[], []]],
    ['keep', 'another stage', [CUSTOMER, MANAGER, { by: 'user:zoe' }], [[], [], []]],
  ])('%s, where the policy now asks for %s', (review, _asked, stages, votes) => {
    const run = amended(review, stages);
    expect(votesIn(run)).toEqual(votes);
    expect(run.action).toMatchObject({
      status: 'awaiting_confirmation',
      arguments: { amount: 1 },
      prompt: 'Sure now?',
    });
    expect(run.action.proposed_arguments).toEqual({});
  });

  test('a vote or an amendment for another revision is stale, and a decline that names none is not', () => {
    const run = amended('keep', []);
    expect([vote(run, 'mia'), vote(run, 'mia', { revision: 3 })]).toEqual(['stale', 'stale']);
    expect(run.send('amend', { by: 'mia', arguments: {} })).toBe('stale');
    expect([run.send('decline', { by: 'mia', revision: 1 }), run.send('decline', { by: 'mia' })]).toEqual([
      'stale',
      'ok',
    ]);
  });

  test.each([
    [[MANAGER], [{ by: ['group:managers', 'user:zoe'] }], false],
    [[{ by: ['group:managers', 'user:zoe'] }], [MANAGER], true],
    [[MANAGER], [ESCALATING], false],
    [[ESCALATING], [MANAGER], true],
    [[MANAGER], [MANAGER, MANAGER], true],
    [[CUSTOMER, MANAGER], [MANAGER, CUSTOMER], true],
  ])('from %j to %j asks for more: %s', (current, next, more) => {
    expect(asksForMore(policyOf(current), policyOf(next))).toBe(more);
  });
});

describe('a policy', () => {
  test.each(
    [
      undefined,
      null,
      false,
      {},
      'customer',
      [null],
      [{}],
      [{ by: [] }],
      [{ by: 'mia' }],
      [{ ...MANAGER, count: 0 }],
    ].map((each) => [each]),
  )('cannot be %j', (given) => expect(readPolicy(given, 900).ok).toBe(false));

  test('can be met exactly when some way of giving each seat its own person exists', () => {
    const people = fc.subarray(['a', 'b', 'd', 'e', 'f']);
    const stage = fc.record({ members: people, count: fc.integer({ min: 1, max: 2 }) });
    const canSeat = ([seat, ...rest], taken = []) =>
      !seat || seat.some((id) => !taken.includes(id) && canSeat(rest, [...taken, id]));
    fc.assert(
      fc.property(fc.array(stage, { maxLength: 4 }), (stages) => {
        const policy = policyOf(stages.map(({ count }, index) => ({ by: `group:${index}`, count })));
        const seats = stages.flatMap(({ members, count }) => Array(count).fill(members));
        expect(firstUnmeetableStage(policy, 'c', (group) => stages[group].members) === -1).toBe(canSeat(seats));
      }),
      { seed: 1, numRuns: 1000 },
    );
  });

  const configWith = (approval, groups = { managers: ['mia'], directors: () => [] }) => ({
    groups,
    actions: [{ code: 'a', description: 'A', input: {}, preview() {}, execute() {}, approval }],
  });

  test.each([
    [[{ by: 'group:manager' }], /approval: names "manager".*managers, directors/],
    [[{ ...MANAGER, escalate: { afterS: 1, to: 'group:board' } }], /names "board"/],
    [[{ by: 'managers' }], /approval\.0\.by: must be "customer", "user:ID" or "group:NAME"/],
    [[{ ...MANAGER, quorum: 2 }], /approval\.0\.quorum: is not a known field/],
    [[{ ...MANAGER, count: 2 }], /approval\.0: too few people/],
    [[MANAGER, { by: 'user:mia' }], /approval\.1: too few people/],
    [[CUSTOMER, CUSTOMER], /approval\.1: too few people/],
    [[{ ...CUSTOMER, escalate: { afterS: 900, to: 'user:mia' } }], /escalate\.afterS: must be less than/],
    [CUSTOMER, /must be a list of stages/],
  ])('that is fixed as %j is refused at start', (approval, message) => {
    expect(() => checkConfig(configWith(approval))).toThrow(message);
  });

  test('may name a group that is a function, and a group lists bare ids', () => {
    expect(() => checkConfig(configWith([CUSTOMER, { by: 'group:directors', count: 3 }]))).not.toThrow();
    expect(() => checkConfig(configWith([], { managers: ['user:mia'] }))).toThrow(
      /groups.managers: must list bare ids/,
    );
    expect(() => checkConfig(configWith([], { managers: 'mia' }))).toThrow(/groups.managers: must be a list/);
  });
});
