import { useState } from 'preact/hooks';
import type { Grant } from '../../../src/domain/actions/grants';
import type { LimitsQuery, LimitUsage } from '../../../src/domain/actions/limits';
import { TimeLeft } from '../../../src/sdk/react/cards/card';
import { pathOf } from '../../../src/sdk/react/live/connection';
import { useChanges, useSession } from '../../../src/sdk/react/live/context';
import { inPlainWords } from '../../../src/sdk/react/live/problems';
import { useCommand } from '../../../src/sdk/react/live/use-command';
import { useQuery } from '../../../src/sdk/react/live/use-query';
import { Button, CommandStatus, DecidingButton, Note, Pill } from '../../../src/sdk/react/ui/controls';
import { Field } from '../../../src/sdk/react/ui/fields';
import { useFocusKeeper } from '../../../src/sdk/react/ui/steady';
import { isolated } from '../../../src/sdk/react/ui/text';
import { parley } from '../api/client';
import { CustomerLink, SessionLink } from '../cards/waiting-card';
import { hrefOf, setParams, type Params } from '../shared/route';
import { useTypedFilter } from '../ui/fields';
import { Loading, Panel } from '../ui/screen';
import { CHECK_MS, Pauses, type LivePauses } from './pauses';

const PAGE_SIZE = 20;
/** From this share of a limit on, its bar warns. */
const NEARLY_FULL = 0.8;

const amount = (value: number): string => value.toLocaleString('en', { maximumFractionDigits: 8 });

function LimitBar({ name, max, used, whose }: LimitUsage & { whose: string }) {
  const share = used === 0 ? 0 : used / max;
  const figures = `${amount(used)} of ${amount(max)}`;
  return (
    <div class={`limit ${used > max ? 'bad' : share >= NEARLY_FULL ? 'warn' : ''}`}>
      <p>
        <span>
          <b dir="auto">{name}</b> <span class="quiet">{whose}</span>
        </span>
        <span>
          {used > max && <Pill tone="bad">Over by {amount(used - max)}</Pill>} {figures}
        </span>
      </p>
      <meter aria-label={`${name}, ${whose}`} aria-valuetext={figures} value={Math.min(share, 1)} />
    </div>
  );
}

/** The API does not say whose a budget is, so each is told by the least question that brings it. */
async function readLimits({ customer_id, session_id }: LimitsQuery, signal: AbortSignal) {
  const read = async (whose: string, query: LimitsQuery) =>
    (await parley.limits.list(query, { signal })).items.map((limit) => ({ ...limit, whose }));
  const lists = await Promise.all([
    read('shared by everybody', {}),
    customer_id ? read(`of the customer ${isolated(customer_id)}`, { customer_id }) : [],
    session_id ? read(`of the session ${isolated(session_id)}`, { session_id }) : [],
  ]);
  return lists.flat().filter((limit, index, all) => all.findIndex(({ name }) => name === limit.name) === index);
}

function Limits({ whose }: { whose: LimitsQuery }) {
  const { customer_id, session_id } = whose;
  const { data, problem } = useQuery((signal) => readLimits(whose, signal), [customer_id, session_id], CHECK_MS);
  return (
    <Panel title="Limits">
      {problem ? <Note tone="bad">{inPlainWords(problem)}</Note> : !data && <Loading />}
      {!problem && data?.map((limit) => <LimitBar key={limit.name} {...limit} />)}
      {data && (customer_id || session_id ? data.length === 0 : true) && (
        <p class="quiet">
          {customer_id || session_id
            ? 'No limit applies. An action’s limits are in its configuration.'
            : `${data.length === 0 ? 'No limit is shared by everybody. ' : ''}Name a customer or a session above to see their own.`}
        </p>
      )}
    </Panel>
  );
}

