import fc from 'fast-check';
import { quotesPrompt } from '../../src/domain/replies/addressee';
import { checkConfig } from '../../src/config';
import { drawCard, readButton } from '../../src/connectors/shared/cards';
import { loadPackage, neverConnected } from '../../src/connectors/shared/errors';
import { subjectOf } from '../../src/client/chats/people';
import { PHRASES } from '../../src/connectors/shared/phrases';
import { RateLimiter } from '../../src/connectors/shared/rate-limiter';
import { readClick, readMessage } from '../../src/connectors/slack/payloads';
import { cardMessage, readMessage as readTelegramMessage } from '../../src/connectors/telegram/messages';
import { unmasked } from '../../src/domain/actions/shown';
import { cardsFlow } from '../../src/domain/cards/flow';

describe('the rate limiter', () => {
  test('lets no window hold more than the rate, whatever is asked of it', () => {
    const request = fc.tuple(fc.constantFrom('answer', 'card', 'refresh', 'progress'), fc.nat(3000));
    fc.assert(
      fc.property(fc.array(request, { size: 'large' }), fc.integer({ min: 1, max: 30 }), (requests, messages) => {
        const limiter = new RateLimiter(() => ({ messages, perS: 60 }));
        const sent = [];
        let now = 1e6;
        for (const [priority, gap] of requests) {
          const until = limiter.take('chat', priority, (now += gap));
          if (until === undefined) sent.push(now);
          else expect(until).toBeGreaterThan(now);
          if (until === undefined && priority === 'card') limiter.cardEnded('chat', now);
        }
        expect(sent.filter((at, index) => at - sent[index - messages] <= 60_000)).toEqual([]);
      }),
      { seed: 1, numRuns: 50 },
    );
  });

  test('keeps cards inside the rate however long each takes to reach the platform', () => {
    const card = fc.record({ gap: fc.nat(1500), arrivesIn: fc.nat(2000), endsAfter: fc.nat(200) });
    fc.assert(
      fc.property(fc.array(card, { size: 'large' }), fc.integer({ min: 1, max: 3 }), (cards, messages) => {
        const limiter = new RateLimiter(() => ({ messages, perS: 1 }));
        const [arrivals, endings] = [[], []];
        let now = 1e6;
        for (const { gap, arrivesIn, endsAfter } of cards) {
          now += gap;
          endings.sort((a, b) => a - b);
          while (endings[0] <= now) limiter.cardEnded('chat', endings.shift());
          if (limiter.take('chat', 'card', now) !== undefined) continue;
          arrivals.push(now + arrivesIn);
          endings.push(now + arrivesIn + endsAfter);
        }
        arrivals.sort((a, b) => a - b);
        expect(arrivals.filter((at, index) => at - arrivals[index - messages] <= 1000)).toEqual([]);
        expect(arrivals.length > 0).toBe(cards.length > 0);
      }),
      { seed: 1, numRuns: 50 },
    );
  });

  test('lets an answer pass a card whose call hangs', () => {
    const limiter = new RateLimiter(() => ({ messages: 1, perS: 1 }));
    limiter.take('chat', 'card', 1e6);
    expect([1_002_000, 1_003_100].map((now) => limiter.take('chat', 'answer', now))).toEqual([1_003_100, undefined]);
  });

  test('gives each of a burst its own time, and lets an answer pass them', () => {
    const limiter = new RateLimiter(() => ({ messages: 1, perS: 1 }));
    const times = Array.from({ length: 4 }, () => limiter.take('chat', 'card', 1e6));
    expect(times).toEqual([undefined, 1_001_100, 1_002_200, 1_003_300]);
    limiter.cardEnded('chat', 1e6);
    expect([limiter.take('chat', 'answer', 1_000_500), limiter.take('other', 'card', 1_000_500)]).toEqual([
      1_001_100,
      undefined,
    ]);
    expect([limiter.take('chat', 'card', 1_001_100), limiter.take('chat', 'answer', 1_001_100)]).toEqual([
      1_001_600,
      undefined,
    ]);
  });
});

