import { BY } from '../../actions/support';
import { pick, question } from '../../clarifications/support';
import { interruptions } from '../tape';
import { refund } from './actions';
import { task } from './subagents';

/** The resource that the errand's `nth` step waits on. */
async function awaited(tape, errand, nth = 1) {
  const { workflowExecution } = (await errand.has('externalWorkflowExecutionSignaled', nth))[nth - 1];
  return tape.follow(workflowExecution.workflowId);
}

async function asking(tape) {
  const errand = await tape.start('errand', [['ask', question()]]);
  const asked = await awaited(tape, errand);
  await errand.has('timerStarted');
  return { ...errand, asked };
}

export default {
  ...interruptions('asking', asking),

  async 'all-three'(tape) {
    const errand = await tape.start('errand', [
      ['ask', question({ require_ack: true, ack_timeout_s: 600 })],
      ['propose', refund('refund')],
      ['delegate', task('brief')],
    ]);
    const asked = await awaited(tape, errand);
    await errand.rests();
    await asked.handle.signal('answer', pick('Small'));
    const action = await awaited(tape, errand, 2);
    await action.reaches('awaiting_confirmation');
    await action.handle.signal('confirm', BY);
    expect(await errand.handle.result()).toEqual(['answered', 'succeeded', 'succeeded']);
    for (const workflow of [errand, asked, action]) await workflow.ends();
  },

  refused: async (tape) => (await tape.start('errand', [['ask', { questions: [] }]])).ends(),

  async 'found-terminated'(tape) {
    const errand = await asking(tape);
    await errand.asked.handle.terminate();
    expect(await errand.handle.result()).toEqual(['cancelled']);
    await errand.ends();
  },

  async reset(tape) {
    const errand = await asking(tape);
    await errand.reset();
    await errand.asked.handle.signal('answer', pick('Small'));
    expect(await errand.handle.result()).toEqual(['answered']);
    await errand.ends();
  },
};
