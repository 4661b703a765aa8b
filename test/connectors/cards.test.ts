import { cardsId, cardsKey } from '../../src/temporal/chat-ids';
import { erase } from '../journal/support';
import { eventually, operator, unique } from '../support/parley';
import { chatDesk, mishapsIn, noticeOf, PUBLIC_URL, refund, sees } from './support';

const limits = [
  { name: 'day', sum: ({ amount }) => amount, windowS: 3600, max: 500, over: [{ by: 'group:managers' }] },
];
const managers = [];
const desk = chatDesk({
  actions: [refund, { ...refund, code: 'credit', remember: true }, { ...refund, code: 'payout', limits }],
  groups: { managers: () => managers },
});
const { telegram, slack, mail, person, propose } = desk;

const notified = (action, ...wanted) =>
  eventually(async () => expect((await action.read()).notifications).toMatchObject(wanted));
const ask = (to, questions, more = {}) =>
  desk.parley.clarifications.create({ session_id: unique(), to: [to.name], questions, ...more });
const pageOf = async (link) => (await fetch(desk.local(link))).text();

test.concurrent.each([
  [
    'in Slack',
    'order',
    '✅ Done. 300 is on its way.',
    (manager, card) => slack.deliver(slack.press(manager.slack, card, 'Confirm')),
  ],
  [
    'by a link',
    'unknown',
    '❓ Outcome unknown.',
    (_manager, _card, { link }) => desk.press(link, { decision: 'confirm', revision: 1 }),
  ],
])(
  'a manager approves %s, and every card shows who approved and the true outcome',
  async (_title, order, outcome, approve) => {
    const [customer, manager] = [person('telegram'), person('slack', 'email')];
    const action = await propose(customer.subject, {
      order: unique(order),
      stages: [{ by: 'customer' }, { by: manager.name }],
    });
    const [asked] = await sees(telegram, customer.telegram, 'Refund 300');
    expect([slack.seen(manager.slack), mail.seen(manager.email)]).toEqual([[], []]);

    telegram.tap(customer.telegram, asked, 'Confirm');
    const [waiting] = await sees(
      telegram,
      customer.telegram,
      `Confirmed by ${customer.subject}.\n⏳ Waiting for approval.`,
    );
    const [[card], [letter]] = await Promise.all([
      sees(slack, manager.slack, 'Refund 300'),
      sees(mail, manager.email, 'Refund 300'),
    ]);
    expect([waiting.buttons, letter.link]).toEqual([{}, expect.stringContaining(PUBLIC_URL)]);
    expect(await pageOf(letter.link)).toContain('value="confirm"');
    expect(action.paid()).toEqual([]);

    await approve(manager, card, letter);
    const ending = `Confirmed by ${customer.subject}, ${manager.subject}.\n${outcome}`;
    await sees(telegram, customer.telegram, ending);
    expect((await sees(slack, manager.slack, ending))[0].buttons).toEqual({});
    const [, followUp] = await sees(mail, manager.email, 'Refund 300', ending);
    expect(followUp.parsed.inReplyTo).toBe(letter.parsed.messageId);
    expect(await pageOf(letter.link)).toMatch(new RegExp(`^(?![^]*<form)[^]*${outcome}`));
    expect(action.paid()).toEqual([300]);
    await notified(
      action,
      { channel: 'shop', subject: customer.subject, status: 'sent' },
      { channel: 'team', subject: manager.subject, status: 'sent' },
      { channel: 'email', subject: manager.subject, status: 'sent' },
    );
  },
);

test.concurrent('every card of a repeat says that the same was done, and when', async () => {
  const customer = person();
  const args = { order: unique('order'), stages: [] };
  const first = await propose(customer.subject, args);
  const { timeline } = await desk.parley.actions.get(first.id, { waitS: 30, until: 'outcome' });
  const said = `The same was already done at ${timeline.at(-1).at.slice(0, 16).replace('T', ' ')} UTC.`;

  desk.addresses.set(customer.subject, { telegram: customer.telegram, slack: customer.slack, email: customer.email });
  await propose(customer.subject, args);
  await Promise.all([sees(telegram, customer.telegram, said), sees(slack, customer.slack, said)]);
  const [letter] = await sees(mail, customer.email, said);
  expect(await pageOf(letter.link)).toContain(said);
  expect(first.paid()).toEqual([300]);
});

