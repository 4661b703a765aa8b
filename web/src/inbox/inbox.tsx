import { useState } from 'preact/hooks';
import { useSession, type Session } from '../../../src/sdk/react/live/context';
import { useStore } from '../../../src/sdk/react/live/store';
import { Select } from '../../../src/sdk/react/ui/fields';
import { journal } from '../api/client';
import { WaitingCard } from '../cards/waiting-card';
import { QueueScreen } from '../queue/queue-screen';
import type { QueueQuery } from '../queue/read';
import { useListing, type LiveListing } from '../queue/use-listing';
import { setParams, type Params } from '../shared/route';
import { SearchBox, Toggle } from '../ui/fields';
import { Curl, Empty } from '../ui/screen';
import { Earlier } from './earlier';

export const INBOX: QueueQuery = {
  sources: [
    { collection: 'clarifications', statuses: ['pending'] },
    { collection: 'actions', statuses: ['awaiting_confirmation'] },
  ],
  order: 'expires',
};

/** The `awaiting` filter that leaves what waits for this caller. */
export const awaitedBy = ({ role, name }: Session): string => (role === 'person' ? 'me' : name);

const KINDS = { '': 'All kinds', clarifications: 'Questions', actions: 'Confirmations' };
/** A person with fewer cards than this can see them all, and is spared the search. */
const FEW = 4;
const FIRST_QUESTION = { session_id: 'demo', questions: [{ prompt: 'Tea or coffee?', options: ['Tea', 'Coffee'] }] };

function NothingWaits() {
  return (
    <Empty title="Nothing is waiting for you">
      <p>Questions and confirmations appear here as soon as an agent asks.</p>
      {useSession().role === 'service' && (
        <>
          <p>To ask one yourself:</p>
          <Curl path="clarifications" body={FIRST_QUESTION} />
        </>
      )}
    </Empty>
  );
}

interface InboxProps {
  /** Everything that waits. */
  everything: LiveListing;
  params: Params;
  onScreen: boolean;
}

export function Inbox({ everything, params: { q = '', kind = '', mine }, onScreen }: InboxProps) {
  const session = useSession();
  const live = useStore(journal) === 'live';
  const awaiting = live && mine ? awaitedBy(session) : undefined;
  const sources = INBOX.sources.filter(({ collection }) => !kind || collection === kind);
  const filtered = Boolean(q.trim() || kind || awaiting);
  const matching = useListing(filtered ? { ...INBOX, sources, search: q.trim(), awaiting } : undefined, onScreen);
  // Until the first search has answered, the unfiltered cards stay, and so does the word for their count.
  const showsMatches = filtered && (matching.listing ?? matching.problem) !== undefined;
  const [hadMany, setHadMany] = useState(false);
  if (!hadMany && (everything.listing?.total ?? 0) >= FEW) setHadMany(true);

  const searchable = session.role === 'service' || hadMany || !!(q || kind);
  const filters = (searchable || live) && (
    <div class="toolbar" role="search">
      {searchable && (
        <>
          <SearchBox label="Search the inbox" value={q} onSearch={(text) => setParams({ q: text })} />
          <Select
            label="Kind"
            hideLabel
            options={KINDS}
            value={kind}
            onChange={(value) => setParams({ kind: value })}
          />
        </>
      )}
      {live && <Toggle label="Waiting for me" checked={!!mine} onChange={(on) => setParams({ mine: on ? '1' : '' })} />}
    </div>
  );
  const order = showsMatches && q.trim() ? 'best match' : live ? 'most urgent' : 'oldest';
  const nothingFound =
    !q.trim() && !kind ? (
      <Empty title="Nothing is waiting for you">
        <p>This leaves out what waits for other people.</p>
      </Empty>
    ) : (
      <Empty title="Nothing that waits matches">
        <p>
          Try other words, or fewer filters.{' '}
          {live ? 'What has ended is in History.' : 'With a database, search covers arguments and customers too.'}
        </p>
      </Empty>
    );
  return (
    <QueueScreen
      title="Inbox"
      list={showsMatches ? matching : everything}
      summary={`${showsMatches ? 'found' : 'waiting'}, ${order} first`}
      card={(placement) => <WaitingCard {...placement} />}
      empty={showsMatches ? nothingFound : <NothingWaits />}
      above={filters}
      below={(shown) => !filtered && <Earlier {...shown} />}
    />
  );
}
