import { hash } from '../../../src/temporal/hash';
import { BY } from '../../actions/support';
import { eventually, unique, withParley } from '../../support/parley';
import { settings } from '../settings';
import { refund } from './actions';

/* Pauses and grants. Each path pauses a code of its own, or has a Parley of its own. */

const forCaller = (fields) => ({ ...refund(unique('tool')), executor: 'caller', ...fields });
const pause = ({ desk }, code) => desk.parley.pauses.create({ codes: [code], reason: 'A drill', by: 'ops' });
const alone = (path) => (tape) => withParley(settings, {}, (desk) => path(tape.on(desk)));

async function held(tape) {
  const { id } = await pause(tape, 'refund');
  const action = await tape.create('actions', refund('refund'));
  await action.reaches('awaiting_confirmation');
  await action.send('confirm', BY);
  await action.rests({ paused: true });
  return { id, action, list: tape.follow(`pauses_${hash(tape.desk.taskQueue)}`) };
}

/** An action in the session of another, which `by` confirmed with `remember_s`. */
async function afterGrant(tape, by, terms, earlierVoters = []) {
  const body = forCaller({ remember: true, ...terms });
  const first = await tape.create('actions', body);
  await first.reaches('awaiting_confirmation');
  for (const voter of earlierVoters) await first.send('confirm', { by: voter });
  await first.send('confirm', { by, remember_s: 600 });
  await first.rests('approved');
  return tape.create('actions', { ...body, arguments: { order: unique() } });
}

export default {
  'held-and-resumed': alone(async (tape) => {
    const { id, action, list } = await held(tape);
    const details = tape.follow(id);
    await Promise.all([list.rests(), details.keep('open')]);
    await tape.desk.parley.pauses.delete(id);
    await Promise.all([action.ends('succeeded'), list.ends(), details.ends()]);
  }),

  'held-and-cancelled': alone(async (tape) => {
    const { action, list } = await held(tape);
    await action.send('cancel');
    await action.ends('cancelled');
    await list.reset();
    await list.rests();
    await list.handle.terminate();
    await list.ends();
  }),

  'held-past-its-turn-and-its-session': alone(async (tape) => {
    const { action } = await held(tape);
    await action.handle.signal('cancel_unconfirmed', { unless_held: true });
    await tape.desk.parley.sessions.cancel((await action.reaches({})).session_id, { reason: 'New topic' });
    await action.ends('cancelled');
  }),

  'pauses-continued-as-new': alone(async (tape) => {
    await pause(tape, 'refund');
    const list = tape.follow(`pauses_${hash(tape.desk.taskQueue)}`);
    const { runId } = await list.handle.describe();
    await eventually(async () => {
      await list.handle.signal('padding');
      expect((await list.handle.describe()).runId).not.toBe(runId);
    }, 120_000);
    await list.keep('continued as new', runId);
    await list.rests();
  }),

  async 'held-for-its-caller'(tape) {
    const body = forCaller({ approval: [], runner: 'a' });
    const { id } = await pause(tape, body.code);
    const action = await tape.create('actions', body);
    await action.reaches({ paused: true });
    await action.send('begin', { runner: 'a' }, 409);
    await tape.desk.parley.pauses.delete(id);
    await action.rests({ paused: false });
  },

  async 'pause-details-reset'(tape) {
    // The one that Parley starts runs no workflow task for ten years, so this one is started with no delay.
    const details = await tape.start('parleyPause');
    await details.ends();
    await details.reset();
    await details.ends();
  },

  'granted-at-once': async (tape) => (await afterGrant(tape, BY.by)).rests('approved'),

  async 'granted-in-a-later-stage'(tape) {
    const action = await afterGrant(tape, 'mia', { approval: [{ by: 'customer' }, { by: 'user:mia' }] }, [BY.by]);
    await action.reaches('awaiting_confirmation');
    await action.send('confirm', BY);
    await action.rests('approved');
  },
};
