import { useMemo, useRef, useState, type ReactElement, type ReactNode } from 'react';
import type { Me } from '../../domain/calls/results';
import { ActionCard } from './cards/action-card';
import { QuestionCard } from './cards/question-card';
import { LABELS, withDefaults, type Labels } from './labels';
import { Connection, type Fetch } from './live/connection';
import {
  ConnectionContext,
  LabelsContext,
  NOBODY,
  readerOf,
  SessionContext,
  useConnection,
  useLabels,
  useSession,
} from './live/context';
import { isTemporary } from './live/problems';
import { collectionOf, type ParleyRequest, type Row } from './live/statuses';
import { TabStorage, useStore } from './live/store';
import { pause, RETRY_MS, useTask } from './live/tasks';

export interface ParleyProviderProps {
  /** Where the API is served, with any prefix. It may be relative to the page. */
  url: string;
  /**
   * A person's token, or a function that is called for one at the start and whenever the API refuses the last. `null`
   * waits for one. Leave it out only where the API has no `auth`.
   */
  token?: string | null | (() => string | Promise<string>);
  labels?: Labels;
  children?: ReactNode;
}

/** A `fetch` that adds the token. With a function for it, a refused request is sent once more, with a new one. */
function signedFetch(given: { current: ParleyProviderProps['token'] }): Fetch {
  let minted: Promise<string> | undefined;
  let mintedAt = -Infinity;
  function mint(make: () => string | Promise<string>): Promise<string> {
    mintedAt = Date.now();
    minted = Promise.resolve().then(make);
    minted.catch(() => (minted = undefined));
    return minted;
  }
  return async (url, init) => {
    function send(token?: string | null): Promise<Response> {
      const headers = new Headers(init.headers);
      if (token) headers.set('authorization', `Bearer ${token}`);
      return fetch(url, { ...init, headers });
    }
    const token = given.current;
    if (typeof token !== 'function') return send(token);
    const used = minted ?? mint(token);
    const response = await send(await used);
    if (response.status !== 401) return response;
    // Requests that are refused together share one new token, and a source of bad ones is not asked in a tight loop.
    if (minted && minted !== used) return send(await minted);
    return Date.now() - mintedAt < RETRY_MS / 2 ? response : send(await mint(token));
  };
}

/** Connects the cards and hooks below it to Parley, over one stream. It makes no request while a server renders it. */
export function ParleyProvider({ url, token, labels, children }: ParleyProviderProps): ReactElement {
  if (!url) throw new TypeError('<ParleyProvider> needs a `url`, such as http://localhost:7470.');
  const latestToken = useRef(token);
  latestToken.current = token;
  // Whoever comes after a `null` may be somebody else, and must get neither the last token nor what it has read.
  const connection = useMemo(
    () => new Connection(url, signedFetch(latestToken), new TabStorage(`parley:${url}:`)),
    [url, token === null],
  );
  const [known, setKnown] = useState({ connection, session: NOBODY });
  const credential = typeof token === 'function' ? 'minted' : token;

  useTask(
    async (signal) => {
      if (token === null) return setKnown({ connection, session: NOBODY });
      let told;
      while (!signal.aborted) {
        const me = await connection.call<Me>({ method: 'GET', path: '/v1/me' }, { signal });
        if (signal.aborted) return;
        if (me.ok) {
          const following = connection.followFeed(signal);
          setKnown({ connection, session: { ...me.body, name: me.body.subject ?? 'operator' } });
          return following;
        }
        connection.reachable.set(false);
        const { status, detail } = me.problem;
        if (status < 500 && detail !== told) console.error(`Parley at ${url} refused the page: ${detail}`);
        told = detail;
        await pause(isTemporary(me.problem) ? RETRY_MS : 10 * RETRY_MS, signal);
      }
    },
    [connection, credential],
  );
  const session = known.connection === connection && token !== null ? known.session : NOBODY;
  const reachable = useStore(connection.reachable);
  useTask(
    async (signal) => (session === NOBODY ? undefined : connection.waitUntilReachable(signal)),
    [session, reachable],
  );

  const words = useMemo(() => withDefaults(LABELS, labels), [labels]);
  return (
    <ConnectionContext.Provider value={connection}>
      <SessionContext.Provider value={session}>
        <LabelsContext.Provider value={words}>{children}</LabelsContext.Provider>
      </SessionContext.Provider>
    </ConnectionContext.Provider>
  );
}

/** The card of a question or an action. It keeps itself current, and stays to show how the request ended. */
export function ParleyCard({ id }: { id: string }): ReactElement {
  const connection = useConnection();
  const labels = useLabels();
  const session = useSession();
  const reachable = useStore(connection.reachable);
  const refused = useStore(connection.refused);
  // A page whose token has ended hears nothing more, not even that the request was decided or erased.
  if (refused || session === NOBODY) {
    return (
      <div className="parley-card parley-quiet" role="status">
        {refused ? labels.errors.unauthenticated : reachable ? labels.loading : labels.notAnswering}
      </div>
    );
  }
  const collection = collectionOf(id);
  // A copy that `useRequests` has read spares the card a request of its own.
  const resource = connection.latest(id) as ParleyRequest | undefined;
  const row = resource && ({ ...resource, text: '', collection, resource } satisfies Row);
  const Shown = collection === 'actions' ? ActionCard : QuestionCard;
  return <Shown key={id + readerOf(session)} {...{ id, row }} />;
}