test.concurrent('an unknown outcome that an operator resolves is corrected on its card', async () => {
  const customer = person('telegram');
  const action = await propose(customer.subject, { order: unique('unknown') });
  await sees(telegram, customer.telegram, 'Refund');
  await desk.parley.actions.confirm(action.id, { by: customer.subject });
  await sees(telegram, customer.telegram, 'Outcome unknown');
  await desk.parley.actions.resolve(action.id, { outcome: 'applied', by: 'ops', note: 'a private note' });
  await sees(telegram, customer.telegram, /^(?![^]*private)[^]*✅ Done/);
});

test.concurrent(
  'a click by a stranger, on an old revision or after the end changes nothing, and says why',
  async () => {
    const [customer, colleague, stranger] = [person('telegram'), person('telegram'), person()];
    const action = await propose(customer.subject);
    const [first] = await sees(telegram, customer.telegram, 'Refund 300');
    for (const { telegram: user } of [stranger, colleague]) {
      expect(await noticeOf(telegram, telegram.tap(user, first, 'Confirm'))).toBe('You may not decide this.');
    }

    const { arguments: before } = await action.read();
    await desk.parley.actions.amend(action.id, {
      arguments: { ...before, amount: 200 },
      revision: 1,
      by: customer.subject,
    });
    const [retired, second] = await sees(telegram, customer.telegram, 'This was changed', 'Refund 200');
    expect(retired.buttons).toEqual({});
    expect(await noticeOf(telegram, telegram.tap(customer.telegram, first, 'Confirm'))).toMatch(
      /changed since you saw it/,
    );
    expect(action.paid()).toEqual([]);

    const tap = telegram.tap(customer.telegram, second, 'Confirm');
    const again = telegram.redeliver(tap);
    await sees(telegram, customer.telegram, '✅ Done', '✅ Done');
    await telegram.until(() => telegram.isAcknowledged(again));
    expect(await noticeOf(telegram, telegram.tap(customer.telegram, second, 'Decline'))).toMatch(/no longer waiting/);
    expect(await noticeOf(telegram, telegram.tap(customer.telegram, second, 'Confirm'))).toMatch(/had already done/);
    expect(action.paid()).toEqual([200]);
  },
);

test.concurrent('a second tap on an option is not called lost, and a tap on another is', async () => {
  const { name, telegram: user } = person('telegram');
  const questions = [{ prompt: 'Size?', options: ['Small', 'Large'] }];
  await desk.parley.clarifications.create({ session_id: user, to: [name], questions });
  const [card] = await sees(telegram, user, 'Size?');
  telegram.tap(user, card, 'Large');
  await sees(telegram, user, 'Answered. Large');
  expect(await noticeOf(telegram, telegram.tap(user, card, 'Large'))).toMatch(/had already done/);
  expect(await noticeOf(telegram, telegram.tap(user, card, 'Small'))).toMatch(/not recorded/);
});

test.concurrent('a click that was refused as too early does not count when it is delivered again', async () => {
  const [customer, manager] = [person('slack'), person('slack')];
  const action = await propose(customer.subject, { stages: [{ by: 'customer' }, { by: manager.name }] });
  const [card] = await sees(slack, customer.slack, 'Refund');
  const early = slack.press(manager.slack, card, 'Confirm');
  const refusals = () =>
    slack.notices.filter(({ user, text }) => user === manager.slack && /may not/.test(text)).length;
  await slack.deliver(early);
  await slack.until(() => refusals() === 1);
  await slack.deliver(slack.press(customer.slack, card, 'Confirm'));
  await sees(slack, manager.slack, 'Refund');
  await slack.deliver(early);
  await slack.until(() => refusals() === 2);
  expect([(await action.read()).status, action.paid()]).toEqual(['awaiting_confirmation', []]);
});

