import { ActionCard } from './action-card';
import type { CardPlacement } from './card';
import { QuestionCard } from './question-card';

/** The card of a question or an action, whichever the id names. */
export function WaitingCard(placement: CardPlacement) {
  return placement.id.startsWith('act') ? <ActionCard {...placement} /> : <QuestionCard {...placement} />;
}
