import { join } from 'node:path';
import { defaultPayloadConverter } from '@temporalio/common';
import { temporal as proto } from '@temporalio/proto';
import { BY, proposal } from '../../actions/support';
import { ParleyPlugin } from '../../../src/plugin';
import { setMark } from '../../../src/temporal/marks';
import { unique, withParley } from '../../support/parley';
import { folderWith } from '../../support/processes';
import { interruptions } from '../tape';

export const refund = (code, script = {}) =>
  proposal(code, { id: unique() }, { arguments: { order: unique(), ...script } });

export async function waiting(tape, code = 'refund', script = {}) {
  const action = await tape.create('actions', refund(code, script));
  await action.reaches('awaiting_confirmation');
  return action;
}

async function confirmed(tape, code, script) {
  const action = await waiting(tape, code, script);
  await action.send('confirm', BY);
  return action;
}

async function executing(tape) {
  const action = await confirmed(tape, 'refund', { attempts: ['hang'] });
  await action.reaches('executing');
  return action;
}

const proposed = (code, script, status) => async (tape) =>
  (await tape.create('actions', refund(code, script))).ends(status);

const executed = (code, script, wanted) => async (tape) => (await confirmed(tape, code, script)).ends(wanted);

const commanded = (command, body, status) => async (tape) => {
  const action = await waiting(tape);
  await action.rests();
  await action.send(command, body);
  await action.ends(status);
};

/** Confirms, waits for each status in turn, and sends the command that goes with it. */
const recovered = (code, script, steps, status) => async (tape) => {
  const action = await confirmed(tape, code, script);
  for (const [resting, command, body] of steps) {
    await action.rests(resting);
    await action.send(command, body);
  }
  await action.ends(status);
};

const LOST = { attempts: ['unknown_outcome'] };
const PENDING = { attempts: ['pending'] };
const BUSY = { attempts: ['retryable_failed', 'retryable_failed'] };
const APPLIED = { outcome: 'applied', message: 'Found it' };
const resolve = (outcome) => ['unknown_outcome', 'resolve', { outcome, by: 'ops' }];

const forCaller = (tape, fields) =>
  tape.create('actions', { ...refund('files.delete'), executor: 'caller', ...fields });
const UNASKED = { approval: [], runner: 'a' };

const MIA = { by: 'mia' };
const TWO_STAGES = [{ by: 'customer' }, { by: 'group:managers' }];

/** An action whose policy is in its arguments, and which can be amended. */
const WITH_POLICY = {
  groups: { managers: ['mia', 'max'] },
  onEvent() {},
  actions: [
    {
      code: 'staged',
      description: 'Refund an order',
      input: { type: 'object' },
      preview: () => 'Refund it?',
      approval: (_ctx, { stages }) => stages,
      reviewAmendment: (_ctx, _before, { review }) => review,
      execute: () => ({ message: 'Refunded' }),
    },
  ],
};

const staged = (stages, drive) => (tape) =>
  withParley(WITH_POLICY, {}, async (desk) =>
    drive(await tape.on(desk).create('actions', refund('staged', { stages }))),
  );

const amended = (review, voters) =>
  staged(TWO_STAGES, async (action) => {
    await action.reaches('awaiting_confirmation');
    await action.send('confirm', { ...BY, operator: 'ops', signed_in: true });
    await action.send('amend', { arguments: { stages: TWO_STAGES }, ...MIA }, 403);
    await action.send('amend', { arguments: { stages: TWO_STAGES, review }, ...MIA });
    await action.rests();
    for (const by of voters) await action.send('reply', { by, text: 'Yes please', revision: 2 });
    await action.ends('succeeded');
  });

/** The second action is over the limit until it is amended, and the third is declined. */
async function limited(tape) {
  const limits = [{ name: 'day', sum: ({ amount }) => amount, windowS: 86_400, max: 10, over: [{ by: 'user:mia' }] }];
  const database = `file:${join(folderWith(), 'parley.db')}`;
  await withParley({ ...WITH_POLICY, database, actions: [{ ...WITH_POLICY.actions[0], limits }] }, {}, async (desk) => {
    const propose = (amount) => tape.on(desk).create('actions', refund('staged', { stages: [], amount }));
    await (await propose(8)).ends('succeeded');
    const over = await propose(8);
    await over.rests('awaiting_confirmation');
    await over.send('amend', { arguments: { stages: [], amount: 2, review: 'keep' }, ...MIA });
    await over.send('confirm', { ...MIA, revision: 2 });
    await over.ends('succeeded');
    const declined = await propose(1);
    await declined.rests('awaiting_confirmation');
    await declined.send('decline', MIA);
    await declined.ends('declined');
  });
}

