import type { ComponentChildren } from 'preact';
import type { CardPlacement } from '../../../src/sdk/react/cards/card';
import { inPlainWords } from '../../../src/sdk/react/live/problems';
import { Button, Note } from '../../../src/sdk/react/ui/controls';
import { useFocusKeeper } from '../../../src/sdk/react/ui/steady';
import { formatCount } from '../../../src/sdk/react/ui/text';
import { Loading } from '../ui/screen';
import type { LiveListing } from './use-listing';
import { useQueue } from './use-queue';

interface QueueScreenProps {
  title: string;
  list: LiveListing;
  /** Follows the count, as in "12 waiting, the most urgent first". */
  summary: string;
  card: (placement: CardPlacement) => ComponentChildren;
  empty: ComponentChildren;
  above?: ComponentChildren;
  below?: (shown: { shownIds: string[]; tidyings: number }) => ComponentChildren;
}

/** A screen of cards that wait for somebody. */
export function QueueScreen({ title, list, summary, card, empty, above, below }: QueueScreenProps) {
  const element = useFocusKeeper<HTMLDivElement>();
  const { listing, problem, size } = list;
  const { entries, outOfOrder, heldBack, tidyings, markFinished, tidy } = useQueue(list);
  const hasFinished = entries.some(({ finished }) => finished);
  function startOver(): void {
    tidy();
    element.current?.focus({ preventScroll: true });
    element.current?.scrollIntoView();
  }
  return (
    <div class="column" tabIndex={-1} ref={element}>
      <header class="page-head">
        <div>
          <h1>{title}</h1>
          <p class="quiet one-line">
            {listing ? `${formatCount(listing.total)}${listing.uncounted ? '+' : ''} ${summary}` : '\u00a0'}
          </p>
        </div>
        {(outOfOrder || hasFinished) && <Button onClick={tidy}>{outOfOrder ? 'Sort again' : 'Clear finished'}</Button>}
      </header>
      {above}
      {entries.map(({ row, listed }) => (
        <div key={row.id}>
          {card({ id: row.id, row, listed, onFinished: (finished) => markFinished(row.id, finished) })}
        </div>
      ))}
      {problem && <Note tone="bad">{inPlainWords(problem)}</Note>}
      {!listing && !problem && <Loading />}
      {listing && entries.length === 0 && empty}
      {heldBack > 0 ? (
        <Button primary onClick={startOver}>
          More are waiting: start again from the top
        </Button>
      ) : (
        listing && listing.total > size && <Button onClick={list.showMore}>Show more</Button>
      )}
      {listing && below?.({ shownIds: entries.map(({ row }) => row.id), tidyings })}
    </div>
  );
}
