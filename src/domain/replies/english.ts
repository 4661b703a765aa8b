import type { Phrases } from './phrases';

/* No phrase here names what is to be done. "Yes, refund it" corrects a proposal to send a replacement. */

const THIS = '(that|this|it)';
const SUBJECT = `(${THIS}( all| one)?|all( of)? (that|this|it)|everything( you (have|said))?|(all )?(the|that|this|those|these) (details|info|information)( you have)?)`;
const VERY = '((all|very|really|quite|just|so|absolutely|totally|completely|exactly|perfectly|definitely|indeed) )*';
const GOOD =
  '(good|great|fine|perfect|correct|right|true|accurate|ok|okay|alright|excellent|wonderful|fantastic|awesome|amazing|' +
  'brilliant|lovely|delightful|terrific|splendid|superb|super|ideal|cool|nice|acceptable|confirmed|approved|spot on|in order)';
const WRONG = '(wrong|incorrect|inaccurate|false|untrue|a mistake|(a )?(hard |definite )?no|(a )?negative)';
const FOR_ME = '( (to|for|with|by) (me|us))?( too)?';
const NEUTRAL = [
  "please|pls|plz|oh|ah|and|then|sir|ma'am|hi|hello",
  '(many )?(thanks|thank (you|u)|thankyou|thx|thanx|ty|cheers)( (so|very) much| a (lot|bunch|million)| again| kindly)?( for (that|(your|the) help))?',
  '(much|i( would)?) appreciated?( it| that)?|got it',
];
/** The start of a reply, and any words there that say neither yes nor no. */
const OPENING = `^((${NEUTRAL.join('|')})( ,)? ){0,4}`;
const AS_IT_IS = '(there are )?no changes( needed)?|all set';
const WILL = '(will|would|should)';
const DO_IT = `((go (right )?ahead|proceed|continue)( with ${THIS})?|go with ${THIS}|go on|go for it|carry on|confirm|approve|accept|(do|confirm|approve|accept|book) ${THIS})`;

