import { chatId, chatRoomId } from '../../src/client/connectors';
import { gate } from '../streams/support';
import { eventually, unique } from '../support/parley';
import { chatDesk, mishapsIn, noticeOf, paid, sees } from './support';

/** By the word that a test's message holds: what holds its agent up. */
const gates = new Map();
const gateFor = (word) => gates.get(word) ?? gates.set(word, gate()).get(word);

async function* slowly(word) {
  yield 'Looking it up';
  await gateFor(word).held;
  yield '. Found it.';
}

const clerk = {
  actions: ['refund'],
  run({ prompt, resumed }) {
    if (resumed?.state === 'order') {
      return {
        text: 'One moment.',
        propose: { code: 'refund', arguments: { order: resumed.outcome.answers[0].custom_text, amount: 30 } },
        state: 'refund',
      };
    }
    if (resumed) return `Outcome: ${resumed.outcome.message}`;
    const [, word] = [...prompt.matchAll(/\bsay:([\w-]+)/g)].at(-1) ?? [];
    if (word === 'refund') return { ask: { questions: [{ prompt: 'Which order?' }] }, state: 'order' };
    if (word === 'essay')
      return { propose: { code: 'refund', arguments: { order: unique('order'), prompt: 'Long. '.repeat(600) } } };
    if (word === 'fail') throw new Error('down');
    if (word === 'ping') return '**Hi** <!channel> & <@U1>';
    if (word === 'long') return 'Some words. '.repeat(400);
    return word.startsWith('slow') ? slowly(word) : `Re: ${word}`;
  },
};

const members = [
  { handle: 'lead', agent: 'lead' },
  { handle: 'billing', agent: 'clerk' },
];
const desk = chatDesk({
  agents: { clerk, lead: { run: () => '{"assign":["billing"]}' } },
  channels: {
    shop: { room: { routing: 'lead', follow_ups: 'lead', lead_member_id: 'lead', members }, apologyText: 'sorry' },
    team: { agent: 'clerk', apologyText: 'sorry' },
  },
});
const { telegram, slack, person } = desk;
const roomOf = (chat, number = 0) => chatRoomId(chatId(desk.taskQueue, { channel: 'shop', chat }), number);
const postsIn = async (room) =>
  (await desk.parley.rooms.events(room)).items
    .filter(({ kind }) => kind === 'message.user')
    .map(({ payload }) => payload.text);

describe.each([
  [
    'a room on Telegram',
    telegram,
    'telegram',
    (user, text) => telegram.say(user, text),
    (user, card) => telegram.tap(user, card, 'Confirm'),
  ],
  [
    'an agent on Slack',
    slack,
    'slack',
    (user, text) => slack.deliver(slack.message(user, text)),
    (user, card) => slack.deliver(slack.press(user, card, 'Confirm')),
  ],
])('%s', (_title, platform, key, say, confirm) => {
  test.concurrent('asks, proposes and tells the outcome to a sender whom `people` does not know', async () => {
    const [user, order] = [person()[key], unique('order')];
    await say(user, 'say:refund');
    await sees(platform, user, 'Which order?');
    await say(user, order);
    const card = await platform.until(() => platform.seen(user).find(({ buttons }) => buttons.Confirm));
    await confirm(user, card);
    await eventually(() =>
      expect(
        platform
          .seen(user)
          .map(({ text }) => text.split('\n').at(-1))
          .sort(),
      ).toEqual(
        [
          'One moment.',
          'Outcome: 30 is on its way.',
          'Thank you. That has been recorded.',
          `✅ Answered. ${order}`,
          '✅ Done. 30 is on its way.',
        ].sort(),
      ),
    );
    expect(paid.get(order)).toEqual([30]);
  });

  test.concurrent('shows a growing reply in one message', async () => {
    const [user, word] = [person()[key], unique('slow')];
    await say(user, `say:${word}`);
    await sees(platform, user, /^Looking it up$/);
    gateFor(word).release();
    await sees(platform, user, /^Looking it up. Found it.$/);
  });

  test.concurrent('apologises for an agent that fails', async () => {
    const user = person()[key];
    await say(user, 'say:fail');
    await sees(platform, user, /^sorry$/);
  });

  test.concurrent('sends a long reply in parts, cut between words', async () => {
    const user = person()[key];
    await say(user, 'say:long');
    const parts = await sees(platform, user, /(Some|words\.) $/, /words\. ?$/);
    expect(
      parts
        .map(({ text }) => text)
        .join('')
        .trim(),
    ).toBe('Some words. '.repeat(400).trim());
  });

  test.concurrent('posts no second placeholder when the fate of the first is unknown', async () => {
    const [user, word] = [person()[key], unique('slow')];
    mishapsIn(platform, user, ({ text }) => (text === 'Thinking…' ? 'lose-reply' : undefined));
    await say(user, `say:${word}`);
    await sees(platform, user, 'Thinking…');
    gateFor(word).release();
    await sees(platform, user, 'Thinking…', 'Found it.');
  });
});

