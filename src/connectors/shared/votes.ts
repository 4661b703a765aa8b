import { approversOf, type Action, type TimelineEntry } from '../../domain/actions/resource';
import { oneLine } from '../../domain/shared/text';
import { unmasked } from '../../domain/actions/shown';
import type { Phrases } from './phrases';

/** Besides these latest amendments, a card tells of each whose earlier prompt still has a vote standing. */
const LATEST_AMENDMENTS = 3;

interface Version {
  votes: TimelineEntry[];
  /** The amendment that replaced it. */
  amended?: TimelineEntry;
}

function versionsOf({ timeline }: Action): Version[] {
  let current: Version = { votes: [] };
  const versions = [current];
  for (const entry of timeline) {
    if (entry.event === 'voted') current.votes.push(entry);
    if (entry.event !== 'amended') continue;
    current.amended = entry;
    versions.push((current = { votes: [] }));
  }
  return versions;
}

/**
 * What an action said before each amendment, who changed it, and who confirmed which version. So nobody seems to have
 * confirmed a prompt that they never saw.
 */
export function voteLines(action: Action, phrases: Phrases): { earlier: string[]; current: string[] } {
  const versions = versionsOf(action);
  const approvers = approversOf(action);
  const lastVotes = new Map(versions.flatMap(({ votes }) => votes).map((vote) => [vote.by, vote]));
  const stands = (vote: TimelineEntry): boolean => lastVotes.get(vote.by) === vote && approvers.includes(vote.by ?? '');
  const line = (phrase: (names: string) => string, names: (string | undefined)[]): string[] =>
    names.length > 0 ? [phrase(oneLine(names.join(', '), 300))] : [];
  const namesOf = (votes: TimelineEntry[]): (string | undefined)[] => votes.map(({ by }) => by);

  const earlier = versions.flatMap(({ votes, amended }, index) => {
    const standing = votes.filter(stands);
    if (!amended || (standing.length === 0 && index < versions.length - 1 - LATEST_AMENDMENTS)) return [];
    return [
      phrases.amendedBy(oneLine(amended.by ?? amended.operator ?? '?'), unmasked(amended.previous_prompt ?? '')),
      ...line(phrases.voteStands, namesOf(standing)),
      ...line(phrases.voteCleared, namesOf(votes.filter((vote) => !stands(vote)))),
    ];
  });
  const onEarlier = namesOf(versions.slice(0, -1).flatMap(({ votes }) => votes.filter(stands)));
  const names = approvers.filter((name) => !onEarlier.includes(name));
  const granted = namesOf(action.timeline.filter(({ via }) => via === 'grant'));
  const byGrant = (name: string): boolean => versions.length === 1 && granted.includes(name);
  const inPerson = names.filter((name) => !byGrant(name));
  return {
    earlier,
    current: [...line(phrases.confirmedBy, inPerson), ...line(phrases.allowedBy, names.filter(byGrant))],
  };
}
