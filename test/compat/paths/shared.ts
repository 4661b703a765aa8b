import { hash } from '../../../src/temporal/hash';
import { question } from '../../clarifications/support';
import { unique } from '../../support/unique';
import { interruptions } from '../tape';
import { waiting } from './actions';

/* The workflows that serve the flows. */

export const UNHEARD = 'No receiver takes this';

async function held(tape) {
  // A claim that Parley starts runs no workflow task for a week, so this one is started with no delay.
  const claim = await tape.start('parleyClaim', { owner: 'act_owner' });
  await claim.rests();
  return claim;
}

async function announced(tape, context = undefined) {
  const asked = await tape.create('clarifications', question({ context }));
  const [{ workflowExecution }] = await asked.has('childWorkflowExecutionStarted');
  const event = tape.follow(workflowExecution.workflowId);
  await event.has(context === UNHEARD ? 'activityTaskScheduled' : 'workflowTaskCompleted');
  return event;
}

async function sweeping(tape) {
  const { api } = tape.desk;
  const action = await waiting(tape);
  const { session_id } = await action.reaches({});
  await api.post(`/v1/sessions/${session_id}/cancel`);
  await action.ends('cancelled');
  const [{ input }] = await action.has('workflowExecutionSignaled');
  const { id } = JSON.parse(Buffer.from(input.payloads[1].data).toString());
  const sweep = tape.follow(id);
  await sweep.has('timerStarted', 2);
  await sweep.rests();
  return sweep;
}

async function unlisted(tape) {
  // The list that Parley starts runs no workflow task for ten minutes, so this one is started with no delay.
  const list = await tape.start('parleyUnlisted');
  await list.has('timerStarted');
  await list.handle.signal('created', 'act_1');
  await list.has('timerStarted', 2);
  await list.rests();
  return list;
}

const undelivered = (tape) => announced(tape, UNHEARD);
const onHeard = (paths) =>
  Object.fromEntries(Object.entries(paths).map(([name, path]) => [name, (tape, { heard }) => path(tape.on(heard))]));

export default {
  ...interruptions('claim', held),
  async 'claim-reset-and-released'(tape) {
    const claim = await held(tape);
    await claim.reset();
    await claim.handle.signal('release', 'act_owner');
    await claim.ends();
  },

  ...onHeard({
    ...interruptions('event', undelivered),
    'event-undelivered': async (tape) => (await undelivered(tape)).rests(),
    async 'event-delivered-and-reset'(tape) {
      const event = await announced(tape);
      await event.handle.result();
      await event.reset();
      await event.ends();
    },
  }),

  async marks(tape) {
    // A mark that Parley sets runs no workflow task for a week, so this one is started with no delay.
    const kept = await tape.start('parleyMark');
    await kept.ends();
    await kept.reset();
    await kept.ends();
    const session = unique();
    await tape.desk.api.post(`/v1/sessions/${session}/cancel`);
    const replaced = tape.follow(`mark_${hash(tape.desk.taskQueue, 'cancel', session)}`);
    await replaced.keep('open');
    await replaced.handle.terminate();
    await replaced.ends();
  },

  ...interruptions('unlisted', unlisted),
  async 'unlisted-reset'(tape) {
    const list = await unlisted(tape);
    await list.reset();
    await list.has('timerStarted');
    await list.rests();
  },

  // A sweep that is left alone ends after 11 minutes, too late for a recording.
  ...interruptions('sweep', sweeping),
  async 'sweep-reset'(tape) {
    const sweep = await sweeping(tape);
    await sweep.reset();
    await sweep.has('timerStarted', 2);
    await sweep.rests();
  },
};