describe('the cards of a resource', () => {
  const target = (chat) => ({
    channel: 'c',
    chat,
    group: false,
    subject: chat,
    origin: false,
    decides: true,
    editable: true,
    timeoutS: 1,
  });
  const STANDINGS = [
    { turn: '1.0', version: 'a', hasOutcome: false, final: false },
    { turn: '1.1', version: 'b', hasOutcome: false, final: false },
    { turn: null, version: 'c', hasOutcome: false, final: false },
    { turn: null, version: 'd', hasOutcome: true, final: true },
  ];
  const outcome = fc.constantFrom('done', 'throttled', 'refused', 'retryable_failed', 'unknown_outcome');

  test('are never sent twice on a guess, and every one that is known to show ends on the outcome', () => {
    fc.assert(
      fc.property(
        fc.array(fc.oneof(fc.constantFrom('advance', 'repeat'), fc.tuple(fc.nat(), outcome)), { size: 'medium' }),
        (steps) => {
          let [now, stage] = [0, 0];
          let state = cardsFlow.open(
            { resource_id: 'act_1', session_id: 's' },
            { id: 'c', workflowId: 'c', createdAt: 0 },
          );
          const mayShow = [];
          const showing = new Map();
          const decide = (input) => (state = JSON.parse(JSON.stringify(cardsFlow.decide(state, input, now).state)));
          const refresh = () => decide({ kind: 'command', name: 'refresh', body: {}, id: 'id', at: now });

          function work([pick, kind]) {
            const tasks = cardsFlow.tasks(state);
            if (tasks.length === 0) {
              now = Math.max(now, cardsFlow.alarm(state).at);
              return decide({ kind: 'alarm' });
            }
            const { call } = tasks[pick % tasks.length];
            if (!call) return decide({ kind: 'read', standing: STANDINGS[stage], targets: ['ann', 'bob'].map(target) });
            if (call.kind !== 'update' && ['done', 'unknown_outcome'].includes(kind))
              mayShow.push(`${call.kind} ${call.chat} ${call.kind === 'show' && call.turn}`);
            if (call.kind !== 'tell' && kind === 'done') showing.set(call.number, stage);
            if (call.kind === 'update' && kind === 'refused') showing.delete(call.number);
            return decide({
              kind: 'card',
              number: call.number,
              outcome: { kind, at: now, ref: 'ref', until: now + 500, reason: 'no' },
            });
          }

          for (const step of steps) {
            if (cardsFlow.finished(state)) break;
            if (step === 'advance') stage = Math.min(stage + 1, 3);
            if (Array.isArray(step)) work(step);
            else refresh();
          }
          stage = 3;
          refresh();
          for (let turns = 0; !cardsFlow.finished(state); turns++) {
            expect(turns).toBeLessThan(100);
            work([0, 'done']);
          }
          expect(mayShow).toEqual([...new Set(mayShow)]);
          expect([...showing.values()].filter((shown) => shown !== 3)).toEqual([]);
        },
      ),
      { seed: 2, numRuns: 300 },
    );
  });

  const cardsAfter = (...timedInputs) => {
    const first = cardsFlow.open({ resource_id: 'act_1', session_id: 's' }, { id: 'c', workflowId: 'c', createdAt: 0 });
    return timedInputs.reduce((state, [now, input]) => cardsFlow.decide(state, input, now).state, first).cards;
  };
  const readWith = (fields) => ({ kind: 'read', standing: STANDINGS[0], targets: [{ ...target('ann'), ...fields }] });
  const sentAt = (at) => [at, { kind: 'card', number: 0, outcome: { kind: 'done', at, ref: 'ref' } }];

  test('are not sent again when a chat that was taken for a group turns out to be one person’s', () => {
    const asGroup = readWith({ origin: true, group: true, subject: null });
    expect(cardsAfter([0, asGroup], sentAt(1), [2, readWith({ origin: true })])).toHaveLength(1);
  });

  test('are sent again for a reminder, unless the first was held up until after it', () => {
    const remind = [60, { kind: 'command', name: 'refresh', body: { remind: true }, id: 'id', at: 60 }];
    expect(cardsAfter([0, readWith()], sentAt(1), remind, [60, readWith()])).toHaveLength(2);
    expect(cardsAfter([0, readWith()], remind, [60, readWith()], sentAt(70), [120, readWith()])).toHaveLength(1);
  });

  test('are not sent after a Reset, even if the call that was in flight never reached a worker', () => {
    let state = cardsFlow.open({ resource_id: 'act_1', session_id: 's' }, { id: 'c', workflowId: 'c', createdAt: 0 });
    const read = { kind: 'read', standing: STANDINGS[0], targets: [target('ann')] };
    const unreached = { kind: 'card', number: 0, outcome: { kind: 'retryable_failed', reason: 'No worker' } };
    for (const input of [read, { ...read, resetRunId: 'run' }, unreached])
      state = cardsFlow.decide(state, input, 0).state;
    expect(cardsFlow.view(state).cards).toMatchObject([{ status: 'unknown', retryAt: null }]);
  });

  test('hold buttons and text that fit Telegram, or else no buttons at all', () => {
    const text = fc.string({ unit: 'binary', minLength: 1, maxLength: 4000, size: 'max' });
    const option = fc.record({ label: fc.string({ minLength: 1 }) });
    const question = fc.record({ prompt: text, options: fc.array(option, { maxLength: 20 }), multiple: fc.boolean() });
    const view = {
      key: 'f'.repeat(32),
      number: 999,
      turn: '1.0',
      decides: true,
      abilities: { maxLength: 2800, buttons: 25 },
      phrases: PHRASES.en,
    };
    fc.assert(
      fc.property(fc.array(question, { minLength: 1, maxLength: 2 }), (questions) => {
        const card = drawCard({ status: 'pending', questions }, view);
        expect(cardMessage(card).text.length).toBeLessThanOrEqual(4096);
        expect(card.buttons.length === 0 || questions.every(({ prompt }) => card.body.includes(unmasked(prompt)))).toBe(
          true,
        );
        for (const { value } of card.buttons)
          expect([value.length <= 64, readButton(value).number]).toEqual([true, 999]);
      }),
      { seed: 3, numRuns: 40 },
    );
  });
});

