import { useState } from 'preact/hooks';
import { useChanges, useSession } from '../../../src/sdk/react/live/context';
import { inPlainWords } from '../../../src/sdk/react/live/problems';
import { useStore } from '../../../src/sdk/react/live/store';
import { useQuery } from '../../../src/sdk/react/live/use-query';
import { Button, Note } from '../../../src/sdk/react/ui/controls';
import { journal } from '../api/client';
import { readRows, type Page as ListPage } from '../api/lists';
import type { Collection } from '../api/types';
import { ResourceTable } from '../history/table';
import { setParams, type Params } from '../shared/route';
import { Empty, Loading } from '../ui/screen';
import { EraseButton, type Erasable } from './erase';
import { ErasureReport } from './erasure-report';
import { Page } from './page';

const PAGE_SIZE = 50;

/** Everything of one session, or of one customer, newest first. */
export function OwnerPage({ kind, id, params }: { kind: Erasable; id: string; params: Params }) {
  const isOperator = useSession().role === 'service';
  const state = useStore(journal);
  const live = state === 'live';
  const [size, setSize] = useState(PAGE_SIZE);
  const [changes, setChanges] = useState(0);
  const reload = (): void => setChanges((count) => count + 1);

  async function read(signal: AbortSignal): Promise<ListPage[] | undefined> {
    if (state === 'unknown') return undefined;
    const collections: Collection[] = ['actions', 'clarifications'];
    if (isOperator) collections.push('subagents');
    if (isOperator && kind === 'session') collections.push('streams');
    const filters = kind === 'customer' ? { customer_id: id, expand: true } : { session_id: id, expand: live };
    return Promise.all(collections.map((collection) => readRows(collection, filters, size, signal)));
  }
  const { data, problem } = useQuery(read, [state, size, changes]);
  const all = data?.flatMap((page) => page.rows).sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));

  useChanges((change) => {
    if (change.kind !== 'event') return reload();
    const resource: { id: string; session_id?: string; customer?: { id: string } } = change.resource;
    const owner = kind === 'session' ? resource.session_id : resource.customer?.id;
    if (owner === id && !all?.some((row) => row.id === resource.id)) reload();
  });

  const erase = isOperator && live && (
    <EraseButton {...{ kind, id }} onStarted={(erasure) => setParams({ erasure: erasure.id })} />
  );
  return (
    <Page title={kind === 'session' ? 'Session' : 'Customer'} subtitle={id} tools={erase}>
      {params.erasure && (
        <ErasureReport
          key={params.erasure}
          id={params.erasure}
          subject={kind === 'customer' ? id : undefined}
          onDone={reload}
        />
      )}
      {problem ? (
        <Note tone="bad">{inPlainWords(problem)}</Note>
      ) : !all ? (
        <Loading />
      ) : all.length > 0 ? (
        <ResourceTable rows={all.slice(0, size)} />
      ) : !isOperator ? (
        <Empty title="Nothing to show">
          <p>It does not exist, or it is not yours to see.</p>
        </Empty>
      ) : (
        !params.erasure && (
          <Empty title={kind === 'session' ? 'Nothing is kept here' : 'No actions, questions or agent runs'}>
            <p>
              {kind === 'session'
                ? 'Parley has no record of this session.'
                : 'Their room messages, and their answers to others’ questions, are not listed here, and Erase covers those too.'}
            </p>
          </Empty>
        )
      )}
      {all && (all.length > size || data?.some((page) => page.nextCursor)) && (
        <Button onClick={() => setSize(size + PAGE_SIZE)}>Show more</Button>
      )}
      {isOperator && state === 'absent' && kind === 'session' && (
        <p class="quiet">With a database, a session outlives Temporal’s retention, and can be erased here.</p>
      )}
    </Page>
  );
}
