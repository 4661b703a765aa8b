import { tellChat } from '../../src/client/chats/signals';
import { chatId, chatRoomId } from '../../src/temporal/chat-ids';
import { gate } from '../streams/support';
import { eventually, unique } from '../support/parley';
import { chatDesk, mishapsIn, noticeOf, paid, sees, slowPreviews } from './support';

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
    if (resumed?.state === 'slow') return slowly(resumed.outcome.answers[0].custom_text);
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
    if (word === 'where') return { ask: { questions: [{ prompt: 'Where to?' }] }, state: 'slow' };
    if (word === 'essay')
      return { propose: { code: 'refund', arguments: { order: unique('order'), prompt: 'Long. '.repeat(600) } } };
    if (word.startsWith('pay-'))
      return { propose: { code: 'refund', arguments: { order: word.slice(4), amount: 30 } } };
    if (word === 'recall') return `You said ${/"answers":\["(.*)"\]/.exec(prompt)?.[1]}`;
    if (word.startsWith('silent')) return gateFor(word).held.then(() => 'Found it.');
    if (word === 'fail') throw new Error('down');
    if (word === 'ping') return '**Hi** <!channel> & <@U1>';
    if (word === 'markup') return '<&> '.repeat(400);
    if (word === 'long') return 'Some words. '.repeat(400);
    return word.startsWith('slow') ? slowly(word) : `Re: ${word}`;
  },
};

const members = [
  { handle: 'lead', agent: 'lead' },
  { handle: 'billing', agent: 'clerk' },
];
const desk = chatDesk({
  groups: { away: () => Promise.reject(new Error('The directory is away')) },
  agents: { clerk, lead: { run: ({ leadRouting }) => (leadRouting ? '{"assign":["billing"]}' : 'pass') } },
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
    const [user, word] = [person()[key], unique('silent')];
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
  await shows(telegram, user, 'Which order?');
  const order = unique('order');
  await eventually(async () => {
    const { items } = await desk.parley.clarifications.list({ session_id: roomOf(user) });
    expect((await desk.parley.clarifications.get(items[0].id)).notifications).toMatchObject([{ status: 'sent' }]);
  });
  telegram.say(user, order, { replyTo: greeting });
  await shows(telegram, user, 'Nothing was changed');
  telegram.say(user, order);
  await shows(telegram, user, `Refund 30 for ${order}`);
});

const cardIsSent = (flow, id) =>
  eventually(async () => expect((await flow.get(id)).notifications).toMatchObject([{ status: 'sent' }]));
/** Waits for a message that holds `part`, whatever else the chat has, and gives it. */
const shows = (platform, chat, part) =>
  eventually(() => {
    const seen = platform.seen(chat);
    expect(seen.map(({ text }) => text).join('\n')).toContain(part);
    return seen.find(({ text }) => text.includes(part));
  });

test.concurrent('once the agent has been spoken to, an “ok” no longer confirms the card above', async () => {
  const { slack: user, subject } = person('slack');
  const action = await desk.propose(subject);
  await cardIsSent(desk.parley.actions, action.id);
  await slack.deliver(slack.message(user, 'no, make it 50 say:fifty'));
  await shows(slack, user, 'Re: fifty');
  await slack.deliver(slack.message(user, 'ok thanks'));
  await shows(slack, user, 'Nothing was changed');
  expect((await action.read()).status).toBe('awaiting_confirmation');

  await slack.deliver(slack.press(user, await shows(slack, user, 'Refund 300'), 'Confirm'));
  await eventually(() => expect(action.paid()).toEqual([300]));
});

test.concurrent('a correction that comes before the prompt is ready also keeps an “ok” from confirming', async () => {
  const [{ slack: user, subject }, order] = [person('slack'), unique('order')];
  slowPreviews.set(order, gateFor(order).held);
  const action = await desk.propose(subject, { order });
  await slack.deliver(slack.message(user, 'no, make it 50 say:fifty'));
  await shows(slack, user, 'Re: fifty');
  gateFor(order).release();
  await cardIsSent(desk.parley.actions, action.id);
  await slack.deliver(slack.message(user, 'ok thanks'));
  await shows(slack, user, 'Nothing was changed');
  expect((await action.read()).status).toBe('awaiting_confirmation');
});