/** Stands for a worker of the host's, which ends the action's workflow with `result`. */
async function completeWorkflow({ desk: { temporal } }, name, result) {
  const { namespace } = temporal.options;
  const { taskToken } = await temporal.withDeadline(Date.now() + 60_000, () =>
    temporal.workflowService.pollWorkflowTaskQueue({ namespace, taskQueue: { name } }),
  );
  const command = {
    commandType: proto.api.enums.v1.CommandType.COMMAND_TYPE_COMPLETE_WORKFLOW_EXECUTION,
    completeWorkflowExecutionCommandAttributes: { result: { payloads: [defaultPayloadConverter.toPayload(result)] } },
  };
  await temporal.workflowService.respondWorkflowTaskCompleted({ namespace, taskToken, commands: [command] });
}

export default {
  limited,

  async 'refused-by-a-limit'(tape) {
    const limits = [{ name: 'hourly', windowS: 3600, max: 1, over: 'refuse' }];
    const config = { guards: { 'files.*': { limits } }, database: `file:${join(folderWith(), 'parley.db')}` };
    await withParley(config, {}, async (desk) => {
      await (await forCaller(tape.on(desk), UNASKED)).rests('executing');
      await (await forCaller(tape.on(desk), UNASKED)).ends('refused');
    });
  },

  'guarded-by-the-workers': (tape) =>
    withParley({ guards: { 'files.*': { approval: [{ by: 'user:mia' }] } } }, {}, async (desk) => {
      const action = await forCaller(tape.on(desk), UNASKED);
      await action.rests('awaiting_confirmation');
      await action.send('confirm', MIA);
      await action.send('begin', { runner: 'b' });
      await action.send('report', { runner: 'b', outcome: 'refused', message: 'No such file' });
      await action.ends('refused');
    }),

  'session-cancelled-before-its-policy': (tape) =>
    withParley(WITH_POLICY, { worker: false }, async (desk) => {
      const body = refund('staged', { stages: [] });
      const action = await tape.on(desk).create('actions', body);
      // The mark alone, as when the caller dies before it has signalled anything.
      await setMark(desk, 'cancel', body.session_id);
      await desk.startWorker();
      await action.ends('cancelled');
    }),

  async 'session-cancelled-before-its-runner'(tape) {
    const action = await forCaller(tape, { approval: [] });
    await setMark(tape.desk, 'cancel', (await action.reaches('approved')).session_id);
    await action.send('begin', { runner: 'a' }, 409);
    await action.ends('cancelled');
  },

  async 'turns-forgotten'(tape, { heard }) {
    const action = await tape.on(heard).create('actions', { ...refund('refund'), turn_id: 'm1', suspend: true });
    await action.reaches('awaiting_confirmation');
    await action.handle.signal('forget_turns', {});
    await action.send('cancel');
    await action.ends('cancelled');
  },

  async 'suspended-until-its-caller-runs'(tape, { heard }) {
    const action = await forCaller(tape.on(heard), { turn_id: 'm1', suspend: true, metadata: { chat: 7 } });
    await action.reaches('awaiting_confirmation');
    await action.send('confirm', BY);
    await action.rests('approved');
    await action.send('begin', { runner: 'a' });
    await action.send('report', { runner: 'a', outcome: 'pending', message: 'On its way', ref: unique() });
    await action.rests('submitted');
    await action.send('resolve', { outcome: 'applied', by: 'bank' });
    await action.ends('succeeded');
  },

  async 'run-by-a-second-runner'(tape) {
    const action = await forCaller(tape, UNASKED);
    await action.reaches('executing');
    await action.send('report', { runner: 'a', outcome: 'unknown_outcome' });
    await action.send('resolve', { outcome: 'not_applied', by: 'ops' });
    await action.send('retry');
    await action.send('begin', { runner: 'b' });
    await action.send('report', { runner: 'b', outcome: 'succeeded' });
    await action.ends('succeeded');
  },

  async 'resolved-only-with-its-attempt'(tape) {
    const action = await confirmed(tape, 'refund', { attempts: ['unknown_outcome', 'unknown_outcome'] });
    await action.reaches('unknown_outcome');
    await action.send('resolve', { outcome: 'not_applied', by: 'ops' });
    await action.send('retry');
    await action.reaches({ status: 'unknown_outcome', attempts: 2 });
    await action.handle.signal('resolve', { outcome: 'not_applied', by: 'ops' });
    await action.send('resolve', { outcome: 'applied', by: 'ops', attempt: 2 });
    await action.ends('succeeded');
  },

  async 'resolved-before-execute-returns'(tape) {
    const action = await executing(tape);
    await action.send('resolve', { outcome: 'applied', by: 'bank', ref: unique() });
    await action.ends('succeeded');
  },

  async 'submitted-and-reset'(tape) {
    const action = await confirmed(tape, 'refund', PENDING);
    const { ref } = await action.reaches('submitted');
    await action.reset();
    await action.has('workflowTaskCompleted');
    await action.rests({ ref });
    await action.send('resolve', { outcome: 'applied', by: 'bank', ref });
    await action.ends('succeeded');
  },

  async 'as-a-workflow-that-succeeds'(tape) {
    const action = await confirmed(tape, 'served');
    await action.reaches('submitted');
    await completeWorkflow(tape, 'served', { message: 'Closed' });
    await action.ends({ status: 'succeeded', message: 'Closed' });
  },

  errored: executed('refund', { attempts: ['errored'] }, 'errored'),
  'approved-by-policy': staged([], (action) => action.ends('succeeded')),
  'policy-failed': staged([{ by: 'group:nobody' }], (action) => action.ends('failed')),
  'amended-and-kept': amended('keep', ['mia']),
  'amended-and-reconfirmed': amended('reconfirm', ['cus_1', 'mia']),
  'quorum-declined': staged([{ by: 'group:managers', count: 2 }], async (action) => {
    await action.reaches('awaiting_confirmation');
    await action.send('confirm', { by: 'stranger' }, 403);
    await action.send('confirm', MIA);
    await action.send('decline', { by: 'max', reason: 'Worn' });
    await action.ends('declined');
  }),
  'reminded-escalated-and-expired': staged(
    [{ by: 'user:mia', timeoutS: 6, remindAfterS: [2], escalate: { afterS: 3, to: 'group:managers' } }],
    (action) => action.ends('expired'),
  ),

  /** The first action teaches the worker that its preview and its receiver are quick. */
  'with-shortcuts': (tape) =>
    withParley(WITH_POLICY, {}, async (desk) => {
      for (let count = 0; count < 2; count++) {
        const action = await tape.on(desk).create('actions', refund('staged', { stages: [{ by: 'customer' }] }));
        await action.rests('awaiting_confirmation');
        await action.send('confirm', BY);
        await action.ends('succeeded');
      }
    }),

  suspended: (tape) =>
    withParley(WITH_POLICY, {}, async (desk) => {
      const body = { ...refund('staged', { stages: [{ by: 'customer' }] }), turn_id: 'm1', suspend: true };
      const action = await tape.on(desk).create('actions', body);
      await action.rests('awaiting_confirmation');
      await action.handle.signal('suspend', { turn_id: 'm2' });
      await action.send('confirm', BY);
      await action.ends('succeeded');
    }),

  'repeat-confirmed': (tape) =>
    withParley(WITH_POLICY, {}, async (desk) => {
      const body = refund('staged', { stages: [] });
      await (await tape.on(desk).create('actions', body)).ends('succeeded');
      const again = await tape.on(desk).create('actions', body);
      await again.rests('awaiting_confirmation');
      await again.send('confirm', BY);
      await again.ends('succeeded');
    }),

  'large-arguments': (tape) =>
    withParley(WITH_POLICY, {}, async (desk) => {
      const body = refund('staged', { stages: [{ by: 'group:managers' }], padding: 'x'.repeat(20_000) });
      const action = await tape.on(desk).create('actions', body);
      await action.rests('awaiting_confirmation');
      await action.send('confirm', MIA);
      await action.ends('succeeded');
    }),

  'handed-back': (tape) =>
    withParley(WITH_POLICY, { worker: false }, async (desk) => {
      await desk.startWorker({ plugins: [new ParleyPlugin({ ...desk.config, actions: [] })] });
      const action = await tape.on(desk).create('actions', refund('staged', { stages: [] }));
      await action.has('timerStarted');
      await desk.stopWorker();
      await desk.startWorker();
      await action.ends('succeeded');
    }),

  async 'run-by-its-caller'(tape) {
    const action = await forCaller(tape);
    await action.rests('awaiting_confirmation');
    await action.send('confirm', BY);
    await action.send('begin', { runner: 'a' });
    await action.send('begin', { runner: 'b' }, 409);
    await action.send('begin', { runner: 'a', lease_s: 60 });
    await action.send('report', { runner: 'a', outcome: 'succeeded', data: [1] });
    await action.ends('succeeded');
  },

  async 'lapsed-and-reported'(tape) {
    const action = await forCaller(tape, { ...UNASKED, lease_s: 1 });
    await action.rests('unknown_outcome');
    await action.send('report', { runner: 'a', outcome: 'errored' });
    await action.ends('errored');
  },

  async 'reset-under-its-runner'(tape) {
    const action = await forCaller(tape, UNASKED);
    await action.rests('executing');
    await action.reset();
    await action.rests('unknown_outcome');
  },

  approved: async (tape) => (await forCaller(tape, { approval: [] })).rests('approved'),
  leased: async (tape) => (await forCaller(tape, { ...UNASKED, lease_s: 300 })).rests('executing'),

  async 'terminated-and-resolved'(tape) {
    const action = await executing(tape);
    await action.handle.terminate();
    await action.send('resolve', { outcome: 'applied', by: 'ops', attempt: 1, note: 'In the ledger' });
    await action.ends('succeeded');
  },

  succeeded: commanded('confirm', BY, 'succeeded'),
  declined: commanded('decline', BY, 'declined'),
  cancelled: commanded('cancel', {}, 'cancelled'),
  'confirmed-in-words': commanded('reply', { ...BY, text: '好的' }, 'succeeded'),
  'preview-refused': proposed('refund', { preview: 'refused' }, 'refused'),
  'preview-failed': proposed('refund', { preview: 'broken' }, 'failed'),
  expired: proposed('brief', {}, 'expired'),
  refused: executed('refund', { attempts: ['refused'] }, 'refused'),
  'large-result': executed('refund', { padding: 100_000 }, 'succeeded'),
  'late-result': executed('slow', {}, { message: 'At last' }),
  'reconciled-as-applied': executed('reconciled', { ...LOST, found: APPLIED }, { message: 'Found it' }),
  'reconciled-and-tried-again': executed(
    'reconciled',
    { ...LOST, found: { outcome: 'not_applied', safeToRetry: true } },
    'succeeded',
  ),
  retried: recovered('refund', BUSY, [['retryable_failed', 'retry']], 'succeeded'),
  'given-up': recovered('refund', BUSY, [['retryable_failed', 'cancel']], 'failed'),
  'resolved-as-applied': recovered('impatient', LOST, [resolve('applied')], 'succeeded'),
  'resolved-and-retried': recovered(
    'refund',
    LOST,
    [resolve('not_applied'), ['retryable_failed', 'retry']],
    'succeeded',
  ),
  'submitted-and-reconciled': executed('reconciled', { ...PENDING, found: APPLIED }, { message: 'Found it' }),
  'submitted-and-refused': recovered(
    'refund',
    PENDING,
    [['submitted', 'resolve', { outcome: 'refused', by: 'bank' }]],
    'refused',
  ),
  async 'as-a-workflow'(tape) {
    const action = await confirmed(tape, 'workflow');
    await action.rests('submitted');
    await tape.desk.temporal.workflow.getHandle((await action.reaches('submitted')).ref).terminate();
    await action.rests('unknown_outcome');
    await action.send('resolve', { outcome: 'errored', by: 'ops' });
    await action.ends('errored');
  },
  ...interruptions('waiting', waiting, 'cancelled'),
  ...interruptions('executing', executing, 'unknown_outcome'),

  executing: async (tape) => (await executing(tape)).rests('executing'),
  reconciling: async (tape) => (await confirmed(tape, 'reconciled', LOST)).rests('reconciling'),

  async 'denied-then-authorized'(tape, { heard }) {
    const action = await waiting(tape.on(heard), 'guarded');
    await action.send('confirm', BY, 403);
    await action.send('confirm', { by: 'manager' });
    await action.ends('succeeded');
  },

  async 'by-an-operator'(tape) {
    const action = await tape.start('parleyAction', refund('refund'));
    await action.rests('awaiting_confirmation');
    await action.handle.signal('resolve', { outcome: 'refused', by: 'ops' });
    await action.handle.signal('confirm', BY);
    await action.ends('succeeded');
  },

  async 'reset-after-success'(tape) {
    const action = await confirmed(tape, 'reconciled', { found: APPLIED });
    await action.handle.result();
    await action.reset();
    await action.ends({ message: 'Found it' });
  },

  async 'reset-before-confirmation'(tape) {
    const action = await waiting(tape);
    await action.reset();
    await action.rests('awaiting_confirmation');
    await action.send('confirm', BY);
    await action.rests('unknown_outcome');
  },
};
