import fc from 'fast-check';
import { readListedReply, readReply } from '../../src/domain/replies';

/* These replies are model-written and model-labelled. */

const CONFIRM = `Yes please|Sure, go ahead|yep, go for it 👍|Looks good to me, thanks a lot!|ok thats fine thx|**Yes**|YES!!! 🎉
  Yeah, let’s do it.|I’m happy with that|Those details look right|yes, we do|No problem, carry on|"approved"|Okay :)
  Go ahead with that|I'd like to proceed|Everything checks out|Yes ma'am|OK啦|Oui, tout à fait|Claro que sim|Да, всё верно
  好的，谢谢|可以|没问题！|嗯嗯|是的，确认|对，就这样吧|確認無誤，謝謝|好的 ok|我同意👌
  Yes, go right ahead|Yup, all set|Yes you may|Got it, go ahead|Yes, no changes|Yes, please confirm|I confirm, that is correct
  uh-huh|Yes - go ahead|That is correct now|Yes, I want to continue|没问题，办吧|是的，请处理|对，就是这个|信息正确|收到，确认|通过|好的亲|就按这个来|好是的
  Sí, por favor|¡Claro que sí!|Oui, merci|d’accord|Ja, bitte|Sim, obrigada|Да, спасибо|はい、お願いします|네, 감사합니다`;

const DECLINE = `No thanks|nope, cancel that|Please don't|No, that's wrong.|no 👎|I’d rather not|Do not proceed|not ok|never mind
  不用了，谢谢|算了吧|不对|不行|取消吧|No, gracias|Non merci|Nein, danke|Não, obrigado|Нет, спасибо|いいえ|아니요`;

const UNCLEAR = `Thanks|thank you so much!|please|👍|谢谢|merci|!!!
  yes, but only half|yes if it is free|ok for 20|yes 50%|Yes, tomorrow|yes, refund it|ok $|yes ½|yes 5️⃣|yes, the other one
  yes?|ok...|ok…|is that correct|Are you sure|that's correct, right|yes 🤔|yes ❓|¿sí|好吗|可以吗|是不是|好不好|对吧|要不要|네?
  I guess so|probably|I think that's right|that could work|that was fine|that would have been fine|not sure|确认一下|请确认
  yes no|no, go ahead|yes 👎|~~yes~~|yes/no|да нет|yeah right|please correct|correct it|make it right|do it right
  要是没问题，那就确认|确认没问题那就提交|可以是可以|好麻烦了|请确认，谢谢|si c'est correct, je confirme|si está bien, confirmo|y gracias
  Correct and confirm|Correct, please|yeah right thanks|Oh, great.|ok and|That's okay, thanks|ok 😡|ok ⏸️|ok :(|~yes~|ええ〜
  Please confirm|Please confirm the details are correct|I want to confirm this is correct|Got it|收到|谢谢，请确认|我确认确认
  Thanks, that's okay|Oh that's okay, thanks|Yeah, right.|Oh, just perfect, thanks a lot|ok 🤚|ok 🚩|ok ↩️|확인 부탁드립니다
  No - changes needed|No -- changes needed|no-objection|no - problem|It works now, thanks|all good now|Book it|I want it
  Thanks, book it|pls book it|I want to book it|I would like it|I want to carry on|Please confirm, cheers|Oh thanks, that's okay
  Thanks, please confirm|I want to continue|Hi, please confirm|Please confirm, thanks|Please confirm this|Hi, that's okay, thanks
  No changes|no changes, thanks|No changes needed thank you|all set, thanks|It is fine, thanks|its all good thanks
  all good thanks|That's all right, thank you|no changes. all set|all set, no changes|no changes, all good|no changes needed, it is fine thanks
  好是挺好|同意是同意|没问题是没问题|对是没错
  I'm good|I'm fine, thanks|no, I do|I would|don't cancel|不要取消|不是不行|いいです|괜찮아요|ja ja|好的，但是只退一半`;

const each = (table) => table.split(/\||\n\s*/);

test.each([
  ['confirm', CONFIRM],
  ['decline', DECLINE],
  ['unclear', UNCLEAR],
])('replies that are read as %s', (decision, table) => {
  expect(each(table).filter((text) => readReply(text) !== decision)).toEqual([]);
});

const holds = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: 500 });
const agreeing = fc.constantFrom(...each(CONFIRM));
const gap = fc.constantFrom(' ', ', ', '. ', '\n', ' - ');

test('agreement with a refusal, a condition, a number or a question before or after it never confirms', () => {
  const spoilers = [...each(DECLINE), 'but', 'if', 'not', 'unless', 'wait', 'later', '?', '但是', '吗', 'only'];
  const spoiler = fc.oneof(fc.constantFrom(...spoilers), fc.nat().map(String));
  holds(agreeing, gap, spoiler, fc.boolean(), (yes, between, other, first) => {
    expect(readReply(first ? other + between + yes : yes + between + other)).not.toBe('confirm');
  });
});

test('case, thanks, emoji and spacing around agreement change nothing', () => {
  const extra = fc.constantFrom('', ' 🙂', '!', ', thank you', '\r\n', '\u200b', ' 👍🏽');
  holds(agreeing, extra, fc.boolean(), (yes, after, shouted) => {
    expect(readReply(`  ${shouted ? yes.toUpperCase() : yes}${after}`)).toBe('confirm');
  });
});

test('whatever the word lists of 0.1.0 decided is decided the same', () => {
  const word = fc.constantFrom('yes', 'Y', 'o k', '确 认', 'no', 'n', 'cancel', '不要', 'later');
  holds(word, fc.constantFrom('', '.', '!!', '。', ' '), (text, end) => {
    const released = readListedReply(text + end);
    if (released !== 'unclear') expect(readReply(text + end)).toBe(released);
  });
  expect(readListedReply('Yes please')).toBe('unclear');
});

test('a configured list replaces the built-in phrases of its kind only', () => {
  const read = (text) => readReply(text, { confirmWords: ['oui', 'no problem'] });
  expect(['Oui!', 'yes', 'Yes please', 'No thanks'].map(read)).toEqual(['confirm', 'unclear', 'unclear', 'decline']);
  expect(readReply('stop', { confirmWords: ['stop'], declineWords: ['stop'] })).toBe('unclear');
});

test('a long reply is unclear, however agreeable', () => {
  expect([readReply('yes '.repeat(70)), readReply('yes '.repeat(16_000))]).toEqual(['confirm', 'unclear']);
});