test.concurrent('a “yes” after the late reply to an earlier message confirms nothing', async () => {
  const [{ slack: user }, word, order] = [person(), unique('silent'), unique('order')];
  await slack.deliver(slack.message(user, `say:${word}`));
  await slack.deliver(slack.message(user, `say:pay-${order}`));
  const card = await slack.until(() => slack.seen(user).find(({ buttons }) => buttons.Confirm));
  gateFor(word).release();
  await shows(slack, user, 'Found it.');
  await slack.deliver(slack.message(user, 'yes please'));
  await shows(slack, user, 'Nothing was changed');
  expect(paid.get(order)).toBeUndefined();

  await slack.deliver(slack.message(user, 'yes please', { threadTs: card.ts }));
  await eventually(() => expect(paid.get(order)).toEqual([30]));
});

test.concurrent('a sender who cannot be looked up is asked to try again, and their next message is taken', async () => {
  const user = person().slack;
  desk.failingLookups.add(user);
  await slack.deliver(slack.message(user, 'say:first'));
  await sees(slack, user, 'Please try again');
  desk.failingLookups.delete(user);
  await slack.deliver(slack.message(user, 'say:second'));
  await sees(slack, user, 'Please try again', 'Re: second');
});

test.concurrent(
  'a group that cannot be looked up holds up neither the other cards nor the customer’s chat',
  async () => {
    const [customer, manager] = [person().slack, person('slack')];
    const questions = [{ prompt: 'Allow it?' }];
    await desk.parley.clarifications.create({
      session_id: `team:${customer}`,
      to: ['group:away', manager.name],
      questions,
    });
    await sees(slack, manager.slack, 'Allow it?');
    await slack.deliver(slack.message(customer, 'say:hello'));
    await sees(slack, customer, 'Re: hello');
  },
);

test.concurrent('with two things waiting, text that could answer the question is not passed on', async () => {
  const { slack: user, name, subject } = person('slack');
  await cardIsSent(desk.parley.actions, (await desk.propose(subject)).id);
  const questions = [{ prompt: 'Which order?' }];
  const { id } = await desk.parley.clarifications.create({ session_id: unique(), to: [name], questions });
  await cardIsSent(desk.parley.clarifications, id);
  await slack.deliver(slack.message(user, 'A-7'));
  await sees(slack, user, 'Refund 300', 'Which order?', 'Several things');
});

test.concurrent(
  'media or a command answers no question, and an answer outlasts a turn that is superseded',
  async () => {
    const [user, answer] = [person().telegram, unique('slow')];
    telegram.say(user, 'say:where');
    await shows(telegram, user, 'Where to?');
    const id = await eventually(
      async () => (await desk.parley.clarifications.list({ session_id: roomOf(user) })).items[0].id,
    );
    await cardIsSent(desk.parley.clarifications, id);
    telegram.say(user, '[location]');
    await shows(telegram, user, 'Please answer in text');
    telegram.say(user, '/start');
    await eventually(() =>
      expect(telegram.seen(user).filter(({ text }) => text.includes('answer in text'))).toHaveLength(2),
    );
    telegram.say(user, answer);
    await shows(telegram, user, 'That has been recorded');
    telegram.say(user, 'say:recall');
    await shows(telegram, user, `You said ${answer}`);
    gateFor(answer).release();
    expect(await postsIn(roomOf(user))).toEqual(['say:where', 'say:recall']);
  },
);

test.concurrent('a number that could mean two options leaves the question open, and says how to answer', async () => {
  const { slack: user, name } = person('slack');
  const questions = [{ prompt: 'When?', options: ['Mon 2 June', 'Tue 3 June'], allow_custom_text: false }];
  const { id } = await desk.parley.clarifications.create({ session_id: unique(), to: [name], questions });
  await cardIsSent(desk.parley.clarifications, id);
  await slack.deliver(slack.message(user, '2'));
  await sees(slack, user, 'When?', 'as it is written');
  expect((await desk.parley.clarifications.get(id)).status).toBe('pending');
});

