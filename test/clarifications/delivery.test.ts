import { receiver } from '../support/host';
import { eventually, inTime, past, sharedParley, unique } from '../support/parley';
import { ask, pick, question } from './support';

const heard = receiver();
const desk = sharedParley({ onEvent: heard.onEvent });
const undelivered = (id) => heard.about(id, 'clarification.undelivered');

async function answered(extra) {
  const asked = await ask(desk, { require_ack: true, ...extra });
  const { body } = await desk.api.command(`${asked.path}/answer`, pick('Small'));
  const report = (state, waiter = 'w1') => desk.api.command(`${asked.path}/delivery`, { state, waiter });
  return { ...asked, ...body, report };
}

test.concurrent('one waiter claims a response, and the responder hears when it is confirmed', async () => {
  const { path, delivery, report } = await answered();
  expect(delivery).toBe('pending');
  const held = desk.api.post(`${path}/answer?wait=30`, pick('Small'));

  const claims = await Promise.all(['w1', 'w2', 'w3'].map((waiter) => report('started', waiter)));
  expect(claims.map(({ status }) => status).sort()).toEqual([200, 409, 409]);
  const winner = `w${claims.findIndex(({ status }) => status === 200) + 1}`;
  expect((await report('confirmed', 'intruder')).body.code).toBe('already_claimed');
  expect((await report('confirmed', winner)).body.delivery).toBe('confirmed');

  expect((await held).body.delivery).toBe('confirmed');
  expect((await report('failed', winner)).status).toBe(409);
});

test.concurrent('nothing can be claimed before there is a response, and the same claim works afterwards', async () => {
  const { path } = await ask(desk, { require_ack: true });
  const claim = () => desk.api.command(`${path}/delivery`, { state: 'confirmed', waiter: 'w1' });
  expect((await claim()).status).toBe(409);
  await desk.api.command(`${path}/decline`);
  expect((await claim()).body).toMatchObject({ status: 'declined', delivery: 'confirmed' });
});

test.concurrent('an unclaimed response is abandoned but kept, and the host is told', async () => {
  const { id, path } = await ask(desk, { require_ack: true, ack_timeout_s: 0.3 });
  const { body } = await desk.api.command(`${path}/decline?wait=30`, { reason: 'Busy' });
  expect(body).toMatchObject({ status: 'declined', delivery: 'abandoned', response: { reason: 'Busy' } });
  expect((await desk.api.command(`${path}/delivery`, { state: 'started', waiter: 'late' })).status).toBe(409);
  await eventually(() => expect(undelivered(id)).toMatchObject([{ data: { response: { reason: 'Busy' } } }]));
});

test.concurrent('a waiter that reports failure, or goes silent, leaves delivery failed', async () => {
  async function claimed(extra) {
    const response = await answered(extra);
    await response.report('started');
    return response;
  }
  const [honest, silent] = await Promise.all([claimed(), inTime((timeout_s) => claimed({ timeout_s }))]);
  expect((await honest.report('failed')).body.delivery).toBe('failed');
  await past(silent.expires_at);
  await eventually(() => expect([...undelivered(honest.id), ...undelivered(silent.id)]).toHaveLength(2));
  expect((await desk.api.get(silent.path)).body).toMatchObject({ status: 'answered', delivery: 'failed' });
});

test.concurrent("the client's ask confirms delivery before it hands over, and to one asker only", async () => {
  const body = question({ require_ack: true, session_id: unique() });
  const { id } = await desk.parley.clarifications.create(body);
  const create = jest.spyOn(desk.parley.clarifications, 'create');
  const asks = Promise.allSettled([desk.parley.clarifications.ask(body), desk.parley.clarifications.ask(body)]);
  const joins = create.mock.results.map(({ value }) => value);
  create.mockRestore();
  expect(await Promise.all(joins)).toMatchObject([{ id }, { id }]);
  await desk.parley.clarifications.answer(id, pick('Large'));

  const outcomes = (await asks).map(({ value, reason }) => value?.delivery ?? reason.status);
  expect(outcomes.sort()).toEqual([409, 'confirmed']);
});
