import { pick, question } from '../../clarifications/support';
import { past, unique, withParley } from '../../support/parley';
import { interruptions } from '../tape';

async function pending(tape, extra = {}, headers = undefined) {
  const asked = await tape.create('clarifications', question(extra), headers);
  await asked.has('timerStarted');
  return asked;
}

const ended = (command, body, status) => async (tape) => {
  const asked = await pending(tape, { context: '尺寸 😀', metadata: { turn: 12 } });
  await asked.rests('pending');
  await asked.send(command, body);
  await asked.ends(status);
};

const delivered = (state) => async (tape) => {
  const asked = await pending(tape, { require_ack: true, ack_timeout_s: 600 });
  await asked.send('answer', pick('Small'));
  await asked.send('delivery', { state: 'started', waiter: 'w1' });
  await asked.rests({ delivery: 'started' });
  await asked.send('delivery', { state, waiter: 'w1' });
  await asked.ends({ delivery: state });
};

export default {
  answered: ended('answer', pick('Large'), 'answered'),
  declined: ended('decline', { reason: 'Not now' }, 'declined'),
  cancelled: ended('cancel', { reason: 'Moved on' }, 'cancelled'),
  'delivery-confirmed': delivered('confirmed'),
  'delivery-failed': delivered('failed'),
  ...interruptions('pending', pending, 'cancelled'),

  async 'delivery-abandoned'(tape) {
    const asked = await pending(tape, { require_ack: true, ack_timeout_s: 0.5 });
    await asked.send('answer', pick('Small'));
    await asked.ends({ delivery: 'abandoned' });
  },

  async 'reminded-and-expired'(tape, { heard }) {
    const asked = await tape.on(heard).create('clarifications', question({ timeout_s: 4, remind_after_s: [1, 2] }));
    await asked.ends('expired');
  },

  addressed: (tape) =>
    withParley({ groups: { managers: ['mia'] } }, {}, async (desk) => {
      const asked = await pending(tape.on(desk), { to: ['group:managers'] });
      await asked.send('answer', pick('Small'), 403);
      await asked.send('answer', { ...pick('Small', 'mia'), operator: 'ops' });
      await asked.ends('answered');
    }),

  async 'typed-and-suspended'(tape, { heard }) {
    const questions = [{ prompt: 'Which day?', schema: { type: 'string', format: 'date' } }];
    const asked = await pending(tape.on(heard), { questions, turn_id: 'm1', suspend: true });
    await asked.handle.signal('suspend', { turn_id: 'm2', metadata: { chat: 7 } });
    await asked.send('answer', { answers: [{ question_id: 'q1', value: '2027-03-01' }] });
    await asked.ends('answered');
  },

  async 'turns-forgotten-and-session-cancelled'(tape, { heard }) {
    const asked = await pending(tape.on(heard), { customer: { id: 'kim' }, turn_id: 'm1', suspend: true });
    await asked.handle.signal('forget_turns', {});
    await heard.parley.sessions.cancel((await asked.reaches('pending')).session_id, { by: 'kim' });
    await asked.ends('cancelled');
  },

  async 'under-a-key'(tape) {
    const asked = await pending(tape, {}, { 'idempotency-key': unique() });
    await asked.send('answer', pick('Small'));
    await asked.ends('answered');
  },

  async 'by-an-operator'(tape) {
    const asked = await tape.start('parleyClarification', question());
    await asked.rests('pending');
    await asked.handle.signal('answer', { answers: 'malformed' });
    await asked.handle.signal('answer', pick('No such option'));
    await asked.handle.signal('answer', pick('Small'));
    await asked.ends('answered');
    await (await tape.start('parleyClarification', { questions: [] })).ends();
  },

  async reset(tape) {
    const asked = await pending(tape);
    await asked.reset();
    await asked.send('answer', pick('Small'));
    await asked.ends('answered');
  },

  'answered-in-an-outage': (tape) =>
    withParley({}, { worker: false }, async (desk) => {
      const asked = await tape.on(desk).create('clarifications', question({ timeout_s: 10 }));
      expect((await desk.api.post(`${asked.path}/answer`, pick('Small'))).status).toBe(202);
      await past((await asked.reaches({})).expires_at);
      await desk.startWorker();
      await asked.ends('answered');
    }),
};
