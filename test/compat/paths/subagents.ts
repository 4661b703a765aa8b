import { interruptions } from '../tape';

export const task = (agent) => ({ session_id: 'chat-7', agent, prompt: 'Look it up' });

const ran = (agent, wanted) => async (tape) => (await tape.create('subagents', task(agent))).ends(wanted);

async function running(tape) {
  const run = await tape.create('subagents', task('stuck'));
  await run.has('activityTaskScheduled');
  return run;
}

async function paused(tape) {
  const run = await tape.create('subagents', { ...task('pausing'), customer: { id: 'kim' } });
  const { waiting_on } = await run.reaches({ waiting_on: expect.any(String) });
  return { ...run, question: waiting_on };
}

export default {
  succeeded: ran('brief', 'succeeded'),
  failed: ran('broken', { error: { kind: 'agent_error' } }),
  'timed-out': ran('hasty', { error: { kind: 'timed_out' } }),
  'crashed-three-times': ran('crashing', { attempts: 3, error: { kind: 'crashed' } }),
  ...interruptions('running', running, 'cancelled'),

  'unknown-agent': async (tape) => (await tape.start('parleySubagent', task('nobody'))).ends('failed'),

  async cancelled(tape) {
    const run = await running(tape);
    await run.rests('running');
    await run.send('cancel');
    await run.ends('cancelled');
  },

  async 'asked-reset-and-proposed'(tape) {
    const { actions, clarifications } = tape.desk.parley;
    const run = await paused(tape);
    await run.rests('running');
    await run.reset();
    await clarifications.decline(run.question);
    const { waiting_on } = await run.reaches({ waiting_on: expect.stringMatching(/^act/) });
    await actions.confirm(waiting_on, { by: 'kim' });
    await run.ends({ text: 'Refunded' });
  },

  async 'cancelled-while-paused'(tape) {
    const run = await paused(tape);
    await run.send('cancel');
    await run.ends('cancelled');
  },

  async reset(tape) {
    const run = await running(tape);
    await run.reset();
    await run.ends({ error: { kind: 'worker_lost' } });
  },
};
