import fc from 'fast-check';
import { clarificationFlow as flow } from '../../src/domain/clarifications/flow';
import { readStamp } from '../../src/domain/shared/commands';
import { check } from '../../src/domain/shared/shape';
import { Unjudged } from '../../src/domain/shared/unjudged';
import { pick, question } from '../clarifications/support';

const DEADLINE = 10_000;

/** Temporal, a worker and a reader around one question. The worker decides in the order that the workflow shell does. */
class World {
  now = 0;
  /** Signals and a Cancel, stored and not yet decided by a task that committed. */
  stored = [];
  /** What arrives while a task is under way. Temporal writes it to the history only after that task. */
  buffered = [];
  applied = new Set();
  task = undefined;

  constructor(body) {
    this.state = flow.open(body, { id: 'clr_1', workflowId: 'clr_1', firstRunId: 'run', createdAt: 0 });
    this.reader = new Unjudged(flow, this.state);
  }

  get recorded() {
    return flow.view(this.state);
  }

  arrive(event) {
    this.buffered.push({ ...event, storedAt: this.now });
    if (!this.task) this.flush();
  }

  flush() {
    for (const event of this.buffered.splice(0)) {
      this.stored.push(event);
      if (event.name === 'Cancel') this.reader.stopJudging();
      else this.reader.onSignal(event.name, [event.body, event.stamp], event.storedAt);
    }
  }

  startTask() {
    if (this.task) return;
    let { state } = this;
    const [verdicts, applied] = [[], new Set(this.applied)];
    const decide = (input) => {
      const step = flow.decide(state, input, this.now);
      state = step.state;
      verdicts.push(...(step.verdicts ?? []));
      for (const { id, refusal } of step.verdicts ?? []) if (!refusal) applied.add(id);
    };
    for (const [index, { name, body, stamp }] of this.stored.entries()) {
      const { id = `signal-${this.now}-${index}`, at = this.now } = readStamp(stamp);
      const checked = name !== 'Cancel' && check(flow.commands[name], body);
      if (checked.ok && !applied.has(id)) decide({ kind: 'command', name, body: checked.value, id, at });
    }
    if (this.stored.some(({ name }) => name === 'Cancel')) decide({ kind: 'interrupt' });
    while (flow.alarm(state)?.at <= this.now) decide({ kind: 'alarm' });
    this.task = { state, verdicts, applied };
  }

  endTask(commits) {
    if (this.task && commits) {
      [this.state, this.applied, this.stored] = [this.task.state, this.task.applied, []];
      this.reader.onUpdate(this.recorded, this.task.verdicts);
    }
    this.task = undefined;
    this.flush();
  }
}

const command = fc.constantFrom(
  ['answer', pick('Small')],
  ['answer', pick('Large', 'cus_2')],
  ['answer', pick('No such size')],
  ['answer', { answers: 'malformed' }],
  ['decline', { reason: 'Busy' }],
  ['cancel', {}],
  ['delivery', { state: 'confirmed', waiter: 'agent' }],
  ['suspend', { turn_id: 'joiner' }],
);

const signal = fc
  .tuple(command, fc.option(fc.integer({ min: -3000, max: 3000 }), { freq: 6 }))
  .map(([[name, body], skew]) => (world) => {
    const stamp = skew === null ? undefined : { id: JSON.stringify([name, body]), at: world.now + skew };
    world.arrive({ name, body, stamp });
  });

const move = fc.oneof(
  { weight: 4, arbitrary: signal },
  { weight: 3, arbitrary: fc.constantFrom(1, 2500, 5000, DEADLINE).map((ms) => (world) => (world.now += ms)) },
  { weight: 3, arbitrary: fc.constant((world) => world.startTask()) },
  { weight: 3, arbitrary: fc.boolean().map((commits) => (world) => world.endTask(commits)) },
  { weight: 1, arbitrary: fc.constant((world) => world.arrive({ name: 'Cancel' })) },
);

const outcomeOf = ({ status, response, cancel_reason }) => ({ status, response, cancel_reason });

test('whatever outcome a reader shows early is the one that the workflow records', () => {
  let shownEarly = 0;
  const property = fc.property(fc.boolean(), fc.array(move, { maxLength: 14 }), (require_ack, moves) => {
    const world = new World(question({ timeout_s: DEADLINE / 1000, remind_after_s: [4], require_ack }));
    const seen = [];
    for (const next of moves) {
      next(world);
      const shown = world.reader.shown(world.recorded);
      if (shown.status !== 'pending') seen.push(outcomeOf(shown));
      if (shown.status !== world.recorded.status) shownEarly++;
    }
    world.endTask(true);
    world.now += 2 * DEADLINE;
    world.startTask();
    world.endTask(true);
    expect(seen).toEqual(seen.map(() => outcomeOf(world.recorded)));
    expect(world.reader.shown(world.recorded)).toEqual(world.recorded);
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
  expect(shownEarly).toBeGreaterThan(1000);
});

test.each([false, true])('an answer outlasts a Terminate, with every turn still to wake (worker: %s)', (hasWorker) => {
  const world = new World(question({ turn_id: 'asker', suspend: true }));
  world.arrive({ name: 'suspend', body: { turn_id: 'joiner' }, stamp: { id: 's', at: 0 } });
  world.arrive({ name: 'answer', body: { answers: 'malformed' } });
  if (hasWorker) {
    world.startTask();
    world.endTask(true);
  }
  world.arrive({ name: 'answer', body: pick('Small'), stamp: { id: 'a', at: 0 } });
  expect(world.reader.atEnd(world.recorded)).toMatchObject({
    status: 'answered',
    suspended: [{ turn_id: 'asker' }, { turn_id: 'joiner' }],
  });
});

test('an answer that was stored only after the deadline is left to the worker', () => {
  const world = new World(question({ timeout_s: DEADLINE / 1000 }));
  world.now = DEADLINE;
  world.arrive({ name: 'answer', body: pick('Small'), stamp: { id: 'a', at: DEADLINE - 1 } });
  expect(world.reader.shown(world.recorded).status).toBe('pending');
});

test('an answer that a worker of 0.1.0 refused for a field that it did not know stays refused', () => {
  const world = new World(question());
  world.arrive({ name: 'answer', body: { ...pick('Small'), operator: 'ops' }, stamp: { id: 'a', at: 0 } });
  expect(world.reader.shown(world.recorded).status).toBe('answered');
  world.reader.onUpdate(world.recorded, [{ id: 'a', at: 0, refusal: { code: 'invalid_request', message: 'Unknown' } }]);
  expect(world.reader.shown(world.recorded).status).toBe('pending');
});
