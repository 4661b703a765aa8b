import { receiver } from '../support/host';
import { eventually, inTime, sharedParley, unique, withParley } from '../support/parley';
import { ask, pick, question, SIZE } from './support';

const heard = receiver();
const desk = sharedParley({ onEvent: heard.onEvent });

test.concurrent('a waiter gets the answer, with its prompt and labels', async () => {
  const { path, id, created_at, expires_at } = await ask(desk);
  expect(Date.parse(expires_at) - Date.parse(created_at)).toBe(7_200_000);
  const waiting = desk.api.get(`${path}?wait=30`);

  const answered = await desk.api.command(`${path}/answer`, pick('Large'));

  expect(answered).toMatchObject({ status: 200, body: { id, status: 'answered', delivery: null } });
  expect(answered.body.response).toEqual({
    answers: [
      {
        question_id: 'q1',
        prompt: 'Which size?',
        selected_options: ['q1_opt2'],
        selected_labels: ['Large'],
        custom_text: null,
      },
    ],
    reason: null,
    by: 'cus_1',
    responded_at: expect.any(String),
  });
  expect((await waiting).body).toEqual(answered.body);
  expect((await desk.api.get(path)).body).toEqual(answered.body);
  await eventually(() => expect(heard.typesOf(id)).toEqual(['clarification.answered', 'clarification.pending']));
});

test.concurrent('a wait that runs out gives the pending question, and does not move its deadline', async () => {
  const { path, expires_at } = await ask(desk);
  expect(await desk.api.get(`${path}?wait=0.2`)).toMatchObject({
    status: 200,
    body: { status: 'pending', expires_at },
  });
});

test.concurrent('a bad answer gets 400 and leaves the question pending', async () => {
  const { path } = await ask(desk);
  const refused = await desk.api.post(`${path}/answer`, pick('Medium'));
  expect(refused).toMatchObject({ status: 400, body: { errors: [{ path: 'answers.0.selected_options.0' }] } });
  expect((await desk.api.command(`${path}/answer`, pick('Small'))).status).toBe(200);
});

test.concurrent('the longest answer is read back whole, while its workflow is still open', async () => {
  const questions = Array.from({ length: 10 }, (_, index) => ({ prompt: `Why ${index}?` }));
  const { path } = await ask(desk, { questions, require_ack: true });
  const answers = questions.map((_, index) => ({ question_id: `q${index + 1}`, custom_text: '😀'.repeat(2000) }));
  expect((await desk.api.command(`${path}/answer`, { answers })).status).toBe(200);
  expect((await desk.api.get(path)).body).toMatchObject({ delivery: 'pending', response: { answers } });
});

test.concurrent('the winner may repeat itself, and a loser is told who won', async () => {
  const { path } = await ask(desk);
  await desk.api.command(`${path}/answer`, pick('Small'));
  expect((await desk.api.post(`${path}/answer`, pick('Small'))).status).toBe(200);
  for (const [name, body] of [
    ['answer', pick('Large')],
    ['decline', {}],
    ['cancel', undefined],
  ]) {
    expect(await desk.api.post(`${path}/${name}`, body)).toMatchObject({
      status: 409,
      body: { code: 'already_responded', resource: { response: { answers: [{ selected_labels: ['Small'] }] } } },
    });
  }
});

test.concurrent('a decline keeps its reason, and an answer after a cancel is not active', async () => {
  const [declined, cancelled] = await Promise.all([ask(desk), ask(desk)]);
  expect((await desk.api.command(`${declined.path}/decline`, { reason: 'No idea', by: 7 })).body).toMatchObject({
    status: 'declined',
    response: { answers: [], reason: 'No idea', by: '7' },
  });
  expect((await desk.api.command(`${cancelled.path}/cancel`)).body).toMatchObject({
    status: 'cancelled',
    response: null,
  });
  expect((await desk.api.post(`${cancelled.path}/answer`, pick('Small'))).body.code).toBe('not_active');
});

