import { fold } from '../shared/text';
import { proseOf } from './prose';

/** The mentions that wake every member, which no member may take as its handle. */
export const EVERYONE = ['all', 'everyone'];

export interface Named {
  handle: string;
  display_name?: string | null;
}

/** How mentions are read. */
export interface MentionRules {
  proseOf(text: string): string;
  /** Gives the form in which texts and names are compared. */
  normalise(text: string): string;
  namesOf(member: Named): string[];
  /** The scripts that put no spaces between words, so that any of their characters may begin or end one. */
  unspaced: RegExp;
  /** Endings that may follow a name directly, such as an honorific. */
  suffix?: RegExp;
  /** Whether a mention may follow another with no space, as in `@ada@cy`. */
  chains?: boolean;
}

/** Korean writes honorifics and particles straight after a name, as in 민수님께서는. */
const KOREAN_SUFFIX =
  /^(?:(?:선생|팀장|과장|대리|부장|매니저)?님|씨|에게|한테|께|서|하고|보다|부터|까지|처럼|[이가은는을를의에와과랑도만아야요로]|으로){1,4}/;

export const CURRENT_RULES: MentionRules = {
  proseOf,
  normalise: (text) => fold(text).replace(/[^\S\n]+/g, ' '),
  namesOf: ({ handle, display_name }) => [handle, display_name?.trim().replace(/^@/, '') ?? ''],
  unspaced: /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u,
  suffix: KOREAN_SUFFIX,
  chains: true,
};

/** More than the longest suffix and the characters after it. */
const LOOKAHEAD = 24;
/** The rest of a word that may be somebody's name. */
const NAME = /[\p{L}\p{N}\p{M}_.-]*/uy;

function isWordCharacter({ unspaced }: MentionRules, character = ''): boolean {
  return /[\p{L}\p{N}\p{M}]/u.test(character) && !unspaced.test(character);
}

function lastCharacter(text: string): string {
  return [...text.slice(-2)].at(-1) ?? '';
}

/** Whether the word ends with `name`. False where it goes on, as after `ada` in `@adam`, `@ada-2` or `@ada.example`. */
function endsWord(rules: MentionRules, name: string, following: string): boolean {
  const [next = '', beyond] = (rules.suffix ? following.replace(rules.suffix, '') : following).slice(0, 3);
  if (/[._-]/.test(next)) return !isWordCharacter(rules, beyond);
  return !isWordCharacter(rules, next) || rules.unspaced.test(lastCharacter(name));
}

/** The members that each name refers to. Several may share a display name, but a handle refers to its owner alone. */
function directoryOf<M extends Named>(members: M[], rules: MentionRules): Map<string, M[]> {
  const directory = new Map<string, M[]>();
  for (const member of members) {
    for (const name of rules.namesOf(member).map((each) => rules.normalise(each))) {
      if (name !== '') directory.set(name, [...(directory.get(name) ?? []), member]);
    }
  }
  for (const member of members) directory.set(rules.normalise(member.handle), [member]);
  return directory;
}

/** The members that `names` mean, in roster order. Each is a handle or a display name, with or without its `@`. */
export function membersNamed<M extends Named>(names: string[], members: M[]): M[] {
  const directory = directoryOf(members, CURRENT_RULES);
  const found = names.flatMap((written) => {
    const name = CURRENT_RULES.normalise(written).trim().replace(/^@/, '');
    const bare = [...directory.keys()].find(
      (known) => name.startsWith(known) && name.slice(known.length).replace(KOREAN_SUFFIX, '') === '',
    );
    return directory.get(name) ?? directory.get(bare ?? name) ?? [];
  });
  return members.filter((member) => found.includes(member));
}

/** The members that `text` mentions, in roster order. The longest name wins. It takes time linear in the text. */
export function mentioned<M extends Named>(text: string, members: M[], rules = CURRENT_RULES): M[] {
  const prose = rules.normalise(rules.proseOf(text));
  const directory = directoryOf(members, rules);
  for (const name of EVERYONE) directory.set(name, members);
  const longestFirst = [...directory.keys()].sort((a, b) => b.length - a.length);
  const found = new Set<string>();
  let lastEnd = -1;
  for (let at = prose.indexOf('@'); at >= 0; at = prose.indexOf('@', at + 1)) {
    const start = at + 1;
    const name = longestFirst.find((candidate) => {
      const end = start + candidate.length;
      return prose.startsWith(candidate, start) && endsWord(rules, candidate, prose.slice(end, end + LOOKAHEAD));
    });
    // An `@` straight after a word is part of an e-mail address, unless that word is a mention or the name is in a
    // script without spaces.
    const followsMention = rules.chains && at === lastEnd;
    const inAddress = !followsMention && isWordCharacter(rules, lastCharacter(prose.slice(Math.max(at - 2, 0), at)));
    if (inAddress && !rules.unspaced.test([...(name ?? '')][0] ?? '')) continue;
    if (name !== undefined) found.add(name);
    NAME.lastIndex = start + (name?.length ?? 0);
    lastEnd = NAME.test(prose) ? NAME.lastIndex : -1;
  }
  const meant = [...found].flatMap((name) => directory.get(name) ?? []);
  return members.filter((member) => meant.includes(member));
}

/** Whether `text` mentions anybody at all. A time, a price or a package, such as `@5pm` or `@types/node`, is nobody. */
export function mentionsAnybody(text: string): boolean {
  const prose = CURRENT_RULES.normalise(proseOf(text));
  return [...prose.matchAll(/@(\p{L})[\p{L}\p{N}\p{M}_-]*(\/\w)?/gu)].some(
    ({ 1: first = '', 2: path, index }) =>
      path === undefined &&
      (CURRENT_RULES.unspaced.test(first) ||
        !isWordCharacter(CURRENT_RULES, lastCharacter(prose.slice(Math.max(index - 2, 0), index)))),
  );
}

/** `text` without its mentions of `member`, nor the comma or colon that follows one. */
export function withoutMention(text: string, member: Named): string {
  const rules = CURRENT_RULES;
  const names = rules
    .namesOf(member)
    .filter(Boolean)
    .sort((a, b) => b.length - a.length);
  const [start = '', ...parts] = text
    .split(/(?=[@＠])/)
    .flatMap((part, index) => (index === 0 && /^[@＠]/.test(part) ? ['', part] : part));
  const kept = [start];
  for (const part of parts) {
    const name = names.find((candidate) => {
      const end = candidate.length + 1;
      return (
        rules.normalise(part.slice(1, end)) === rules.normalise(candidate) &&
        endsWord(rules, candidate, part.slice(end, end + LOOKAHEAD))
      );
    });
    const inAddress = isWordCharacter(rules, lastCharacter(kept.at(-1) ?? '')) && !rules.unspaced.test(part.charAt(1));
    kept.push(
      name === undefined || inAddress
        ? part
        : part
            .slice(name.length + 1)
            .replace(KOREAN_SUFFIX, '')
            .replace(/^[,:，：、]?\s*/, ''),
    );
  }
  return kept.join('').trim();
}
