import fc from 'fast-check';
import { readMessage, withoutMention } from '../../src/activities/streams/wecom/messages';
import { check } from '../../src/domain/shared/shape';
import { createStreamBody } from '../../src/domain/streams/requests';
import { createSubagentBody } from '../../src/domain/subagents/bodies';

const channel = { wecom: { botId: 'bot', secret: 's', wsUrl: 'ws://127.0.0.1:1' }, agent: 'helper' };

test.each([
  ['@Helper hello @Bob', undefined, 'hello @Bob'],
  ['@Order Desk\u2005hello', undefined, 'hello'],
  ['@Helper', undefined, ''],
  ['ask @Helper', undefined, 'ask @Helper'],
  ['@Order Desk hello', 'Order Desk', 'hello'],
  ['@小助手你好', '小助手', '你好'],
  ['@Bob ask @Helper', 'Helper', '@Bob ask @Helper'],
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
        const { body, inbound } = readMessage('bot', channel, frame);
        expect(check(createStreamBody, body).ok).toBe(true);
        expect(
          check(createSubagentBody, { session_id: body.session_id, agent: 'helper', prompt: inbound.prompt }).ok,
        ).toBe(true);
      },
    ),
    { seed: 1, numRuns: 300 },
  );
});

test('a frame that names nothing to reply to opens nothing', () => {
  fc.assert(
    fc.property(
      fc.jsonValue(),
      (body) => void expect(readMessage('bot', channel, { headers: {}, body })).toBeUndefined(),
    ),
    { seed: 2 },
  );
});