test.concurrent('an amount that could be two is asked again with the reason, and then read as written', async () => {
  const { slack: user, name } = person('slack');
  const questions = [{ prompt: 'How much?', schema: { type: 'number' } }];
  const { id } = await desk.parley.clarifications.create({ session_id: unique(), to: [name], questions });
  await cardIsSent(desk.parley.clarifications, id);
  await slack.deliver(slack.message(user, '1,200'));
  await sees(slack, user, 'How much?', 'could mean 1200 or 1.2');
  await slack.deliver(slack.message(user, '1,200.50'));
  expect((await desk.parley.clarifications.get(id, { waitS: 30 })).response.answers).toMatchObject([{ value: 1200.5 }]);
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

test.concurrent('a chat is found by its session before any worker has run it', async () => {
  const [taskQueue, address] = [unique('unserved'), { channel: 'shop', chat: unique('chat'), group: false }];
  const message = { id: '1', request_id: '1', group: false, user: '7', text: 'Hello' };
  await tellChat({ temporal: desk.temporal, taskQueue }, address, 'message', message);
  const { searchAttributes, memo } = await desk.temporal.workflow.getHandle(chatId(taskQueue, address)).describe();
  expect(searchAttributes.ParleySession).toEqual([`shop:${address.chat}`]);
  expect(Object.values(memo)).toMatchObject([{ session_id: `shop:${address.chat}` }]);
});

describe('with a host that answers', () => {
  const hosted = chatDesk({ onEvent() {} });

  test('the feed keeps a chat’s message from an agent’s key', async () => {
    const user = hosted.person().telegram;
    const feed = async (options) => (await hosted.parley.events.list({ type: 'channel.message' }, options)).items;
    hosted.telegram.say(user, 'My address is Rose Lane');
    expect(await feed({ waitS: 60 })).toMatchObject([{ data: { text: 'My address is Rose Lane' } }]);
    expect(await feed({ agents: [] })).toEqual([]);
  });
});

test.concurrent('in a group, only what the customer says to the bot, and to nobody else, decides', async () => {
  const [customer, colleague, order] = [person().telegram, person().telegram, unique('order')];
  const chat = `-${customer}`;
  const say = (user, text, replyTo) => telegram.say(user, text, { chat, replyTo });
  const card = (text) => telegram.until(() => telegram.seen(chat).find((message) => message.text.includes(text)));
  const only = (flow) => eventually(async () => (await flow.list({ session_id: roomOf(chat) })).items[0].id);
  say(customer, '@shop_bot say:refund');
  await cardIsSent(desk.parley.clarifications, await only(desk.parley.clarifications));
  const asides = [
    [customer, 'say:chatter'],
    [customer, '@shop_bot @lee_2 say:lee'],
    [colleague, '@shop_bot say:colleague'],
  ];
  for (const [user, text] of asides) {
    say(user, text);
    await card(`Re: ${text.split(':')[1]}`);
  }
  say(customer, '@shop_bot @lead say:lead');
  say(customer, `@shop_bot @billing ${order}`);
  const refund = await card(`Refund 30 for ${order}?`);
  const id = await only(desk.parley.actions);
  await cardIsSent(desk.parley.actions, id);

  say(customer, 'ok');
  await card('Re: lead');
  expect((await desk.parley.actions.get(id)).status).toBe('awaiting_confirmation');
  say(customer, 'ok', refund);
  await eventually(() => expect(paid.get(order)).toEqual([30]));
});

test.concurrent('an answer to a question whose card may not have arrived has the question put again', async () => {
  const { slack: user, name } = person('slack');
  mishapsIn(slack, user, ({ text }) =>
    text?.includes('Which one?') && !text.includes('Nothing') ? 'lose-reply' : undefined,
  );
  const questions = [{ prompt: 'Which one?' }];
  const { id } = await desk.parley.clarifications.create({ session_id: unique(), to: [name], questions });
  const read = () => desk.parley.clarifications.get(id);
  await eventually(async () => expect((await read()).notifications).toMatchObject([{ status: 'unknown' }]));
  await slack.deliver(slack.message(user, 'A-7'));
  await sees(slack, user, 'Which one?', /may not have reached you[^]*Which one\?/);
  const delivered = { session_id: `team:${user}`, status: 'delivered' };
  await eventually(async () => expect((await desk.parley.streams.list(delivered)).items).toHaveLength(1));
  await slack.deliver(slack.message(user, 'A-7'));
  await eventually(async () => expect((await read()).response.answers).toMatchObject([{ custom_text: 'A-7' }]));
});

test.concurrent('an answer that escaping makes too long for Slack comes whole, in parts', async () => {
  const { slack: user } = person('slack');
  await slack.deliver(slack.message(user, 'say:markup'));
  const parts = await sees(slack, user, '&amp;', '&amp;');
  expect(parts.map(({ text }) => text).join('')).toBe('&lt;&amp;&gt; '.repeat(400));
});
