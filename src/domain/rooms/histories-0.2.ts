import { fold } from '../shared/text';
import type { RoomCommand } from './commands';
import { CURRENT_RULES, type MentionRules } from './mentions';
import { outsideFences, proseIn, proseOf } from './prose';

/* Releases 0.1.0 and 0.2.0 read mentions differently, and a replay must give each post the turns that it gave then. */

const RULES_0_1: MentionRules = {
  proseOf: (text) => proseIn(outsideFences(text, true)),
  normalise: fold,
  namesOf: ({ handle }) => [handle],
  unspaced: /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]/u,
};

const RULES_0_2: MentionRules = { ...CURRENT_RULES, proseOf: (text) => proseOf(text, true), chains: false };

/** Names the release whose history is being replayed, if it is one of those. A call adds a marker to the history. */
export type ReplayedRelease = () => '0.1' | '0.2' | undefined;

/** Marks a post in the backlog that 0.1.0 (`firstRules`) or 0.2.0 (`secondRules`) judged. */
export interface JudgedBy {
  firstRules?: boolean;
  secondRules?: boolean;
}

/** It asks only for a post that may hold a mention. */
export function judgedBy(command: RoomCommand, replayedRelease?: ReplayedRelease): JudgedBy {
  const release = command.name === 'post' && /[@＠﹫]/.test(command.body.text ?? '') && replayedRelease?.();
  if (!release) return {};
  return release === '0.1' ? { firstRules: true } : { secondRules: true };
}

export function mentionRulesOf({ firstRules, secondRules }: JudgedBy): MentionRules {
  if (firstRules) return RULES_0_1;
  return secondRules ? RULES_0_2 : CURRENT_RULES;
}