function GrantRow({ grant, onRevoked }: { grant: Grant; onRevoked: () => void }) {
  const { id, by, code, customer_id, session_id, action_id, expires_at } = grant;
  const isOperator = useSession().role === 'service';
  const { progress, busy, send } = useCommand(`revoke:${id}`, onRevoked);
  return (
    <li>
      <div>
        <p>
          {isOperator ? <bdi>{by}</bdi> : 'You'} allowed{' '}
          <a href={hrefOf('action', action_id)}>
            <bdi>{code}</bdi>
          </a>{' '}
          <TimeLeft until={expires_at} />
        </p>
        <p class="quiet">
          For {isOperator ? <CustomerLink id={customer_id} /> : <bdi>{customer_id}</bdi>}, in{' '}
          {isOperator ? <SessionLink id={session_id} /> : <bdi>{session_id}</bdi>}
        </p>
        <CommandStatus progress={progress} />
      </div>
      <DecidingButton
        busy={busy || progress.is === 'applied'}
        onClick={() => send(pathOf('grants', id), undefined, 'DELETE')}
      >
        Revoke
      </DecidingButton>
    </li>
  );
}

/** A page may be short and still have a next. */
async function readGrants(whose: LimitsQuery, size: number, signal: AbortSignal) {
  const items: Grant[] = [];
  let cursor: string | undefined;
  do {
    const page = await parley.grants.list({ ...whose, cursor, limit: Math.min(size - items.length, 200) }, { signal });
    items.push(...page.items);
    cursor = page.next_cursor ?? undefined;
  } while (cursor && items.length < size);
  return { items, hasMore: cursor !== undefined };
}

function Grants({ whose }: { whose: LimitsQuery }) {
  const element = useFocusKeeper<HTMLDivElement>();
  const [size, setSize] = useState(PAGE_SIZE);
  const [reloads, setReloads] = useState(0);
  const [revoked, setRevoked] = useState<Grant>();
  const reload = (): void => setReloads((count) => count + 1);
  useChanges(({ kind }) => kind === 'erased' && reload());
  const inputs = [whose.customer_id, whose.session_id, size, reloads];
  const { data, problem } = useQuery((signal) => readGrants(whose, size, signal), inputs, CHECK_MS);
  function onRevoked(grant: Grant): void {
    setRevoked(grant);
    reload();
  }
  return (
    <Panel title="Grants">
      <div class="stack" tabIndex={-1} ref={element}>
        {problem ? <Note tone="bad">{inPlainWords(problem)}</Note> : !data && <Loading />}
        <p class="quiet">
          {data?.items.length === 0 && 'None is in force. '}“Allow for this session” confirms later requests of the same
          kind without asking.
        </p>
        <p class="unseen" role="status">
          {revoked && `Revoked: ${revoked.code} in ${revoked.session_id}.`}
        </p>
        {!!data?.items.length && (
          <ul class="rows">
            {data.items.map((grant) => (
              <GrantRow key={grant.id} grant={grant} onRevoked={() => onRevoked(grant)} />
            ))}
          </ul>
        )}
        {data?.hasMore && <Button onClick={() => setSize(size + PAGE_SIZE)}>Show more</Button>}
      </div>
    </Panel>
  );
}

function Filter({ label, name, params }: { label: string; name: string; params: Params }) {
  const [text, setText] = useTypedFilter(params[name] ?? '', (typed) => setParams({ [name]: typed }));
  return <Field label={label} type="text" value={text} onInput={setText} />;
}

/** What holds for many actions at once. A person has only their own grants. */
export function Controls({ params, pauses }: { params: Params; pauses: LivePauses }) {
  const isOperator = useSession().role === 'service';
  const whose = { customer_id: params.customer?.trim() || undefined, session_id: params.session?.trim() || undefined };
  return (
    <div class="column">
      <header class="page-head">
        <h1>Controls</h1>
      </header>
      {isOperator && (
        <>
          <Pauses {...pauses} />
          <div class="filters" role="search" aria-label="Whose limits and grants">
            <Filter label="For a customer" name="customer" params={params} />
            <Filter label="For a session" name="session" params={params} />
          </div>
          <Limits whose={whose} />
        </>
      )}
      <Grants whose={isOperator ? whose : {}} />
    </div>
  );
}
