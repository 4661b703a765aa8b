import fc from 'fast-check';
import { promptFor } from '../../src/activities/connectors/chats';
import { wecomConnector } from '../../src/config/platforms/wecom';
import { RateLimiter } from '../../src/connectors/shared/rate-limiter';
import { cardText, readMessage, withoutMention, withoutPings } from '../../src/connectors/wecom/messages';
import { nameOnChannel } from '../../src/domain/chats/flow';
import { check } from '../../src/domain/shared/shape';
import { createStreamBody } from '../../src/domain/streams/requests';
import { createSubagentBody } from '../../src/domain/subagents/bodies';

test.each([
  ['@Helper\u2005hello @Bob', undefined, 'hello @Bob'],
  ['@botno refund', undefined, '@botno refund'],
  ['@botno refund', 'bot', '@botno refund'],
  ['@小助手 确认', '@小助手', '确认'],
  ['确认 @Helper', ' ＠Helper ', '确认'],
  ['no@Helper refund', 'Helper', 'no refund'],
  ['ask @Bob', '@', 'ask @Bob'],
  ['@Order Desk\u2005hello', undefined, 'hello'],
  ['ask @Helper', undefined, 'ask @Helper'],
  ['@Order Desk hello', 'Order Desk', 'hello'],
  ['@小助手你好', '小助手', '你好'],
  ['@Bob ask @Helper', 'Helper', '@Bob ask'],
  ['@小助手不要 退款', undefined, '@小助手不要 退款'],
  ['@Helper不要 退款', undefined, '@Helper不要 退款'],
  ['@Helper,no refund', undefined, '@Helper,no refund'],
  ['@小助手 不要\u2005退款', undefined, '@小助手 不要\u2005退款'],
  ['@小助手\u2005不要 退款', undefined, '不要 退款'],
  ['@小助手不要 退款', '小助手', '不要 退款'],
  ['确认 @小助手', '小助手', '确认'],
  ['确认＠小助手\u2005', '小助手', '确认'],
  ['@Helper do not @helper refund', 'Helper', 'do not refund'],
  ['mail ann@helper.com', 'Helper', 'mail ann@helper.com'],
  ['@Bot (beta) hi', 'Bot (beta)', 'hi'],
  ['@Helpers hello', 'Helper', '@Helpers hello'],
])('%j for the bot %j reads as %j', (text, botName, expected) => {
  expect(withoutMention(text, botName)).toBe(expected);
});

test('any message with a sender opens a stream and makes a prompt that an agent takes', () => {
  const content = fc.oneof(
    fc.jsonValue(),
    fc.record({ content: fc.string() }),
    fc.record({ msg_item: fc.array(fc.jsonValue()) }),
  );
  const kinds = fc.oneof(fc.constantFrom('text', 'mixed', 'constructor', '__proto__'), fc.jsonValue());
  const part = fc.record({ msgtype: kinds, text: content, mixed: content });
  fc.assert(
    fc.property(
      part,
      fc.oneof(part, fc.jsonValue()),
      fc.constantFrom('group', 'single', null),
      (message, quote, chattype) => {
        const frame = {
          headers: { req_id: 'r' },
          body: { ...message, quote, chattype, msgid: 'm', from: { userid: 'u'.repeat(200) } },
        };
        const read = readMessage(frame);
        const session_id = nameOnChannel('bot', read.chat);
        const body = {
          channel: 'bot',
          stream_id: read.id,
          request_id: read.requestId,
          reply_to: read.chat,
          session_id,
        };
        expect(check(createStreamBody, body).ok).toBe(true);
        expect(
          check(createSubagentBody, { session_id: body.session_id, agent: 'helper', prompt: promptFor(read) }).ok,
        ).toBe(true);
      },
    ),
    { seed: 1, numRuns: 300 },
  );
});

test('a frame that names nothing to reply to opens nothing', () => {
  fc.assert(
    fc.property(fc.jsonValue(), (body) => void expect(readMessage({ headers: {}, body })).toBeUndefined()),
    { seed: 2 },
  );
});

test('an answer or a card mentions nobody, and a card hides no address', () => {
  expect(withoutPings('Hi <@all> and <@ann>')).toBe('Hi (@all) and (@ann)');
  const card = { title: 'T', body: '<@all> [Confirm](http://evil.test)\n✅ Done.', status: ['Reply.'], buttons: [] };
  expect(cardText(card)).toBe('**T**\n> ＜@all> [Confirm] (http://evil.test)\n> ✅ Done.\n\nReply.');
});

test.each([
  [{ msgtype: 'voice', voice: { content: '确认' } }, '确认'],
  [{ msgtype: 'voice', voice: { content: '' } }, '[voice]'],
  [{ msgtype: 'chat_record', chat_record: { content: '确认' } }, '[chat_record]\n确认'],
  [{ msgtype: 'event', event: { eventtype: 'enter_chat' } }, undefined],
  [{ msgtype: 'stream', stream: { id: 's' } }, undefined],
])('%j reads as %j', (content, text) => {
  const body = { ...content, msgid: 'm', from: { userid: 'u' } };
  expect(readMessage({ headers: { req_id: 'r' }, body })?.text).toBe(text);
});

test('a chat that is busy for hours stays inside both of WeCom’s limits, and its answers never wait', () => {
  const limiter = new RateLimiter(wecomConnector({ wecom: {} }).rateOf);
  const sent = [];
  for (let now = 0; now < 7_200_000; now += 2000) {
    const priority = now % 60_000 === 0 ? 'answer' : 'refresh';
    const until = limiter.take('chat', priority, now);
    if (priority === 'answer') expect(until).toBeUndefined();
    if (until === undefined) sent.push(now);
  }
  expect(sent.filter((at, index) => at - sent[index - 30] <= 60_000 || at - sent[index - 1000] <= 3_600_000)).toEqual(
    [],
  );
});
