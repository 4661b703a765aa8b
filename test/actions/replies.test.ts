import { offerReply } from '../../src/client/replies';
import { hash } from '../../src/temporal/hash';
import { writeNote } from '../../src/temporal/notes';
import { ask, SIZE } from '../clarifications/support';
import { eventually, unique, withParley } from '../support/parley';
import { staffedDesk } from './staff';
import { BY, createShop, propose } from './support';

const asked = [];
const JUDGEMENTS = {
  'refund it then': () => 'confirm',
  'over my dead body': async () => 'decline',
  'a truthy answer': () => true,
  'a broken model': () => Promise.reject(new Error('No model')),
};
const { desk, shop, service, person, refund } = staffedDesk({
  interpretReply: ({ text, prompt }) => (asked.push({ text, prompt }), JUDGEMENTS[text]?.()),
});

const keyed = () => ({ 'idempotency-key': unique('m') });

async function say(session_id, text, extra = {}, headers = keyed()) {
  const { status, body } = await service().command(
    `/v1/sessions/${session_id}/reply`,
    { text, ...BY, ...extra },
    headers,
  );
  expect(status).toBe(200);
  return body;
}

test.concurrent('a chat message confirms the one action that waits for its sender, stage by stage', async () => {
  const action = await refund(300);
  const { session_id } = action;
  expect(await say(session_id, 'Yes please', { by: 'mia' })).toEqual({ decision: 'none', resource: null });
  expect(await say(session_id, 'yes, but only half')).toMatchObject({
    decision: 'unclear',
    resource: { id: action.id },
  });
  expect(await say(session_id, 'Yes please')).toMatchObject({
    decision: 'confirm',
    resource: { approval: { stage: 1 } },
  });
  expect((await say(session_id, 'No thanks')).decision).toBe('none');

  const mia = await person('mia');
  const { body } = await mia.command(`/v1/sessions/${session_id}/reply?wait=30`, { text: 'Sure, go ahead' }, keyed());
  expect(body).toMatchObject({ decision: 'confirm', resource: { status: 'succeeded' } });
  expect(body.resource.timeline.filter(({ text }) => text)).toMatchObject([
    { ...BY, text: 'Yes please' },
    { by: 'mia', text: 'Sure, go ahead' },
  ]);
});

test.concurrent('with several things waiting it decides none, and one question takes a number', async () => {
  const action = await refund(100);
  const { session_id } = action;
  const size = await ask({ api: service() }, { session_id });
  const unclear = await say(session_id, 'yes');
  expect([unclear.decision, unclear.waiting.map(({ id }) => id).sort()]).toEqual(['unclear', [action.id, size.id]]);

  await action.send('cancel');
  const { decision, resource } = await say(session_id, '2');
  expect([decision, resource.response.answers[0].selected_labels]).toEqual(['answer', ['Large']]);
  await ask({ api: service() }, { session_id, questions: [SIZE, { prompt: 'And the card?' }] });
  expect((await say(session_id, 'Small')).decision).toBe('unclear');
});

test.concurrent('a yes that a slow clock puts just before a second prompt confirms neither', async () => {
  const { id, session_id } = await refund(100);
  const early = { received_at: new Date().toISOString() };
  const second = await refund(100, { session_id });
  const { decision, waiting } = await say(session_id, 'yes', early);
  expect([decision, waiting.map((each) => each.id).sort()]).toEqual(['unclear', [id, second.id].sort()]);
});

test.concurrent('text from before a prompt or an amendment was shown never decides it', async () => {
  const beforePrompt = { received_at: new Date().toISOString() };
  const action = await refund(100);
  expect((await say(action.session_id, 'yes', beforePrompt)).decision).toBe('none');

  const beforeAmendment = { received_at: new Date().toISOString() };
  await action.send('amend', { arguments: { ...action.arguments, amount: 50 }, ...BY });
  for (const extra of [beforeAmendment, { revision: 1 }])
    expect((await say(action.session_id, 'yes', extra)).decision).toBe('none');
  expect(await say(action.session_id, 'yes')).toMatchObject({
    decision: 'confirm',
    resource: { arguments: { amount: 50 } },
  });
});

test.concurrent(
  'a message that comes again under its key gets its first decision, and leaves the next action be',
  async () => {
    const first = await refund(100);
    const key = { 'idempotency-key': unique() };
    await say(first.session_id, 'yes', {}, key);
    const second = await refund(100, { session_id: first.session_id });
    expect(await say(first.session_id, 'yes', {}, key)).toMatchObject({
      decision: 'confirm',
      resource: { id: first.id },
    });
    expect((await second.read()).status).toBe('awaiting_confirmation');
  },
);

test.concurrent('a message that 0.2.0 received gets its first decision too, and decides nothing else', async () => {
  const first = await refund(100);
  const { session_id } = first;
  const [decisive, idle] = [unique(), unique()];
  for (const key of [decisive, idle]) {
    const note = `received_${hash(desk.taskQueue, session_id, BY.by, key)}`;
    await writeNote(desk, note, new Date().toISOString(), 'as 0.2.0 wrote it');
  }
  const again = (key) => say(session_id, 'yes', {}, { 'idempotency-key': key });
  expect(await again(idle)).toEqual({ decision: 'none', resource: null });

  await offerReply(desk.parley, first.id, { text: 'yes', ...BY }, { idempotencyKey: decisive });
  await first.reaches('succeeded');
  const second = await refund(100, { session_id });
  await eventually(async () =>
    expect(await again(decisive)).toMatchObject({ decision: 'confirm', resource: { id: first.id } }),
  );
  expect((await second.read()).status).toBe('awaiting_confirmation');
});