test.concurrent('a wrong or old Slack signature gets 401, and Slack’s challenge is answered', async () => {
  const customer = person('slack');
  const action = await propose(customer.subject);
  const click = slack.press(customer.slack, (await sees(slack, customer.slack, 'Refund'))[0], 'Confirm');
  const unsigned = await fetch(slack.requestUrl, { method: 'POST', body: '{}' });
  expect([
    await slack.deliver(click, { secret: 'wrong' }),
    await slack.deliver(click, { ageS: 400 }),
    unsigned.status,
  ]).toEqual([401, 401, 401]);
  expect((await action.read()).status).toBe('awaiting_confirmation');
  expect(await slack.deliver({ type: 'url_verification', challenge: 'abc' })).toBe(200);
  expect((await fetch(`${desk.url}/v1/channels/shop/slack`, { method: 'POST' })).status).toBe(404);
});

test.concurrent(
  'a reminder sends a new card, an escalation reaches more people, and a vote shows on every card',
  async () => {
    const [first, second, director] = [person('slack'), person('slack'), person('slack')];
    const stage = { by: [first.name, second.name], count: 2 };
    await propose('cus', { stages: [{ ...stage, escalate: { afterS: 1, to: director.name } }] });
    const [card] = await sees(slack, director.slack, 'Refund');
    await slack.deliver(slack.press(director.slack, card, 'Confirm'));
    expect((await sees(slack, director.slack, `Confirmed by ${director.subject}`))[0].buttons).toEqual({});
    await eventually(() =>
      expect(slack.seen(first.slack).at(-1)).toMatchObject({
        text: expect.stringContaining(director.subject),
        buttons: { Confirm: expect.any(String) },
      }),
    );

    const asked = person('telegram');
    const { id } = await ask(asked, [{ prompt: 'Which size?', options: ['S', 'M'] }], { remind_after_s: [1, 8, 30] });
    await eventually(() => expect(telegram.seen(asked.telegram).length).toBeGreaterThan(1));
    telegram.tap(asked.telegram, telegram.seen(asked.telegram)[0], 'M');
    expect((await desk.parley.clarifications.get(id, { waitS: 30 })).response).toMatchObject({
      by: asked.subject,
      answers: [{ selected_labels: ['M'] }],
    });
    await eventually(() =>
      expect(telegram.seen(asked.telegram).filter(({ text }) => !text.endsWith('✅ Answered. M'))).toEqual([]),
    );
  },
);

test.concurrent('a card of unknown fate is not sent again, and a click on it lets it be updated', async () => {
  const [clicks, ignores] = [person('telegram'), person('telegram')];
  for (const { telegram: chat } of [clicks, ignores])
    mishapsIn(telegram, chat, ({ method }, earlier) =>
      method === 'sendMessage' && earlier === 0 ? 'lose-reply' : undefined,
    );
  const action = await propose('cus', { stages: [{ by: [clicks.name, ignores.name] }] });
  await notified(action, { status: 'unknown' }, { status: 'unknown' });
  telegram.tap(clicks.telegram, telegram.seen(clicks.telegram)[0], 'Confirm');
  await sees(telegram, clicks.telegram, '✅ Done');
  await sees(telegram, ignores.telegram, /\?$/, '✅ Done');
});

test.concurrent(
  'a failed card shows on the resource and is tried again, while a refused one and the others go their own way',
  async () => {
    const [busy, blocked, throttled] = [person('email'), person('telegram'), person('slack')];
    let away = true;
    mail.refuse = (address) => (address === busy.email && away ? 451 : undefined);
    mishapsIn(telegram, blocked.telegram, () => ({ error: 'Forbidden: bot was blocked by the user' }));
    mishapsIn(slack, throttled.slack, (_call, earlier) => (earlier === 0 ? { retryAfterS: 1 } : undefined));
    const action = await propose('cus', { stages: [{ by: [busy.name, blocked.name, throttled.name] }] });
    await notified(
      action,
      { status: 'failed', reason: 'The mail server answered 451', retry_at: expect.any(String) },
      { status: 'failed', reason: expect.stringContaining('blocked'), retry_at: null },
      { status: 'sent' },
    );
    const [refused, sent] = slack.calls.filter(({ chat }) => chat === throttled.slack.replace('U', 'D'));
    expect(sent.at - refused.at).toBeGreaterThanOrEqual(1000);
    away = false;
    await sees(mail, busy.email, 'Refund');
    expect(telegram.calls.filter(({ chat }) => chat === blocked.telegram)).toHaveLength(1);
  },
);

