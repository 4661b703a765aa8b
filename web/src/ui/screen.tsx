import type { ComponentChildren } from 'preact';
import type { Lists } from '../api/use-lists';
import type { Feed } from '../shared/use-feed';
import type { Placement } from './card';
import { Button, Note } from './controls';
import { useFocusKeeper } from './focus';
import { credential } from '../api/http';

export function Empty({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** A command to paste, for this very API. It never shows the key. */
export function Curl({ path, body }: { path: string; body: object }) {
  const lines = [
    `curl '${new URL(`v1/${path}`, location.href).href}'`,
    ...(credential.value.secret ? ['-H "authorization: Bearer $PARLEY_KEY"'] : []),
    "-H 'content-type: application/json'",
    `-d '${JSON.stringify(body)}'`,
  ];
  return <pre>{lines.join(' \\\n  ')}</pre>;
}

/** What follows the rows of a list. */
export function ListEnd({ lists: { listing, problem, showMore } }: { lists: Lists }) {
  if (problem) return <Note tone="bad">{problem.detail}</Note>;
  if (!listing) return <p class="quiet centred">Loading…</p>;
  return listing.cutShort ? <Button onClick={showMore}>Show more</Button> : null;
}

interface FeedScreenProps {
  title: string;
  feed: Feed;
  card: (placement: Placement) => ComponentChildren;
  empty: ComponentChildren;
  children?: ComponentChildren;
}

export function FeedScreen({ title, feed, card, empty, children }: FeedScreenProps) {
  const element = useFocusKeeper<HTMLDivElement>();
  const { entries, listing } = feed;
  return (
    <div class="column" tabIndex={-1} ref={element}>
      <header>
        <h1>{title}</h1>
        {entries.some(({ stage }) => stage === 'finished') && (
          <button type="button" class="link" onClick={feed.clear}>
            Clear finished
          </button>
        )}
      </header>
      {entries.map(({ row, listed }) => (
        <div key={row.id}>{card({ row, listed, onFinished: (finished) => feed.mark(row.id, finished) })}</div>
      ))}
      {listing && entries.length === 0 && !listing.cutShort && empty}
      <ListEnd lists={feed} />
      {children}
    </div>
  );
}
