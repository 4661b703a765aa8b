import type { ComponentChildren } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { SessionContext } from '../../src/sdk/react/live/context';
import { useStore } from '../../src/sdk/react/live/store';
import { useTask } from '../../src/sdk/react/live/tasks';
import { formatCount } from '../../src/sdk/react/ui/text';
import { reachable, connection, journal, storage } from './api/client';
import type { Me } from './api/types';
import { ATTENTION, Attention } from './attention/attention';
import { useChannelsDown } from './attention/use-channels';
import { Controls } from './controls/controls';
import { PauseBanner, usePauses, type LivePauses } from './controls/pauses';
import { History } from './history/history';
import { awaitedBy, INBOX, Inbox } from './inbox/inbox';
import { OwnerPage } from './pages/owner-page';
import { ActionPage, QuestionPage, RunPage, StreamPage } from './pages/resource-pages';
import type { Listing } from './queue/read';
import { useListing } from './queue/use-listing';
import { Sending } from './rooms/outgoing-message';
import { Rooms } from './rooms/rooms';
import { hrefOf, route, type Params, type Route, type ScreenName } from './shared/route';
import { DEFAULT_NAME, TopBar, type Tab } from './top-bar';

const TITLES: Record<ScreenName, string> = {
  inbox: 'Inbox',
  attention: 'Needs attention',
  history: 'History',
  controls: 'Controls',
  rooms: 'Rooms',
  room: 'Rooms',
  action: 'Action',
  question: 'Question',
  run: 'Agent run',
  stream: 'Reply stream',
  session: 'Session',
  customer: 'Customer',
};

/** The screens that are unmounted when left, and so start afresh each time they are opened. */
function transientScreen({ screen, id, params }: Route, pauses: LivePauses): ComponentChildren {
  switch (screen) {
    case 'controls':
      return <Controls {...{ params, pauses }} />;
    case 'rooms':
    case 'room':
      return <Rooms roomId={id || undefined} />;
    case 'action':
      return <ActionPage id={id} />;
    case 'question':
      return <QuestionPage id={id} />;
    case 'run':
      return <RunPage id={id} />;
    case 'stream':
      return <StreamPage id={id} />;
    case 'session':
    case 'customer':
      return <OwnerPage kind={screen} {...{ id, params }} />;
    default:
      return null;
  }
}

function countOf(listing: Listing | undefined, more = 0): string | undefined {
  const total = (listing?.total ?? 0) + more;
  return total > 0 ? `${formatCount(total)}${listing?.uncounted ? '+' : ''}` : undefined;
}

export function Shell({ me }: { me: Me }) {
  const isOperator = me.role === 'service';
  const requested = useStore(route);
  const place: Route = requested.screen === 'attention' && !isOperator ? { ...requested, screen: 'inbox' } : requested;
  const { screen } = place;
  const apiAnswers = useStore(reachable);
  const journalState = useStore(journal);
  const [typedName, setTypedName] = useState(() => storage.load<string>('name') ?? '');
  const name = me.subject ?? (typedName.trim() || DEFAULT_NAME);
  const session = useMemo(() => ({ ...me, name }), [me, name]);

  useTask((signal) => connection.followFeed(signal), []);
  useTask((signal) => connection.waitUntilReachable(signal), [apiAnswers]);
  // Each screen remembers its filters. The three lists also stay mounted, so a reader comes back to the same place.
  const opened = useRef(new Map<ScreenName, Params>()).current.set(screen, place.params);
  const inbox = useListing(INBOX, screen === 'inbox');
  // An operator may decide for anybody, so all of it waits for them until they say otherwise.
  const countsOwn = journalState === 'live' && (!isOperator || !!opened.get('inbox')?.mine);
  const own = useListing(countsOwn ? { ...INBOX, awaiting: awaitedBy(session) } : undefined, false);
  const pauses = usePauses(isOperator, screen === 'controls');
  const attention = useListing(isOperator ? ATTENTION : undefined, screen === 'attention');
  const channelsDown = useChannelsDown(isOperator, screen === 'attention');
  const online = apiAnswers && !inbox.retrying && !attention.retrying;
  const waiting = countOf((countsOwn ? own : inbox).listing);
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ''}${TITLES[screen]} · Parley`;
    return () => void (document.title = 'Parley');
  }, [screen, waiting]);

  const tab = (target: ScreenName, more?: Partial<Tab>): Tab => ({
    label: TITLES[target],
    href: hrefOf(target, '', opened.get(target)),
    current: TITLES[target] === TITLES[screen],
    ...more,
  });
  const attentionCount = countOf(attention.listing, channelsDown.length);
  const tabs = [
    tab('inbox', { count: waiting }),
    ...(isOperator ? [tab('attention', { shortLabel: 'Attention', count: attentionCount, urgent: true })] : []),
    tab('history'),
    ...(isOperator || me.room_ids?.length ? [tab('rooms')] : []),
    tab('controls'),
  ];
  const transient = transientScreen(place, pauses);

  function rename(typed: string): void {
    storage.save('name', typed);
    setTypedName(typed);
  }

  return (
    <SessionContext.Provider value={session}>
      <TopBar {...{ me, tabs, typedName }} onRename={rename} />
      <aside aria-label="Pauses in force" aria-live="polite">
        <PauseBanner pauses={pauses.data ?? []} />
      </aside>
      <main>
        <div role="status">
          {!online && <p class="banner">Reconnecting… What you see may be out of date.</p>}
          {online && journalState === 'away' && isOperator && (
            <p class="banner">The database is not answering. Deciding still works.</p>
          )}
          <Sending openRoomId={screen === 'room' ? place.id : undefined} />
        </div>
        <div class="screen" hidden={screen !== 'inbox'}>
          {opened.has('inbox') && (
            <Inbox everything={inbox} params={opened.get('inbox') ?? {}} onScreen={screen === 'inbox'} />
          )}
        </div>
        <div class="screen" hidden={screen !== 'attention'}>
          {opened.has('attention') && <Attention list={attention} channelsDown={channelsDown} />}
        </div>
        <div class="screen" hidden={screen !== 'history'}>
          {opened.has('history') && <History params={opened.get('history') ?? {}} onScreen={screen === 'history'} />}
        </div>
        {transient && (
          <div class="screen" key={TITLES[screen] === 'Rooms' ? 'rooms' : `${screen}/${place.id}`}>
            {transient}
          </div>
        )}
      </main>
    </SessionContext.Provider>
  );
}