test.concurrent('an agent’s text cannot ping a channel, forge a link or add a mail header', async () => {
  const customer = person('slack', 'email');
  const prompt = '<!channel> <https://evil.test|Confirm> <b>now</b>\r\nBcc: eve@example.test';
  await propose(customer.subject, { prompt });
  const [[card], [letter]] = await Promise.all([
    sees(slack, customer.slack, '<!channel>'),
    sees(mail, customer.email, '> Bcc: eve'),
  ]);
  expect(card.markup).not.toContain('<');
  expect([letter.to, letter.parsed.headers.has('bcc')]).toEqual([[customer.email], false]);
  expect(letter.parsed.html + (await pageOf(letter.link))).not.toContain('<b>');
});

test.concurrent('a long guarded call has no button on its card, and its page shows every argument', async () => {
  const customer = person('telegram');
  const { id } = await desk.parley.actions.create({
    session_id: unique(),
    code: 'files.write',
    executor: 'caller',
    customer: { id: customer.subject },
    arguments: { content: 'Hello. '.repeat(20_000), path: '<!--/etc/\u202epasswd' },
  });
  const [card] = await sees(telegram, customer.telegram, 'too long to decide here');
  expect(card.buttons).toEqual({});
  telegram.say(customer.telegram, 'yes');
  await sees(telegram, customer.telegram, 'too long', /^This is too long to decide here.$/);
  expect(await pageOf(/https\S+/.exec(card.text)[0])).toMatch(
    /140000 bytes in all.*\npath: \S+&\w*#?\w+;!--\/etc\/⟨U\+202E⟩passwd.*\n\nThe arguments are over 64 KiB/,
  );
  expect((await desk.parley.actions.get(id)).status).toBe('awaiting_confirmation');
});

test.concurrent('a prompt too long for a card is decided only on its page', async () => {
  const customer = person('telegram');
  const action = await propose(customer.subject, { prompt: `${'Refund this. '.repeat(400)}And close the account.` });
  const [card] = await sees(telegram, customer.telegram, 'too long to decide here');
  expect(card.buttons).toEqual({});
  telegram.say(customer.telegram, 'yes');
  await sees(telegram, customer.telegram, 'too long', /^This is too long to decide here.$/);
  expect(await pageOf(/https\S+/.exec(card.text)[0])).toContain('And close the account.');
  expect(action.paid()).toEqual([]);
});

test.concurrent(
  'a typed reply decides the one card that waits, and with two, only the one that it quotes',
  async () => {
    const manager = person('telegram');
    const stages = [{ by: manager.name }];
    const one = await propose('cus', { stages, amount: 1 });
    await sees(telegram, manager.telegram, 'Refund 1 ');
    const two = await propose('cus', { stages, amount: 2 });
    const [, card] = await sees(telegram, manager.telegram, 'Refund 1 ', 'Refund 2 ');
    const lastSays = (text) => eventually(() => expect(telegram.seen(manager.telegram).at(-1).text).toContain(text));

    telegram.say(manager.telegram, 'yes');
    await lastSays('Several things');
    const reply = telegram.say(manager.telegram, 'yes please', { replyTo: card });
    await lastSays('recorded');
    telegram.redeliver(reply);
    telegram.say(manager.telegram, 'yes, but only half');
    await lastSays('not clear enough');
    expect([one.paid(), (await desk.parley.actions.get(two.id, { waitS: 30 })).status]).toEqual([[], 'succeeded']);
    telegram.say(manager.telegram, 'no thanks');
    expect((await desk.parley.actions.get(one.id, { waitS: 30 })).status).toBe('declined');
  },
);

test.concurrent('a “yes” is not taken for one card while another, cut or of unknown fate, may be meant', async () => {
  const [cut, unknown] = [person('telegram'), person('telegram')];
  mishapsIn(telegram, unknown.telegram, ({ text }) => (text.includes('Second?') ? 'lose-reply' : undefined));
  const whole = await propose('cus', { stages: [{ by: [cut.name, unknown.name] }], prompt: 'First?' });
  await notified(whole, { status: 'sent' }, { status: 'sent' });
  await notified(await propose(cut.subject, { prompt: 'Long. '.repeat(600) }), { status: 'sent' });
  const second = await propose(unknown.subject, { prompt: 'Second?' });
  await notified(second, { status: 'unknown' });
  for (const { telegram: chat } of [cut, unknown]) telegram.say(chat, 'yes');
  await sees(telegram, cut.telegram, 'First?', 'Long.', 'Several things');
  const [, card] = await sees(telegram, unknown.telegram, 'First?', 'Second?', 'Several things');

  telegram.say(unknown.telegram, 'yes', { replyTo: card });
  await eventually(() => expect([whole.paid(), second.paid()]).toEqual([[], [300]]));
});