test('what is not a button, a click or a person’s message is read as nothing', () => {
  fc.assert(
    fc.property(fc.string(), fc.jsonValue(), (value, event) => {
      expect([readButton(value), readClick({ type: 'block_actions', actions: event }), readMessage({ event })]).toEqual(
        [undefined, undefined, undefined],
      );
    }),
    { seed: 4 },
  );
  const event = { type: 'message', channel: 'D1', user: 'U1', ts: '1.1', text: 'yes' };
  const others = [{ bot_id: 'B1' }, { subtype: 'message_changed' }, { channel: 'C1' }];
  expect([{}, ...others].map((more) => readMessage({ event: { ...event, ...more } })?.text)).toEqual([
    'yes',
    undefined,
    undefined,
    undefined,
  ]);
});

test.each([
  ['**确认**\n> Pay 5\n>  to Ann\n\nReply.', 'Pay 5\n to Ann', true],
  ['Confirmation\r\nPay 5', 'Pay 5', true],
  ['> Pay ＜ann@example.com> for [7] (x)', 'Pay <ann@example.com> for [7](x)', true],
  ['Confirmation\nPay 50', 'Pay 5', false],
  ['Confirmation\nDo not pay', 'pay', false],
])('whether %j quotes the prompt %j is %j', (quoted, prompt, expected) => {
  expect(quotesPrompt(quoted, prompt)).toBe(expected);
});

test('a forwarded Telegram message is marked, and one in a forum’s topic replies to nothing', () => {
  const message = { message_id: 2, date: 1, from: { id: 7 }, chat: { id: -1 }, text: 'yes' };
  const read = (more) => readTelegramMessage({ ...message, ...more });
  expect(read({ forward_origin: {} }).text).toBe('[forwarded]\nyes');
  expect(read({ reply_to_message: message }).repliesTo).toBe('-1:2');
  expect(read({ reply_to_message: { ...message, forum_topic_created: {} } }).repliesTo).toBeUndefined();
});