test.concurrent('it reminds while pending, then expires with no response', async () => {
  const { path, id } = await inTime(async (timeout_s) => {
    const asked = await ask(desk, { timeout_s, remind_after_s: [0.4, 0.2, timeout_s + 1] });
    await eventually(() => expect(heard.about(asked.id)).toHaveLength(3), timeout_s * 1000);
    return asked;
  });
  expect((await desk.api.get(`${path}?wait=30`)).body).toMatchObject({ status: 'expired', response: null });
  expect((await desk.api.post(`${path}/answer`, pick('Small'))).body.code).toBe('not_active');
  await eventually(() => expect(heard.about(id)).toHaveLength(4));
  const reminders = heard.about(id, 'clarification.reminder');
  expect(reminders.map(({ data }) => data.reminder).sort()).toEqual([1, 2]);
});

test.concurrent.each([false, true])(
  'asking the same thing at once, through two APIs, makes one clarification until it ends (require_ack %s)',
  (require_ack) =>
    withParley(desk.config, { worker: false }, async (other) => {
      const body = question({ require_ack });
      const variant = { ...body, questions: [{ ...SIZE, id: 'size', title: 'Size', prompt: ' Which size? ' }] };
      const first = await Promise.all(
        [desk, other, desk, other, desk, other].map(({ api }) => api.post('/v1/clarifications', body)),
      );
      const { id } = first[0].body;
      expect(first.map(({ status }) => status).sort()).toEqual([200, 200, 200, 200, 200, 201]);
      expect(first.map((reply) => reply.body.id)).toEqual(Array(6).fill(id));
      expect((await desk.api.post('/v1/clarifications', variant)).body.id).toBe(id);

      await desk.api.command(`/v1/clarifications/${id}/answer`, pick('Small'));
      const again = await Promise.all([desk, other].map(({ api }) => api.post('/v1/clarifications', body)));

      expect(again.map(({ status }) => status).sort()).toEqual([200, 201]);
      expect(again[0].body).toMatchObject({ id: again[1].body.id, status: 'pending' });
      expect(again[0].body.id).not.toBe(id);
      expect((await other.api.get(`/v1/clarifications/${id}`)).body.status).toBe('answered');
    }),
);

test.concurrent('an Idempotency-Key names one request in one session, for good', async () => {
  const body = question();
  const create = (sent, key) => desk.api.post('/v1/clarifications', sent, { 'idempotency-key': key });
  const first = await create(body, 'k1');
  await desk.api.command(`/v1/clarifications/${first.body.id}/cancel`);

  expect(await create(body, '"k1"')).toMatchObject({ status: 200, body: { id: first.body.id, status: 'cancelled' } });
  expect(await create({ ...body, context: 'other' }, 'k1')).toMatchObject({
    status: 422,
    body: { code: 'key_reused' },
  });
  expect((await create(body, 'k2')).status).toBe(201);
  expect((await create(body, 'k3')).status).toBe(201);
  expect((await create({ ...body, session_id: unique() }, 'k1')).status).toBe(201);
});

test.concurrent('a list pages through a session whose id is full of quotes', async () => {
  const session_id = `${unique()}' OR "a" = 'a\\' 会话 %_\\`;
  const asked = [];
  for (const context of ['a', 'b', 'c']) asked.push(await ask(desk, { session_id, context }));
  await desk.api.command(`${asked[0].path}/cancel`);
  const list = async (query) =>
    (await desk.api.get(`/v1/clarifications?${new URLSearchParams({ session_id, ...query })}`)).body;

  await eventually(async () =>
    expect((await list({ status: 'cancelled' })).items).toEqual([
      {
        id: asked[0].id,
        workflow_id: asked[0].workflow_id,
        status: 'cancelled',
        session_id,
        created_at: asked[0].created_at,
        text: 'Which size?',
        expires_at: asked[0].expires_at,
        responded_at: null,
      },
    ]),
  );
  const first = await list({ limit: 2 });
  const second = await list({ limit: 2, cursor: first.next_cursor });
  expect([...first.items, ...second.items].map(({ id }) => id).sort()).toEqual(asked.map(({ id }) => id).sort());
  expect(second.next_cursor).toBeNull();
  expect((await list({ status: 'pending', cursor: first.next_cursor })).errors).toMatchObject([{ path: 'cursor' }]);
});
