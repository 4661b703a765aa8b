import { useEffect, useState } from 'preact/hooks';
import type { Kept } from '../../../src/domain/journal/erasure';
import { pathOf } from '../../../src/sdk/react/live/connection';
import { inPlainWords } from '../../../src/sdk/react/live/problems';
import { useQuery } from '../../../src/sdk/react/live/use-query';
import { Button, Note } from '../../../src/sdk/react/ui/controls';
import { formatCount, listOf } from '../../../src/sdk/react/ui/text';
import { parley } from '../api/client';
import type { Action, Clarification, Erasure, Room, Row } from '../api/types';
import { NOUNS } from '../history/table';
import { hrefOf, pageOf } from '../shared/route';
import { Panel } from '../ui/screen';

const WAIT_S = 20;
/** Each item is read for its name, and a manager may have decided thousands. */
const PAGE_SIZE = 10;

const REASONS: Record<Kept['reason'], string> = {
  executing: 'Being carried out. Erase again once it has ended',
  in_doubt: 'Its outcome is in doubt. Resolve it, and erase again',
  approval: 'Somebody else’s, on which this person decided',
  mentioned: 'Somebody else’s, which names this person, was put to them or holds their response',
  room: 'A room, whose history stays in Temporal until the namespace’s retention has passed',
  chat: 'A group’s chat. Erase its session to delete it',
  unattributed: 'It names no customer. Erase its session to delete it',
  unreadable: 'The payload codec cannot read it, so it may be anybody’s',
};

const COLLECTIONS: Record<string, Row['collection'] | undefined> = {
  act: 'actions',
  clr: 'clarifications',
  sub: 'subagents',
  str: 'streams',
  room: 'rooms',
};

type Named = Partial<
  Pick<Action, 'prompt' | 'code' | 'timeline'> & Pick<Clarification, 'questions'> & Pick<Room, 'name'>
>;

const DEEDS: Record<string, string | undefined> = {
  voted: 'confirmed',
  approved: 'confirmed',
  executing: 'confirmed',
  amended: 'amended',
  declined: 'declined',
  cancelled: 'cancelled',
  failed: 'gave up',
  resolve: 'resolved',
  retry: 'retried',
};

function deedsOf(subject: string, { timeline = [] }: Named): string[] {
  const own = timeline.filter(({ by }) => by === subject);
  return [...new Set(own.flatMap(({ via = '', event }) => DEEDS[via] ?? DEEDS[event] ?? []))];
}

function KeptItem({ kept: { id, session_id }, subject }: { kept: Kept; subject?: string }) {
  const collection = COLLECTIONS[/^([a-z]+)_/.exec(id)?.[1] ?? ''];
  const { data = {} } = useQuery<Named>(
    async (signal) => (collection ? parley.request<Named>('GET', pathOf(collection, id), {}, { signal }) : {}),
    [id],
  );
  const name = data.prompt ?? data.questions?.[0]?.prompt ?? data.name ?? data.code ?? session_id ?? id;
  const href = session_id === undefined ? collection && pageOf({ collection, id }) : hrefOf('session', session_id);
  const deeds = subject === undefined ? [] : deedsOf(subject, data);
  return (
    <li>
      <div>
        <p>
          <a href={href} dir="auto">
            {name.slice(0, 200)}
          </a>
        </p>
        <p class="quiet">
          {collection ? NOUNS[collection] : session_id === undefined ? 'Workflow' : 'Chat'}
          {deeds.length > 0 && ` · This person ${listOf(deeds)} it`}
        </p>
      </div>
    </li>
  );
}

function KeptGroup({ reason, kept, subject }: { reason: string; kept: Kept[]; subject?: string }) {
  const [size, setSize] = useState(PAGE_SIZE);
  return (
    <Panel title={`${formatCount(kept.length)} kept`}>
      <p>{reason}.</p>
      <ul class="rows">
        {kept.slice(0, size).map((each) => (
          <KeptItem key={each.id} kept={each} subject={subject} />
        ))}
      </ul>
      {kept.length > size && <Button onClick={() => setSize(size + PAGE_SIZE)}>Show more</Button>}
    </Panel>
  );
}

async function untilDone(id: string, signal: AbortSignal): Promise<Erasure> {
  for (;;) {
    const erasure = await parley.erasures.get(id, { waitS: WAIT_S, signal });
    if (erasure.status === 'done') return erasure;
  }
}

function Verdict({ erased, kept }: Erasure) {
  if (erased + kept.length === 0)
    return <Note tone="warn">Nothing was found. Check the id, which must match exactly.</Note>;
  const items = (count: number): string =>
    count === 0 ? 'Nothing was' : count === 1 ? '1 item was' : `${formatCount(count)} items were`;
  return (
    <Note tone={kept.length > 0 ? 'warn' : 'good'}>
      The erasure is done. {items(erased)} erased{kept.length > 0 && `, and ${items(kept.length)} kept`}.
    </Note>
  );
}

/** What an erasure did, and what it had to leave. `subject` is absent for a session's. */
export function ErasureReport({ id, subject, onDone }: { id: string; subject?: string; onDone: () => void }) {
  const { data, problem } = useQuery((signal) => untilDone(id, signal), [id]);
  useEffect(() => void (data && onDone()), [data]);
  return (
    <>
      <div role="status">
        {data ? (
          <Verdict {...data} />
        ) : (
          <Note tone={problem ? 'bad' : 'busy'}>
            {problem ? inPlainWords(problem) : 'Erasing. It carries on if you close this page.'}
          </Note>
        )}
      </div>
      {Object.entries(REASONS).map(([key, reason]) => {
        const kept = data?.kept.filter((each) => each.reason === key) ?? [];
        return kept.length > 0 && <KeptGroup key={key} {...{ reason, kept, subject }} />;
      })}
    </>
  );
}