test.each([
  ['strikethrough', '~~yes~~'],
  ['blockquote', '> yes'],
  ['expandable_blockquote', '> yes'],
  ['bold', 'yes'],
])('a Telegram “yes” in the style %s reads as %s', (type, text) => {
  const message = { message_id: 2, date: 1, from: { id: 7 }, chat: { id: 7 }, text: 'yes' };
  expect(readTelegramMessage({ ...message, entities: [{ type, offset: 0, length: 3 }] }).text).toBe(text);
});

test('no range of a Telegram card goes past its text', () => {
  const body = fc.string({ unit: fc.constantFrom('a', '😀', ' ', '\n') }).map((rest) => `Pay${rest}`);
  fc.assert(
    fc.property(body, fc.subarray(['Done.']), (body, status) => {
      const { text, entities } = cardMessage({ title: 'Confirmation', body, status, buttons: [] });
      for (const { offset, length } of entities) expect(offset + length).toBeLessThanOrEqual(text.trim().length);
    }),
    { seed: 5 },
  );
});

test.each([
  ['<mailto:mia@example.com|mia@example.com>', 'mia@example.com'],
  [
    '<http://example.com|example.com> or <https://example.com/?a=1&amp;b=2>',
    'example.com or https://example.com/?a=1&b=2',
  ],
  ['<https://example.com/1|this one>', 'this one (https://example.com/1)'],
  ['<https://example.com/confirm|confirm>', 'confirm (https://example.com/confirm)'],
  ['<mailto:mia@example.com>', 'mia@example.com'],
  ['<tel:5551234|555-1234>', '555-1234'],
  ['&lt;https://a|b&gt;', '<https://a|b>'],
  ['Sure :+1::skin-tone-2:', 'Sure 👍🏻'],
  ['ok :-1: :our-logo: at 10:30:00', 'ok 👎 :our-logo: at 10:30:00'],
])('the Slack text %j was typed as %j', (text, typed) => {
  const elements = [
    { type: 'emoji', name: '+1', unicode: '1f44d-1f3fb', skin_tone: 2 },
    { type: 'emoji', name: '-1', unicode: '1f44e' },
    { type: 'emoji', name: 'our-logo' },
  ];
  const blocks = [{ type: 'rich_text', elements: [{ type: 'rich_text_section', elements }] }];
  expect(readMessage({ event: { type: 'message', channel: 'D1', user: 'U1', ts: '1.1', text, blocks } }).text).toBe(
    typed,
  );
});

test('a Slack card stays in its channel’s chat once it has a thread of its own', () => {
  const chatOf = (message) =>
    readClick({
      type: 'block_actions',
      user: { id: 'U1' },
      channel: { id: 'C1' },
      message,
      actions: [{ value: 'v', action_ts: '3' }],
    }).chat;
  expect([{ ts: '1' }, { ts: '1', thread_ts: '1' }, { ts: '2', thread_ts: '1' }].map(chatOf)).toEqual([
    'C1',
    'C1',
    'C1/1',
  ]);
});

test('a card without buttons asks for a reply that will be understood', () => {
  const hintsFor = (labels, group) => {
    const questions = [{ prompt: 'Which?', options: labels.map((label) => ({ label })) }];
    const view = { turn: '1.0', decides: true, group, abilities: { maxLength: 999, buttons: 0 }, phrases: PHRASES.en };
    return drawCard({ status: 'pending', questions }, view).status;
  };
  const { replyWithNumber, replyWithLabel, mentionMe } = PHRASES.en;
  expect(hintsFor(['Small', 'Large'], false)).toEqual([replyWithNumber]);
  expect(hintsFor(['Mon 2 June', 'Tue 3 June'], true)).toEqual([replyWithLabel, mentionMe]);
});

const telegram = { botToken: '1:a', apiUrl: 'http://127.0.0.1:1' };
const members = ['a', 'b'].map((handle) => ({ handle, agent: handle }));

