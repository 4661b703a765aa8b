import type { Phrases } from './phrases';

/*
 * A word that people use both to accept and to decline politely is left out: 好了, 行了, いいです, 大丈夫です,
 * 괜찮아요, and a bare "merci" or "danke".
 */

export const chinese = (): Phrases => ({
  yes: [
    '(好|是|对|對|行|可以|要|嗯)(的呢?|啊|呀|哇|哒|滴)?|ok ?(的|啦)|是(这样|這樣)的|好(吧|嘞|啦)|行吧|当然|當然',
    '我?(确认|確認|确定|確定|同意|批准|接受)(了|的)?|(信息|資訊|确认|確認)?(无误|無誤)|通(过|過)',
    '都?(没|沒)有?(问题|問題|毛病|错|錯|意见|意見)的?|(信息|資訊)?(完全|都)?(正确|正確)|(很|挺|非常)好的?|太好了',
    '就(是?(这样|這樣|这个|這個)|这么定了|这么办|這麼辦|按(这个|這個)(来|來|办|辦))吧?',
    '((帮|幫)我)?(继续|繼續|执行|執行|办理|辦理|处理|處理|提交)吧?|(办|辦)吧',
  ],
  no: [
    '我?不(要|用|是|对|對|行|好|可以|同意|确认|確認|需要|批准|接受|必|想要)?(了|的|啦)?',
    '否|我?(拒绝|拒絕)|取消(吧|掉)?|算了吧?|(错|錯)了|先不(要|用)?了?|(别|別)了',
  ],
  neutral: [
    '(非常|十分)?(谢谢|謝謝|感谢|感謝|多谢|多謝)(你|您|啦|了)?|(谢|謝)(了|啦)|(麻烦|麻煩|辛苦)(你|您)?了|请|請|那就?|哦|收到|亲',
  ],
  traps: [
    '不(要|用|必|是|需要)? ?(取消|拒绝|拒絕|算了)|不是不',
    // "If", and "it is fine, but".
    '要是|(确认|確認|确定|確定).*那就|(可以|好|行|对|對|同意|正确|正確|问题|問題|错|錯)是(?![的啊呀])',
    // "Please check", "it needs checking", and "what a bother".
    '(请|請|麻烦|麻煩|要|是)(确认|確認|确定|確定)|我(确认确认|確認確認)|好好$|好(麻烦|麻煩|辛苦)',
  ],
});

/** The plain yes and no of Spanish, French, German, Portuguese, Russian, Japanese and Korean, in that order. */
export const others = (): Phrases => ({
  yes: [
    'sí|si|vale|claro( que s[ií])?|de acuerdo|por supuesto|adelante|confirmo|correcto|perfecto|est[aá] bien|dale|eso es',
    "oui|ouais|d'accord|bien s[uû]r|je confirme|parfait|allez y|vas y|tout à fait|exactement|volontiers|ça marche|c'est (ça|correct|parfait)",
    'ja|jawohl|klar|natürlich|passt|genau|gerne?|einverstanden|in ordnung|richtig|(das )?stimmt|ich bestätige|bestätigt',
    '(claro que )?sim|com certeza|certo|isso( mesmo)?|t[aá] bom|pode ser|perfeito|concordo|correto',
    'да|конечно|хорошо|подтверждаю|соглас(ен|на)|(вс[её] )?верно|ок|окей|ага|давайте',
    'はい|ええ|うん|そうです|(それで)?お(願|ねが)いします|(ok ?|了解)です|承認します',
    '네|넵|예|응|좋아요?|확인|(그렇게|진행)해주세요|좋습니다|맞아요|맞습니다|동의합니다',
  ],
  no: [
    'claro que no|cancelar|para nada',
    'non|annule[rz]|pas du tout',
    'nein|nee|abbrechen|auf keinen fall',
    'não|nao',
    'нет|отмена|не (надо|нужно)',
    'いいえ|いえ|いや|(キャンセル)(します|してください)?|やめ(ます|てください)',
    '아니(요|오)?|아뇨|아닙니다|취소(해주세요|합니다)?|싫어요',
  ],
  neutral: [
    'por favor|señora?|(muchas )?gracias',
    "s'il (vous|te) pla[iî]t|svp|merci( beaucoup| bien)?",
    'bitte|danke( ?schön| sehr)?|vielen dank',
    '(muito )?obrigad[oa]',
    'пожалуйста|(большое )?спасибо( большое)?',
    '(どうも)?ありがとう(ございます)?',
    '감사합니다|고맙습니다|고마워요|부탁(해요|합니다|드립니다)',
  ],
  // Laughter in Spanish or "leave me alone" in German, a double negative, "please check", and the "si" that means "if".
  traps: ['ja( ,)? ja', 'no cancelar', '확인부탁', "\\bsi (c'est|ça|est[aá]|eso|correcto|perfecto|de acuerdo|vale)"],
});