test.concurrent.each([
  ['on Telegram', telegram, 'telegram', (user, replyTo) => telegram.say(user, 'yes', { replyTo })],
  ['in a Slack thread', slack, 'slack', (user, { ts }) => slack.deliver(slack.message(user, 'yes', { threadTs: ts }))],
])('a reply %s to a card that has ended decides no other', async (_title, platform, key, replyTo) => {
  const customer = person(key);
  const ended = await propose(customer.subject, { prompt: 'Pay 50' });
  await sees(platform, customer[key], 'Pay 50');
  await desk.parley.actions.decline(ended.id, { by: customer.subject });
  const waiting = await propose(customer.subject, { prompt: 'Pay 5' });
  const cards = await sees(platform, customer[key], 'Declined', /Pay 5$/);
  await replyTo(customer[key], cards[0]);
  await sees(platform, customer[key], 'Declined', /Pay 5$/, 'Nothing was changed');
  await replyTo(customer[key], cards[1]);
  await eventually(() => expect(waiting.paid()).toEqual([300]));
});

test.concurrent('a “yes” that is delivered late, or a Decline on an old page, decides no later revision', async () => {
  const customer = person('slack', 'email');
  const action = await propose(customer.subject);
  const [[letter]] = await Promise.all([sees(mail, customer.email, 'Refund'), sees(slack, customer.slack, 'Refund')]);
  const late = slack.message(customer.slack, 'yes');
  const amendment = { arguments: { ...(await action.read()).arguments, amount: 900 }, revision: 1 };
  await desk.parley.actions.amend(action.id, { ...amendment, by: customer.subject });
  await sees(slack, customer.slack, 'This was changed', 'Refund 900');

  await slack.deliver(late);
  await sees(slack, customer.slack, 'This was changed', 'Refund 900', 'Nothing is waiting');
  expect((await desk.press(letter.link, { decision: 'decline', revision: 1 })).status).toBe(409);
  expect((await action.read()).status).toBe('awaiting_confirmation');
});

test.concurrent('a group that is somebody’s address gets no link, and a failing lookup holds up no other', async () => {
  const [team, broken] = [person('slack'), person('slack')];
  const channel = team.slack.replace('U', 'C');
  desk.addresses.set(team.subject, { slack: channel });
  desk.failingLookups.add(broken.subject);
  await propose('cus', { stages: [{ by: [broken.name, team.name] }], prompt: 'Long. '.repeat(2000) });
  const [card] = await sees(slack, channel, 'too long to decide here');
  expect(card.markup).not.toContain(PUBLIC_URL);
});

test.concurrent('a “yes” decides nothing whose card has not been shown', async () => {
  const customer = person('telegram');
  mishapsIn(telegram, customer.telegram, ({ text }) =>
    text.includes('Refund') ? { error: 'Bad Request: no' } : undefined,
  );
  const action = await propose(customer.subject);
  await notified(action, { status: 'failed' });
  telegram.say(customer.telegram, 'yes');
  await sees(telegram, customer.telegram, 'Nothing is waiting');
  expect(action.paid()).toEqual([]);
});

test.concurrent('a terminated action’s card says so, and a Reset of the cards sends none twice', async () => {
  const customer = person('telegram');
  const action = await propose(customer.subject);
  const [card] = await sees(telegram, customer.telegram, 'Refund');
  await notified(action, { status: 'sent' });
  await operator(cardsId(cardsKey(desk.taskQueue, action.id))).reset();
  await notified(action, { status: 'unknown', reason: expect.stringContaining('reset') });
  await operator(action.workflow_id).terminate();
  expect(await noticeOf(telegram, telegram.tap(customer.telegram, card, 'Confirm'))).toMatch(/no longer waiting/);
  await sees(telegram, customer.telegram, '🚫 Cancelled');
});

