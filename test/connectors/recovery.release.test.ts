import { latestReport, reportChannel } from '../../src/client/chats/channel-state';
import { contextOf } from '../../src/client/parley-client';
import { eventually } from '../support/parley';
import { chatDesk, sees } from './support';

/* What Telegram loses or moves. These tests restart the worker, so they run one at a time. */

const sessions = [];
const desk = chatDesk({
  groups: { clerks: ['ann'] },
  agents: { echo: { run: ({ prompt, sessionId }) => (sessions.push(sessionId), `Re: ${prompt}`) } },
  channels: { shop: { agent: 'echo' } },
});
const { telegram, slack, person } = desk;
const isSent = (action, count = 1) =>
  eventually(async () =>
    expect((await action.read()).notifications.filter(({ status }) => status === 'sent')).toHaveLength(count),
  );

test('an anonymous administrator hears why nothing happened, once', async () => {
  const anonymous = { text: '@shop_bot yes', sender_chat: { id: -1003 }, from: { id: 1087968824, is_bot: true } };
  telegram.redeliver(telegram.say('1', anonymous, { chat: '-1003' }));
  await sees(telegram, '-1003', 'anonymous');
  telegram.say('1', 'Hello', { chat: '-1003' });
  await sees(telegram, '-1003', 'anonymous', 'Re: Hello');
});

test('in privacy mode, a group’s card asks for the reply that will arrive', async () => {
  telegram.privacyMode = true;
  const { id } = await desk.parley.clarifications.create({
    session_id: 'shop:-1004',
    questions: [{ prompt: 'Which order?' }],
  });
  const [card] = await sees(telegram, '-1004', 'Reply to this message');
  telegram.say('7', '@shop_bot A-1', { chat: '-1004' });
  telegram.say('7', 'A-2', { chat: '-1004', replyTo: card });
  telegram.privacyMode = false;
  expect((await desk.parley.clarifications.get(id, { waitS: 30 })).response.answers[0].custom_text).toBe('A-2');
});

test('a card is sent to the supergroup that Telegram names in its refusal', async () => {
  const supergroup = telegram.upgrade('-41', { announced: false });
  const action = await desk.propose('shop:7', {}, 'shop:-41');
  const [card] = await sees(telegram, supergroup, 'Refund 300');
  telegram.tap('7', card, 'Confirm');
  await sees(telegram, supergroup, 'Done');
  expect(action.paid()).toEqual([300]);
});

test('a group that becomes a supergroup keeps its session, and its open card is sent again', async () => {
  const action = await desk.propose('shop:7', {}, 'shop:-42');
  await isSent(action);
  const supergroup = telegram.upgrade('-42');
  const [card] = await sees(telegram, supergroup, 'Refund 300');
  await isSent(action, 2);
  telegram.say('7', 'yes', { chat: supergroup, replyTo: card });
  await sees(telegram, supergroup, 'Done', 'recorded');
  expect(action.paid()).toEqual([300]);

  await desk.propose('shop:8', { amount: 5 }, `shop:${supergroup}`);
  telegram.tap('8', (await sees(telegram, supergroup, 'Done', 'recorded', 'Refund 5'))[2], 'Confirm');
  await sees(telegram, supergroup, 'Done', 'recorded', '5 is on its way');
});

test('a card that is shown as its group moves, before it is known as sent, is sent again', async () => {
  // The card has arrived, and its sender hears so only after the news of the move.
  const answer = telegram.answer.bind(telegram);
  let supergroup;
  telegram.answer = async (request, body) => {
    const reply = await answer(request, body);
    if (supergroup || !body.includes('"-43"')) return reply;
    supergroup = telegram.upgrade('-43');
    const last = telegram.say('5', { pinned_message: {} });
    await telegram.until(() => telegram.isAcknowledged(last));
    return reply;
  };
  const action = await desk.propose('shop:7', {}, 'shop:-43');
  telegram.tap('7', (await sees(telegram, '-10043', 'Refund 300'))[0], 'Confirm');
  await sees(telegram, '-10043', 'Done');
  expect(action.paid()).toEqual([300]);
});

test('after a gap that outlasts a tap, only people with open cards are asked to tap again', async () => {
  const [waiting, done] = [person('telegram'), person('telegram')];
  const [action] = await Promise.all([desk.propose(waiting.subject), desk.propose(done.subject)]);
  telegram.tap(done.telegram, (await sees(telegram, done.telegram, 'Refund'))[0], 'Confirm');
  await Promise.all([sees(telegram, done.telegram, 'Done'), isSent(action)]);
  const [card] = telegram.seen(waiting.telegram);

  const clerk = person('slack');
  const signed = await desk.propose(clerk.subject);
  const [slackCard] = await sees(slack, clerk.slack, 'Refund');
  const questions = [{ prompt: 'Open today?' }];
  const asked = await desk.parley.clarifications.create({ session_id: 'shop', to: ['group:clerks'], questions });
  const link = await desk.parley.links.create({ resource_id: asked.id, subject: 'ann' });

  await desk.stopWorker();
  // A click and a form that are stored with no worker up change no card, so each of their senders is told.
  await slack.deliver(slack.press(clerk.slack, slackCard, 'Confirm'));
  const page = await (await desk.press(link.url, { decision: 'decline' })).text();
  expect([page.includes('has been received'), page.includes('<form')]).toEqual([true, false]);
  await slack.until(() => slack.notices.find(({ text }) => text.includes('has been received')));
  telegram.tap(waiting.telegram, card, 'Confirm');
  telegram.age(151);
  const since = Date.now() - 151_000;
  await reportChannel(contextOf(desk.parley), 'shop', { connected: false, since, reason: 'Its owner has stopped.' });
  await desk.startWorker();

  await sees(telegram, waiting.telegram, 'Refund', 'tap again');
  await eventually(async () => expect((await latestReport(contextOf(desk.parley), 'shop')).gap.isPending).toBe(false));
  expect([action.paid(), telegram.seen(done.telegram).length]).toEqual([[], 1]);
  expect((await desk.api.get('/v1/channels/shop')).body.last_gap.from).toBe(new Date(since).toISOString());
  telegram.tap(waiting.telegram, card, 'Confirm');
  await sees(telegram, waiting.telegram, 'Done', 'tap again');
  await eventually(() => expect(signed.paid()).toEqual([300]));
});

test('a new owner knows a supergroup by its first name', async () => {
  telegram.say('7', 'Still there?', { chat: '-10042' });
  await eventually(() => expect(telegram.seen('-10042').at(-1).text).toBe('Re: Still there?'));
  expect(sessions.at(-1)).toBe('shop:-42');
});