export const english = (): Phrases => ({
  yes: [
    'ye|yah|yea|yeah+|yeh|yes+|yessir|yep+|yup+|uh huh|aye|affirmative|ok+|okay+|okey|okie?|kk|okey dokey|alright|all right',
    'sure( thing)?|surely|for sure|of course|by all means|you bet|certainly|absolutely|definitely|indeed|gladly',
    `agreed?|confirmed( to proceed)?|approved|accepted|(it is a )?deal|lgtm|no problem|no objections?|make it so|${AS_IT_IS}`,
    `(let us |you (can|may) |(i|we) (want|would like) to )?${DO_IT}( right away| now)?|please do( so)?|let us go|good to go`,
    `${SUBJECT} (is|are|${WILL} be) ${VERY}${GOOD}${FOR_ME}( to proceed)?`,
    `${SUBJECT} (is|are|looks?) correct now`,
    `(${SUBJECT} )?(sounds?|looks?|seems?) ${VERY}(to be )?${VERY}${GOOD}${FOR_ME}`,
    `(${SUBJECT} )?(sounds|looks) like a (good )?plan`,
    `(${SUBJECT} )?(works|${WILL} work( out)?)( ${VERY}(well|fine|great|perfectly))?${FOR_ME}`,
    `(${SUBJECT} )?suits (me|us)( ${VERY}(well|fine|perfectly))?|${THIS} will do|${SUBJECT} checks out`,
    `${THIS} is (exactly |precisely |just )?(it|a yes|the (right |correct )?one|the plan|what (i|we) (want|wanted|need|said|asked for|would like)( to do)?)( exactly)?`,
    `(i|we) (do |hereby |(want|would like) to )?(confirm|agree|approve|accept|consent)( (of |to |with )?${THIS})?`,
    `(i am|we are) (sure|certain|${VERY}(good|fine|happy|ok|okay) with ${THIS})`,
    `(i|we) (would )?(like|love|want) (to do )?${THIS}|(i|we) sure do|permission granted`,
    `you are ${VERY}(right|correct)|you (have )?(got|nailed) it|you (have|got|have got) (it|that|everything) ${VERY}(right|correct)`,
  ],
  approval: [`${VERY}${GOOD}${FOR_ME}|exactly|precisely`],
  no: [
    'n|no+|nope|nah|naw|nay|negative|never|no way|no deal|wrong|incorrect|never ?mind|forget (about )?(it|that)',
    '(absolutely|definitely|certainly|of course|(i would )?rather|better) not|not (at all|really|interested|now|today|this time)',
    `(cancel|stop|abort|decline|reject|deny)( ${THIS})?|declined|rejected|denied|disapprove`,
    `(i|we) (decline|refuse|reject|disagree|(will )?pass|(have )?changed (my|our) minds?)|(i am|we are) not interested`,
    `((i|we) )?(do|will) not( (${DO_IT}|agree|(want|need|like) ${THIS}))?`,
    `${SUBJECT} (is|are|would be) ${VERY}${WRONG}`,
    `(${SUBJECT} (is|are) )?not ${VERY}(right|correct|true|ok|okay|good|acceptable|approved|confirmed|it|what (i|we) (want|wanted|asked for))`,
    `${SUBJECT} (does|will|would) not work${FOR_ME}|you are ${VERY}wrong`,
  ],
  neutral: NEUTRAL,
  traps: [
    '(not|no|never) (cancel|stop|abort|decline|reject|deny|wrong|incorrect|forget)',
    // "Correct" and "right" can ask for a correction.
    '(do|approve|confirm|accept|book) (it|that|this) (right|good|correct)(?! away)',
    '(^|please |, )correct (please|and|then)\\b|^correct , please$|^please , correct$',
    // "Confirm" can ask the other side to check.
    `confirm (that )?${SUBJECT} (is|are)|${OPENING}please confirm( ${THIS})?(( ,)? (${NEUTRAL.join('|')})){0,4}$`,
    // With no "yes" before them, these refuse a proposal to cancel something.
    `${OPENING}(book ${THIS}|(i|we) (want|would like) (it|to (book|continue|carry on|go on)))`,
    // Sarcasm, a question with its mark left off, an unfinished sentence, and a polite way to turn an offer down.
    '(yeah|ya)( ,)? right($| ,| thank)|^(oh ,|(oh( ,)? )?just) (great|wonderful|perfect|fantastic|brilliant)($|( ,)? thanks a lot)',
    '(is|are) .* , right$',
    '\\band( then)?$',
    `${OPENING}(that|it) is (ok|okay|alright)( ,)? thank|${OPENING}thank(s| you)( ,)? (that|it) is (ok|okay|alright)$`,
    `${OPENING}(it is fine|(it is )?all good|(that|it) is all right)( ,)? thank`,
    // On their own, these turn down a proposal to change something.
    `${OPENING}(${AS_IT_IS})(( ,)? (${AS_IT_IS}|all good|it is (fine|all good)|${NEUTRAL.join('|')})){0,4}$`,
  ],
});

/** The short answers that agree only straight after a "yes", as in "yes, I do". */
const ECHO = /\b(yes|yeah|yep|yup|indeed)( ,)? ((i|we) (do|am|are|would|will)|(it|that) is|you (may|can))(?= ,|$)/g;

export const withoutEcho = (line: string): string => line.replace(ECHO, '$1');

const CONTRACTIONS: [RegExp, string][] = [
  [/\b(that|it|everything)'s\b|\b(that|it)s\b/g, '$1$2 is'],
  [/\bi'?m\b/g, 'i am'],
  [/\blet'?s\b/g, 'let us'],
  [/\bwon't\b/g, 'will not'],
  [/\b(do|does|is|are|would)n'?t\b/g, '$1 not'],
  [/\b(you)'?re\b|\b(we)'re\b/g, '$1$2 are'],
  [/'ll\b/g, ' will'],
  [/'d\b/g, ' would'],
  [/'ve\b/g, ' have'],
];

export function withoutContractions(text: string): string {
  return CONTRACTIONS.reduce((result, [short, long]) => result.replace(short, long), text);
}
