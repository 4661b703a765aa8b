import { useEffect, useState } from 'preact/hooks';
import { ACTION_STATUSES } from '../../../src/domain/actions/resource';
import { CLARIFICATION_STATUSES } from '../../../src/domain/clarifications/resource';
import { SUBAGENT_STATUSES } from '../../../src/domain/subagents/resource';
import { useChanges, useSession } from '../../../src/sdk/react/live/context';
import { inPlainWords, type Problem } from '../../../src/sdk/react/live/problems';
import { describe } from '../../../src/sdk/react/live/statuses';
import { useStore } from '../../../src/sdk/react/live/store';
import { useQuery } from '../../../src/sdk/react/live/use-query';
import { Button, Note } from '../../../src/sdk/react/ui/controls';
import { Field, Select } from '../../../src/sdk/react/ui/fields';
import { formatCount } from '../../../src/sdk/react/ui/text';
import { connection, parley, journal } from '../api/client';
import { readRows, type Filters } from '../api/lists';
import { setParams, type Params } from '../shared/route';
import { SearchBox, useTypedFilter } from '../ui/fields';
import { Empty, Loading } from '../ui/screen';
import { Chart } from './chart';
import { ExportButton } from './export';
import { filtersOf } from './filters';
import { ResourceTable } from './table';

const PAGE_SIZE = 50;

const KINDS = {
  '': { label: 'Actions', collection: 'actions', statuses: ACTION_STATUSES },
  questions: { label: 'Questions', collection: 'clarifications', statuses: CLARIFICATION_STATUSES },
  runs: { label: 'Agent runs', collection: 'subagents', statuses: SUBAGENT_STATUSES },
} as const;

const kindOf = ({ kind }: Params) => KINDS[kind === 'questions' || kind === 'runs' ? kind : ''];

function ActionFilter({ code }: { code: string }) {
  const types = useQuery((signal) => parley.actions.types({}, { signal }), []);
  const codes = types.data?.items.map((type): [string, string] => [type.code, type.code]) ?? [];
  return (
    <Select
      label="Action"
      options={[['', 'Any'], ...codes]}
      value={code}
      onChange={(value) => setParams({ code: value })}
    />
  );
}

function FilterBar({ params, hasJournal }: { params: Params; hasJournal: boolean }) {
  const isOperator = useSession().role === 'service';
  const { q = '', kind = '', status = '', from = '', to = '', date = '', order = '' } = params;
  const [customer, setCustomer] = useTypedFilter(params.customer ?? '', (text) => setParams({ customer: text }));
  const [expanded, setExpanded] = useState(Boolean(params.code || params.customer || from || to || date || order));
  const kinds = Object.entries(KINDS).flatMap(([value, { label }]): [string, string][] =>
    isOperator || value !== 'runs' ? [[value, label]] : [],
  );
  const statuses = kindOf(params).statuses.map((each): [string, string] => [each, describe(each).label]);
  return (
    <div class="filters" role="search">
      {hasJournal && (
        <SearchBox label="Search words, people and ids" value={q} onSearch={(text) => setParams({ q: text })} />
      )}
      <Select label="Show" options={kinds} value={kind} onChange={(value) => setParams({ kind: value, status: '' })} />
      <Select
        label="Status"
        options={[['', 'Any'], ...statuses]}
        value={status}
        onChange={(value) => setParams({ status: value })}
      />
      {hasJournal && (
        <>
          {/* A phone starts with these folded away. */}
          <button type="button" class="link" aria-expanded={expanded} onClick={() => setExpanded(!expanded)}>
            {expanded ? 'Fewer filters' : 'More filters'}
          </button>
          {!kind && isOperator && <ActionFilter code={params.code ?? ''} />}
          {isOperator && <Field label="Customer" type="text" value={customer} onInput={setCustomer} />}
          <Select
            label="Dates go by"
            options={{ '': kind ? 'Start' : 'Proposal', ended: 'Ending' }}
            value={date}
            onChange={(value) => setParams({ date: value })}
          />
          <Field label="From" type="date" value={from} onInput={(value) => setParams({ from: value })} />
          <Field label="To" type="date" value={to} onInput={(value) => setParams({ to: value })} />
          <Select
            label="Order"
            options={{
              '': q ? 'Best match' : 'Newest',
              ...(q && { '-created': 'Newest' }),
              created: 'Oldest',
              '-ended': 'Last ended',
            }}
            value={order}
            onChange={(value) => setParams({ order: value })}
          />
        </>
      )}
    </div>
  );
}

export function History({ params, onScreen }: { params: Params; onScreen: boolean }) {
  const { role } = useSession();
  const state = useStore(journal);
  const hasJournal = state !== 'absent' && state !== 'away';
  const { collection } = kindOf(params);
  const filters = filtersOf(params);
  const query = hasJournal ? { ...filters, order: params.order, expand: true } : { status: params.status };
  const key = JSON.stringify([collection, query]);
  const [more, setMore] = useState({ key, size: PAGE_SIZE });
  const size = more.key === key ? more.size : PAGE_SIZE;
  const [refreshes, setRefreshes] = useState(0);
  // The list is read again on coming back, since the page that was open may have changed or erased something.
  useEffect(() => (onScreen ? undefined : () => setRefreshes((count) => count + 1)), [onScreen]);
  const [exported, setExported] = useState<{ filters: Filters; problem?: Problem }>();
  const exportProblem = JSON.stringify(exported?.filters) === JSON.stringify(filters) && exported?.problem;
  const { data, problem } = useQuery(
    async (signal) => (state === 'unknown' ? undefined : readRows(collection, query, size, signal)),
    [key, size, state, refreshes],
  );
  useChanges((change) => {
    if (change.kind === 'erased' && data?.rows.some(({ id }) => connection.isErased(id))) setRefreshes(refreshes + 1);
  });

  return (
    <div class="column wide">
      <header class="page-head">
        <div>
          <h1>History</h1>
          <p class="quiet" role="status">
            {data?.total === undefined || problem
              ? '\u00a0'
              : `${formatCount(data.total)}${data.uncounted ? '+' : ''} found`}
          </p>
        </div>
        <div class="buttons">
          <Button onClick={() => setRefreshes(refreshes + 1)}>Refresh</Button>
          {role === 'service' && hasJournal && collection === 'actions' && (
            <ExportButton onDone={(filters, problem) => setExported({ filters, problem })} />
          )}
        </div>
      </header>
      {state === 'absent' && (
        <Note tone="busy">
          Parley is running without a journal, so this is only what Temporal still keeps. A <code>database</code> would
          add search, filters by action, customer and date, CSV export, erasure and live updates.
        </Note>
      )}
      <FilterBar {...{ params, hasJournal }} />
      {exportProblem && <Note tone="bad">The export failed. {inPlainWords(exportProblem)}</Note>}
      {hasJournal && data && !problem && collection === 'actions' && <Chart {...{ filters, refreshes }} />}
      {problem ? (
        <Note tone="bad">{inPlainWords(problem)}</Note>
      ) : !data ? (
        <Loading />
      ) : data.rows.length > 0 ? (
        <ResourceTable rows={data.rows} />
      ) : (
        <Empty title="Nothing was found">
          <p>
            Try other words, or <a href="#history">clear the filters</a>.
          </p>
        </Empty>
      )}
      {!problem && data?.nextCursor && (
        <Button onClick={() => setMore({ key, size: size + PAGE_SIZE })}>Show more</Button>
      )}
    </div>
  );
}