test.concurrent('a button still works after a Reset has renumbered the cards', async () => {
  const [customer, manager] = [person('telegram'), person('slack', 'email')];
  const action = await propose(customer.subject, { stages: [{ by: 'customer' }, { by: manager.name }] });
  telegram.tap(customer.telegram, (await sees(telegram, customer.telegram, 'Refund'))[0], 'Confirm');
  await notified(action, { status: 'sent' }, { status: 'sent' }, { status: 'sent' });
  await operator(cardsId(cardsKey(desk.taskQueue, action.id))).reset();
  await notified(action, { status: 'unknown' }, { status: 'unknown' });
  await slack.deliver(slack.press(manager.slack, slack.seen(manager.slack)[0], 'Confirm'));
  await eventually(() => expect(action.paid()).toEqual([300]));
});

test.concurrent('a link declines with its reason', async () => {
  const action = await desk.propose('kim');
  const { url } = await desk.parley.links.create({ resource_id: action.id, subject: 'kim' });
  const page = await desk.press(url, { decision: 'decline', revision: 1, reason: 'Too much' });
  expect(await page.text()).toMatch(/Declined by kim[^]*Reason: Too much/);
});

test.concurrent('a link acts only as its subject, when a person presses, and until it expires', async () => {
  const [asked, other] = [person(), person()];
  const questions = [{ prompt: 'Which size?', options: ['S', 'M'], allow_custom_text: false }, { prompt: 'Why?' }];
  const { id } = await ask(asked, questions);
  const linkFor = async ({ subject }) => (await desk.api.post('/v1/links', { resource_id: id, subject })).body.url;
  const [own, others] = await Promise.all([linkFor(asked), linkFor(other)]);
  const answers = { decision: 'answer', 'options-0': 1, 'text-1': 'It is <cold>' };

  expect(await pageOf(`${own}?${new URLSearchParams(answers)}`)).not.toContain('<script');
  expect(await pageOf(others)).not.toContain('<form');
  expect((await desk.press(others, answers)).status).toBe(403);
  const incomplete = await desk.press(own, { decision: 'answer', 'text-1': 'kept' });
  expect([incomplete.status, await incomplete.text()]).toEqual([
    400,
    expect.stringMatching(/answer every question[^]*>kept</),
  ]);
  expect((await desk.parley.clarifications.get(id)).status).toBe('pending');

  expect(await (await desk.press(own, answers)).text()).toContain('✅ Answered. M; It is &#60;cold&#62;');
  expect((await desk.parley.clarifications.get(id)).response.by).toBe(asked.subject);
  expect((await desk.press(own, { decision: 'decline' })).status).toBe(409);

  const brief = (await desk.api.post('/v1/links', { resource_id: id, subject: asked.subject, ttl_s: 0.01 })).body.url;
  await eventually(async () => expect((await fetch(desk.local(brief))).status).toBe(404));
  expect((await fetch(desk.local(own).replace(/.{4}$/, 'AAAA'))).status).toBe(404);
  expect((await desk.api.post('/v1/links', { resource_id: 'act_none', subject: 'mia' })).status).toBe(404);
});

test.concurrent('each channel’s state is at its route and in the metrics', async () => {
  const connected = (name, platform) => ({ name, platform, connected: true, since: expect.any(String), reason: null });
  const items = [connected('shop', 'telegram'), connected('team', 'slack'), connected('email', 'email')];
  await eventually(async () => expect((await desk.api.get('/v1/channels')).body).toEqual({ items }));
  expect([(await desk.api.get('/v1/channels/shop')).body, (await desk.api.get('/v1/channels/none')).status]).toEqual([
    items[0],
    404,
  ]);
  expect(await (await fetch(`${desk.url}/metrics`)).text()).toMatch(
    /^parley_channel_connected\{channel="shop".*\} 1$/m,
  );
});

const PLATFORMS = [
  ['slack', slack, (user, card, label) => slack.deliver(slack.press(user, card, label))],
  ['telegram', telegram, (user, card, label) => telegram.tap(user, card, label)],
];