test.concurrent(
  'a chat’s messages reach its room once and in order, and a closed room is followed by a new one',
  async () => {
    const user = person().telegram;
    const words = [unique('slow'), unique('slow'), 'last'].map((word) => `say:${word}`);
    const [first] = words.map((text) => telegram.say(user, text));
    telegram.redeliver(first);
    await sees(telegram, user, 'Re: last');
    expect(await postsIn(roomOf(user))).toEqual(words);
    for (const word of words) gateFor(word.slice(4)).release();

    await desk.parley.rooms.close(roomOf(user));
    telegram.say(user, 'say:again');
    await sees(telegram, user, 'Re: last', 'Re: again');
    expect(await postsIn(roomOf(user, 1))).toEqual(['say:again']);
  },
);

test.concurrent('in a room, a “yes” confirms nothing whose card was cut or never shown', async () => {
  const [reads, misses] = [person().telegram, person().telegram];
  mishapsIn(telegram, misses, ({ text }) => (text.includes('Long.') ? { error: 'Bad Request: no' } : undefined));
  telegram.say(reads, 'say:essay');
  await sees(telegram, reads, 'too long to decide here');
  telegram.say(reads, 'yes');
  await sees(telegram, reads, 'Long.', /^This is too long to decide here.$/);

  telegram.say(misses, 'say:essay');
  await telegram.until(() => telegram.calls.some(({ chat, text }) => chat === misses && text.includes('Long.')));
  const [{ id }] = await eventually(async () => {
    const { items } = await desk.parley.actions.list({ session_id: roomOf(misses) });
    expect(items).toHaveLength(1);
    return items;
  });
  telegram.say(misses, 'yes');
  expect((await desk.parley.actions.get(id, { waitS: 30 })).status).toBe('cancelled');
});

test.concurrent('in a room, a reply to another message leaves the question open, and says how to answer', async () => {
  const user = person().telegram;
  telegram.say(user, 'say:hello');
  const [greeting] = await sees(telegram, user, 'Re: hello');
  telegram.say(user, 'say:refund');
  const shown = (text) =>
    eventually(() =>
      expect(
        telegram
          .seen(user)
          .map((each) => each.text)
          .join(),
      ).toContain(text),
    );
  await shown('Which order?');
  const order = unique('order');
  await eventually(async () => {
    const { items } = await desk.parley.clarifications.list({ session_id: roomOf(user) });
    expect((await desk.parley.clarifications.get(items[0].id)).notifications).toMatchObject([{ status: 'sent' }]);
  });
  telegram.say(user, order, { replyTo: greeting });
  await shown('Nothing was changed');
  telegram.say(user, order);
  await shown(`Refund 30 for ${order}`);
});

test.concurrent('in a group, only the customer can confirm, and the card holds no link', async () => {
  const [customer, bystander] = [person().telegram, person().telegram];
  const chat = `-${customer}`;
  telegram.say(customer, '@shop_bot say:hello', { chat });
  await sees(telegram, chat, 'Re: hello');
  const action = await desk.propose(`shop:${customer}`, {}, `shop:${chat}`);
  const [, card] = await sees(telegram, chat, 'Re: hello', 'Refund 300');
  expect(await noticeOf(telegram, telegram.tap(bystander, card, 'Confirm'))).toBe('You may not decide this.');
  telegram.tap(customer, card, 'Confirm');
  await sees(telegram, chat, 'Re: hello', '✅ Done');
  expect(action.paid()).toEqual([300]);

  await desk.propose(`shop:${customer}`, { prompt: 'Long. '.repeat(600) }, `shop:${chat}`);
  await sees(telegram, chat, 'Re: hello', '✅ Done', /^(?![^]*http)[^]*too long/);
});

test.concurrent(
  'a mention in a Slack channel is answered once, in its thread, and the answer pings nobody',
  async () => {
    const { slack: user } = person();
    const channel = user.replace('U', 'C');
    const event = slack.message(user, 'say:ping', { channel });
    expect(await Promise.all([slack.deliver(event), slack.deliver(event)])).toEqual([200, 200]);
    const [answer] = await sees(slack, channel, '*Hi* &lt;!channel&gt; &amp; &lt;@U1&gt;');
    expect(answer.threadTs).toBe(event.event.ts);
  },
);
