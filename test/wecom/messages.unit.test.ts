import fc from 'fast-check';
import { promptFor } from '../../src/activities/connectors/chats';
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
