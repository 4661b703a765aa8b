import assert from 'node:assert/strict';
import fc from 'fast-check';
import { actionFlow as flow } from '../../src/domain/actions/flow';
import { cutArguments, hasCuts, promptFor } from '../../src/domain/actions/shown';
import { jsonBytes } from '../../src/domain/shared/text';
import { command, Run } from './simulation';

function forCaller(proposer?) {
  const run = new Run();
  const body = { session_id: 's', code: 'rm', arguments: {}, customer: { id: 'c' }, executor: 'caller' };
  run.state = flow.open(body, { id: 'a', workflowId: 'a', firstRunId: 'r', createdAt: 0, settings: { proposer } });
  return run;
}

const runner = fc.constantFrom('a', 'b', 'c');
const send = (name, fields = {}) => fc.record({ name: fc.constant(name), body: fc.record(fields) });
const by = fc.constant('c');
const step = fc.oneof(
  { weight: 6, arbitrary: send('begin', { runner }) },
  { weight: 3, arbitrary: fc.oneof(send('confirm', { by }), send('retry'), fc.constant('alarm')) },
  { weight: 2, arbitrary: send('resolve', { by, outcome: fc.constantFrom('not_applied', 'not_applied', 'applied') }) },
  {
    weight: 2,
    arbitrary: send('report', {
      runner,
      outcome: fc.constantFrom('unknown_outcome', 'pending', 'succeeded', 'refused', 'errored'),
    }),
  },
  fc.oneof(send('cancel'), send('cancel_unconfirmed'), fc.constant('interrupt')),
  fc.record({ resetTo: fc.nat(), reapplies: fc.boolean() }),
);

test('in any order of commands, lapses and Resets, nobody begins while another runner is in doubt', () => {
  const seen = new Set();
  const property = fc.property(
    fc.boolean(),
    fc.boolean(),
    fc.array(step, { maxLength: 30, size: 'max' }),
    (asks, proposes, steps) => {
      const run = forCaller(proposes ? { runner: 'a' } : undefined);
      const prepare = () => run.prepare(asks ? undefined : []);
      // The original run's states, each with the command that followed it.
      const history = [{ state: run.state }];
      let original;
      prepare();
      const granted = run.action.runner ? [run.action.runner] : [];
      let inDoubt = granted.length > 0;
      let confirmed = !asks;

      const take = (input) => {
        const before = run.action;
        const [verdict, ...more] = run.take(input);
        assert(verdict.id === input.id && more.length === 0);
        if (verdict.refusal) return assert.equal(JSON.stringify(run.action), JSON.stringify(before));
        const { name, body } = input;
        confirmed ||= name === 'confirm';
        if (name === 'report') assert.equal(body.runner, granted.at(-1));
        if (['refused', 'not_applied'].includes(body.outcome)) inDoubt = false;
        if (name !== 'begin') return;
        assert.equal(original, undefined);
        if (before.status === 'executing') return assert.equal(body.runner, granted.at(-1));
        assert(confirmed && !inDoubt && !granted.includes(body.runner));
        granted.push(body.runner);
        inDoubt = true;
      };

      for (const [index, next] of steps.entries()) {
        run.now += 10;
        const input = next.name && command(next.name, next.body, run.now, `id-${index}`);
        if (!original) history.push({ state: run.state, input });
        if (input) take(input);
        else if (next === 'interrupt') run.take({ kind: 'interrupt' });
        else if (next === 'alarm') void (flow.alarm(run.state) && run.ringAlarm());
        else {
          original ??= run.action;
          const { runner, attempts, prompt, approval } = original;
          const since = history.slice(next.resetTo % history.length);
          run.state = since[0].state;
          const earlier = runner ? { runner, attempts, prompt, approval } : null;
          run.take({ kind: 'worker_checked', mayAuthorize: false, reset: { at: run.now, firstTaskAt: null, earlier } });
          prepare();
          if (next.reapplies) for (const { input } of since) if (input) take(input);
        }
        const { status } = run.action;
        seen.add(status).add(`${granted.length} runners`);
        if (inDoubt)
          assert(['executing', 'submitted', 'unknown_outcome', 'succeeded', 'errored'].includes(status), status);
        assert.equal(run.action.lease_expires_at !== null, status === 'executing');
        if (status === 'approved' || status === 'executing') assert(flow.alarm(run.state));
        assert(flow.tasks(run.state).every(({ kind }) => kind !== 'execute'));
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 1500 });
  expect([...seen]).toEqual(
    expect.arrayContaining(['2 runners', 'submitted', 'errored', 'expired', 'cancelled', 'failed']),
  );
});

test('a runner that has probably gone is not begun for, and an approval that nobody uses expires', () => {
  const run = forCaller({ runner: 'a' });
  run.now = 11_000;
  expect(run.prepare([]).action.status).toBe('approved');
  run.now += 61_000;
  expect(run.send('begin', { runner: 'b' }, { at: 11_000 })).toBe('not_active');
  run.ringAlarm();
  expect([run.now, run.action.status]).toEqual([911_000, 'expired']);
});

test('the prompt shows every argument, and nothing in one can hide or pass for another', () => {
  const args = {
    path: 'a\u202Etxt.exe\r',
    text: 'one\npath: "b"',
    'x: 1\ny': null,
    edits: [{ n: 1, tags: ['\u200B'] }],
  };
  expect(promptFor('write', args).split('\n')).toEqual([
    'Run write?',
    '',
    'path: "a⟨U+202E⟩txt.exe⟨U+000D⟩"',
    'text:',
    '│ one',
    '│ path: "b"',
    '"x: 1\\ny": null',
    'edits:',
    '  1:',
    '    n: 1',
    '    tags: ["⟨U+200B⟩"]',
  ]);
  const value = fc.jsonValue({ stringUnit: 'binary' });
  const property = fc.property(fc.dictionary(fc.string({ unit: 'binary' }), value), (args) => {
    expect(promptFor('write', args)).not.toMatch(/(?!\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u);
  });
  fc.assert(property, { seed: 1 });
});

test('a file with tabs and Windows line ends can be read, and its marks cannot be forged', () => {
  expect(promptFor('write', { text: 'all:\r\n\tmake\r\n⇥␍\rx' }).split('\n').slice(3)).toEqual([
    '│ all:␍',
    '│ ⇥make␍',
    '│ ⟨U+21E5⟩⟨U+240D⟩⟨U+000D⟩x',
  ]);
});

test('cut arguments fit, are not cut again, and differ if the whole ones do', async () => {
  const text = fc.tuple(fc.string({ unit: 'binary', minLength: 1, maxLength: 2 }), fc.nat(40_000));
  const property = fc.asyncProperty(fc.array(text, { maxLength: 5 }), async (texts) => {
    const whole = (end) => ({
      texts: texts.map(([unit, count]) => unit.repeat(count)),
      last: 'x'.repeat(70_000) + end,
    });
    const cut = await cutArguments(whole('a'));
    expect([jsonBytes(cut) <= 65_536, hasCuts(cut)]).toEqual([true, true]);
    expect(await cutArguments(cut)).toBe(cut);
    expect(await cutArguments(whole('b'))).not.toEqual(cut);
  });
  await fc.assert(property, { seed: 1, numRuns: 15 });
});
