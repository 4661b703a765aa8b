import { useState } from 'preact/hooks';
import { readLists, type Row, type Source } from '../api/use-lists';
import { useSession } from '../shared/session';
import { pause, RETRY_MS, useTask } from '../shared/tasks';
import type { Feed } from '../shared/use-feed';
import type { Placement } from '../ui/card';
import { Curl, Empty, FeedScreen } from '../ui/screen';
import { ConfirmationCard } from './confirmation-card';
import { QuestionCard } from './question-card';

export const INBOX: Source[] = [
  { collection: 'clarifications', status: 'pending' },
  { collection: 'actions', status: 'awaiting_confirmation' },
];
const ANY_STATUS: Source[] = [{ collection: 'clarifications' }, { collection: 'actions' }];
const NOT_YET_PAST = ['pending', 'preparing', 'awaiting_confirmation'];
/** Enough to find what one came for. The Temporal UI has the rest. */
const EARLIER_SHOWN = 10;

const FIRST_QUESTION = { session_id: 'demo', questions: [{ prompt: 'Tea or coffee?', options: ['Tea', 'Coffee'] }] };

function card(placement: Placement) {
  return placement.row.collection === 'actions' ? <ConfirmationCard {...placement} /> : <QuestionCard {...placement} />;
}

/** What had ended before this page saw it: a link may be opened late, or reloaded while an action runs. */
function Earlier({ feed }: { feed: Feed }) {
  const { role } = useSession();
  const [open, setOpen] = useState(role === 'person');
  const [rows, setRows] = useState<Row[]>();

  useTask(
    async (signal) => {
      while (open && !signal.aborted) {
        const result = await readLists(ANY_STATUS, {}, signal);
        if ('rows' in result) return setRows(result.rows.filter(({ status }) => !NOT_YET_PAST.includes(status)));
        await pause(RETRY_MS, signal);
      }
    },
    [open],
  );

  const shown = rows
    ?.filter(({ id }) => !feed.entries.some(({ row }) => row.id === id))
    .sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at))
    .slice(0, EARLIER_SHOWN);
  if (role === 'person' && !shown?.length) return null;
  return (
    <details class="earlier" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>Earlier</summary>
      <div class="stack">
        {open && shown?.map((row) => <div key={row.id}>{card({ row, listed: false })}</div>)}
        {!shown?.length && <p class="quiet">{shown ? 'Nothing has ended lately.' : 'Loading…'}</p>}
      </div>
    </details>
  );
}

export function Inbox({ feed }: { feed: Feed }) {
  const { role } = useSession();
  const empty = (
    <Empty title="Nothing is waiting for you">
      <p>Questions and confirmations appear here as soon as an agent asks.</p>
      {role === 'service' && (
        <>
          <p>To ask one yourself:</p>
          <Curl path="clarifications" body={FIRST_QUESTION} />
        </>
      )}
    </Empty>
  );
  return (
    <FeedScreen title="Inbox" {...{ feed, card, empty }}>
      {feed.listing && <Earlier feed={feed} />}
    </FeedScreen>
  );
}