test.each([
  [
    { channels: { shop: { telegram: { botToken: undefined } } } },
    'channels.shop.telegram.botToken: must be a string; is its environment variable set?',
  ],
  [{ channels: { team: { slack: { botToken: 'x' } } } }, 'channels.team.slack: needs signingSecret, or appToken'],
  [{ channels: { a: { telegram }, b: { telegram } } }, 'two share a telegram.botToken'],
  [
    { channels: { shop: { telegram, room: { members } } } },
    'channels.shop.room.members.0.agent: "a" is not one of the configured agents',
  ],
  [{ channels: { shop: { telegram, room: { members, lead_member_id: 'c' } } } }, 'channels.shop.room.lead_member_id'],
  [{ channels: { shop: { telegram, room: { members }, agent: 'a' } } }, 'has both agent and room'],
  [{ email: { url: 'smtp://127.0.0.1:1', from: 'a@example.test' } }, 'publicUrl: is needed'],
  [{ people: { mia: { slack: 'U1' }, max: { slack: 'U1' } } }, 'people.max.slack: is also "mia"'],
  [{ people: { addressesOf() {} } }, 'people.subjectOf: must be a function'],
])('the configuration %j is refused', (config, message) => {
  expect(() => checkConfig(config)).toThrow(message);
});

test('a missing SDK is named, with the channel that needs it', async () => {
  await expect(loadPackage('shop', 'grammy', () => import('a-package-that-is-not-installed'))).rejects.toThrow(
    'Channel "shop" needs the package grammy. Install it with: npm install grammy',
  );
});

test('a yes that quotes a message from elsewhere is not a bare yes', () => {
  const message = { message_id: 1, date: 1, chat: { id: 5, type: 'private' }, from: { id: 5 }, text: 'yes' };
  const quoting = (more) => readTelegramMessage({ ...message, external_reply: {}, ...more }).quoted;
  expect([quoting({ quote: { text: 'Lunch?' } }), quoting({})]).toEqual(['Lunch?', '[another chat]']);
  const event = { type: 'message', user: 'U1', channel: 'D1', ts: '1.0', text: 'yes' };
  const attaching = (attachment) => readMessage({ event: { ...event, attachments: [attachment] } }).quoted;
  expect([{ is_share: true, text: 'Lunch?' }, { is_share: true }, { text: 'A link' }].map(attaching)).toEqual([
    'Lunch?',
    '[shared message]',
    undefined,
  ]);
});

test('a topic names a chat of its own in a forum, and not in a person’s own chat', () => {
  const inTopic = { message_id: 1, date: 1, from: { id: 5 }, text: 'Hi', is_topic_message: true, message_thread_id: 3 };
  const chats = [
    { id: 5, type: 'private' },
    { id: -7, type: 'supergroup' },
  ];
  expect(chats.map((chat) => readTelegramMessage({ ...inTopic, chat }).chat)).toEqual(['5', '-7/3']);
});

test('an address under a channel’s name outranks the same one under its platform’s', async () => {
  const people = { mia: { telegram: '555' }, cus_1: { shop: '555' } };
  const on = (name) => subjectOf({ people }, { name, connector: { platform: 'telegram' } }, '555');
  expect([await on('shop'), await on('staff')]).toEqual(['cus_1', 'mia']);
});

test.each([
  [{ code: 'ENETUNREACH', message: 'connect ENETUNREACH 192.0.2.1:443' }, true],
  [
    { code: 'ETIMEDOUT', message: 'request to https://example.test failed, reason: connect ETIMEDOUT 192.0.2.1:443' },
    true,
  ],
  [{ message: 'fetch failed', cause: { code: 'CERT_HAS_EXPIRED' } }, true],
  [{ code: 'ETIMEDOUT', errors: [{ message: 'connect ETIMEDOUT ::1:443' }, { code: 'ECONNREFUSED' }] }, true],
  [{ code: 'ETIMEDOUT', message: 'read ETIMEDOUT' }, false],
  [{ code: 'ECONNRESET', message: 'socket hang up' }, false],
])('after %j, that nothing was sent is %j', (error, certain) => expect(neverConnected(error)).toBe(certain));