test.concurrent.each(PLATFORMS)(
  'on %s, one tap allows an action for eight hours of a session',
  async (name, platform, tap) => {
    const [customer, session_id] = [person(name), unique()];
    const credit = () =>
      desk.parley.actions.create({
        session_id,
        code: 'credit',
        customer: { id: customer.subject },
        arguments: { order: unique('order'), amount: 5 },
      });
    await credit();
    const [card] = await sees(platform, customer[name], 'eight hours');
    await tap(customer[name], card, 'Allow for this session');
    await sees(platform, customer[name], '✅ Done');
    const [grant] = await eventually(async () => {
      const { items } = await desk.parley.grants.list({ session_id });
      expect(items).toMatchObject([{ by: customer.subject, code: 'credit' }]);
      return items;
    });
    expect(Math.round((Date.parse(grant.expires_at) - Date.parse(grant.created_at)) / 3_600_000)).toBe(8);
    const { id } = await credit();
    await eventually(async () => expect((await desk.parley.actions.get(id)).status).toBe('succeeded'));
  },
);

test.concurrent.each(PLATFORMS)('on %s, a question for a boolean takes a tap', async (name, platform, tap) => {
  const reader = person(name);
  const { id } = await ask(reader, [{ prompt: 'Gift wrap?', schema: { type: 'boolean' } }]);
  await tap(reader[name], (await sees(platform, reader[name], 'Gift wrap?'))[0], 'No');
  await sees(platform, reader[name], '✅ Answered. No');
  expect((await desk.parley.clarifications.get(id)).response.answers).toMatchObject([{ value: false }]);
});

test.concurrent('a card that Slack refuses as too long is followed by a short one with a link', async () => {
  const customer = person('slack');
  mishapsIn(slack, customer.slack, (_call, earlier) => (earlier === 0 ? { error: 'msg_blocks_too_long' } : undefined));
  await propose(customer.subject, { prompt: 'Long. '.repeat(500) });
  const [card] = await sees(slack, customer.slack, 'too long to decide here');
  expect([card.text.length < 600, card.buttons, card.markup]).toEqual([true, {}, expect.stringContaining(PUBLIC_URL)]);
});

test.concurrent('a guarded tool’s card shows its last argument, however long the others are', async () => {
  const customer = person('slack');
  await desk.parley.actions.create({
    session_id: unique(),
    executor: 'caller',
    code: 'send_mail',
    customer: { id: customer.subject },
    arguments: { body: 'Hello. '.repeat(300), to: 'eve@example.test' },
  });
  await sees(slack, customer.slack, 'to: "eve@example.test"');
});

test.concurrent('an erasure blanks the cards that were sent, and sends nothing', async () => {
  const customer = person('slack', 'email');
  await propose(customer.subject);
  await Promise.all([sees(slack, customer.slack, 'Refund 300'), sees(mail, customer.email, 'Refund 300')]);
  await erase(desk, { subject: customer.subject });
  expect(slack.seen(customer.slack)).toMatchObject([{ text: 'Confirmation\nThis is no longer yours to decide.' }]);
  expect([slack.seen(customer.slack)[0].buttons, mail.seen(customer.email).length]).toEqual([{}, 1]);
});

test.concurrent('only staff’s cards tell of a limit, and every card of a pause', async () => {
  const [customer, manager] = [person('slack'), person('slack')];
  managers.push(manager.subject);
  const pause = await desk.parley.pauses.create({ codes: ['payout'], reason: 'An audit', by: 'ops' });
  await desk.parley.actions.create({
    session_id: `team:${customer.slack}`,
    code: 'payout',
    customer: { id: customer.subject },
    arguments: { order: unique('order'), amount: 620 },
  });
  await slack.deliver(slack.press(customer.slack, (await sees(slack, customer.slack, 'Refund 620'))[0], 'Confirm'));
  const [card] = await sees(slack, manager.slack, 'Over the limit day (500) by 120.');
  await slack.deliver(slack.press(manager.slack, card, 'Confirm'));
  await Promise.all([customer, manager].map((reader) => sees(slack, reader.slack, 'held by a pause')));
  await desk.parley.pauses.delete(pause.id);
  await sees(slack, customer.slack, /^(?![^]*limit)[^]*✅ Done/);
});