test.concurrent('interpretReply judges what is unclear, and only a plain verdict of its counts', async () => {
  const [kept, dropped] = await Promise.all([1, 2].map(() => propose({ api: service() }, 'refund', shop.order())));
  const decisionOn = async (action, text, by = BY) => (await action.send('reply', { text, ...by })).body.decision;
  for (const text of ['a truthy answer', 'a broken model']) expect(await decisionOn(kept, text)).toBe('unclear');
  expect((await kept.send('reply', { text: 'refund it then', by: 'stranger' })).status).toBe(403);
  expect([await decisionOn(kept, 'refund it then'), await decisionOn(dropped, 'over my dead body')]).toEqual([
    'confirm',
    'decline',
  ]);
  expect(await decisionOn(dropped, 'over my dead body')).toBe('decline');

  expect((await kept.reaches('succeeded')).timeline).toContainEqual(
    expect.objectContaining({ text: 'refund it then' }),
  );
  expect(asked).toContainEqual({ text: 'refund it then', prompt: kept.prompt });
  expect(asked.map(({ text }) => text)).not.toContain('Yes please');
  expect(
    (await desk.parley.sessions.reply(kept.session_id, { text: 'refund it then', ...BY }, { idempotencyKey: 'm1' }))
      .decision,
  ).toBe('none');
});

test.concurrent("with no database it works too, and an action's own interpreter that hangs is unclear", () => {
  const own = createShop();
  const signals = [];
  const interpretReply = ({ signal }) => new Promise(() => signals.push(signal));
  return withParley({ actions: [{ ...own.actions[0], timeoutS: 2, interpretReply }] }, {}, async (parley) => {
    const { session_id } = await propose(parley, 'refund', own.order());
    const reply = async (text) =>
      (await parley.parley.sessions.reply(session_id, { text, ...BY }, { idempotencyKey: unique('m') })).decision;
    await eventually(async () => expect(await reply('refund it then')).toBe('unclear'));
    expect(signals).toMatchObject([{ aborted: true }]);
    expect(await reply('No thanks')).toBe('decline');
  });
});

test.concurrent('text from before an escalation does not decide for those whom it adds', async () => {
  const stage = { by: 'user:mia', escalate: { afterS: 0.2, to: 'user:dana' } };
  const action = await refund(300, { approval: () => [{ by: 'customer' }, stage] });
  const { opened_at } = (await action.send('confirm', BY)).body.approval.stages[1];
  await eventually(async () => expect((await action.read()).approval.stages[1].escalated).toBe(true));
  expect((await say(action.session_id, 'yes', { by: 'dana', received_at: opened_at })).decision).toBe('none');
  expect((await say(action.session_id, 'yes', { by: 'dana' })).decision).toBe('confirm');
});

test.concurrent(
  'a message that decided nothing, and comes again under its key, does not confirm what it led to',
  async () => {
    const [session_id, key] = [unique(), { 'idempotency-key': unique() }];
    expect((await say(session_id, 'yes please', {}, key)).decision).toBe('none');
    const action = await refund(100, { session_id });
    expect((await say(session_id, 'yes please', {}, key)).decision).toBe('none');
    expect((await action.read()).status).toBe('awaiting_confirmation');
    expect((await say(session_id, 'yes please', {}, { 'idempotency-key': unique() })).decision).toBe('confirm');
  },
);

test.concurrent(
  'a message must be named, by its id or its time, and a second delivery decides nothing more',
  async () => {
    const first = await refund(50);
    const { session_id } = first;
    const path = `/v1/sessions/${session_id}/reply`;
    for (const headers of [{}, { 'idempotency-key': 'parley-retry-1' }]) {
      const { status, body } = await service().command(path, { text: 'yes', ...BY }, headers);
      expect([status, body.errors]).toMatchObject([400, [{ message: expect.stringContaining('Idempotency-Key') }]]);
    }
    await expect(desk.parley.sessions.reply(session_id, { text: 'yes', ...BY })).rejects.toMatchObject({ status: 400 });

    // The platform's clock is ahead, so the time alone does not show that the next action came later.
    const time = { received_at: new Date(Date.now() + 60_000).toISOString() };
    expect(await say(session_id, 'yes', time, {})).toMatchObject({ decision: 'confirm', resource: { id: first.id } });
    const next = await refund(50, { session_id });
    expect(await say(session_id, 'yes', time, {})).toMatchObject({ decision: 'confirm', resource: { id: first.id } });

    const [third, key] = [await refund(50, { session_id }), keyed()];
    expect((await say(session_id, 'yes', {}, key)).decision).toBe('unclear');
    await desk.parley.actions.cancel(third.id);
    expect((await say(session_id, 'yes', {}, key)).decision).toBe('unclear');
    expect((await desk.parley.actions.get(next.id)).status).toBe('awaiting_confirmation');
  },
);
