import { useEffect, useRef, useState } from 'preact/hooks';
import { credential, reachable, signOut } from './api/http';
import type { Me } from './api/types';
import type { Source } from './api/use-lists';
import { ATTENTION, Attention } from './attention/attention';
import { INBOX, Inbox } from './inbox/inbox';
import { Rooms } from './rooms/rooms';
import { route, type Route } from './shared/route';
import { SessionContext } from './shared/session';
import { load, save } from './shared/storage';
import { useStore } from './shared/store';
import { useFeed } from './shared/use-feed';
import { needsOperator } from './ui/action-status';
import logo from './ui/logo.svg';

const TITLES: Record<Route['screen'], string> = { inbox: 'Inbox', attention: 'Needs attention', rooms: 'Rooms' };
const NO_LISTS: Source[] = [];
/** Whom a service key speaks for until it names someone. */
const DEFAULT_NAME = 'operator';

export function Shell({ me }: { me: Me }) {
  const operates = me.role === 'service';
  const asked = useStore(route);
  const place: Route = asked.screen === 'attention' && !operates ? { screen: 'inbox' } : asked;
  const { screen } = place;
  const online = useStore(reachable);
  const [typedName, setTypedName] = useState(() => load<string>('name') ?? '');
  const name = me.subject ?? (typedName.trim() || DEFAULT_NAME);

  const inbox = useFeed(INBOX, screen === 'inbox');
  const attention = useFeed(operates ? ATTENTION : NO_LISTS, screen === 'attention');
  const counts = {
    inbox: inbox.waiting.length,
    attention: attention.waiting.filter(({ row }) => needsOperator(row)).length,
    rooms: 0,
  };
  const more = { inbox: inbox.listing?.cutShort, attention: attention.listing?.cutShort, rooms: false };
  const tabs = (['inbox', 'attention', 'rooms'] as const).filter(
    (tab) => operates || tab === 'inbox' || (tab === 'rooms' && me.room_ids?.length),
  );

  // A screen that has been opened stays, hidden, so that its cards go on following what was sent from them.
  const opened = useRef(new Set<string>()).current.add(screen);
  useEffect(() => {
    document.title = `${counts.inbox > 0 ? `(${counts.inbox}) ` : ''}${TITLES[screen]} · Parley`;
  }, [screen, counts.inbox]);

  function rename(typed: string): void {
    save('name', typed);
    setTypedName(typed);
  }

  return (
    <SessionContext.Provider value={{ ...me, name }}>
      <header class="bar">
        <span class="brand">
          <img src={logo} alt="" width={24} height={24} />
          Parley
        </span>
        <nav aria-label="Screens" hidden={tabs.length === 1 && screen === 'inbox'}>
          {tabs.map((tab) => (
            <a href={`#${tab}`} aria-current={tab === screen ? 'page' : undefined}>
              {TITLES[tab]} {counts[tab] > 0 && <span class="count">{`${counts[tab]}${more[tab] ? '+' : ''}`}</span>}
            </a>
          ))}
        </nav>
        <div class="account">
          {operates ? (
            <label class="inline-field">
              Name
              <input
                dir="auto"
                maxLength={200}
                placeholder={DEFAULT_NAME}
                value={typedName}
                onInput={(event) => rename(event.currentTarget.value)}
              />
            </label>
          ) : (
            <bdi class="quiet">{name}</bdi>
          )}
          {credential.value.secret && (
            <button type="button" class="link" onClick={signOut}>
              Sign out
            </button>
          )}
        </div>
      </header>
      <main>
        <div role="status">{!online && <p class="banner">Reconnecting… What you see may be out of date.</p>}</div>
        <div class="screen" hidden={screen !== 'inbox'}>
          {opened.has('inbox') && <Inbox feed={inbox} />}
        </div>
        <div class="screen" hidden={screen !== 'attention'}>
          {opened.has('attention') && <Attention feed={attention} />}
        </div>
        {place.screen === 'rooms' && (
          <div class="screen">
            <Rooms roomId={place.roomId} />
          </div>
        )}
      </main>
    </SessionContext.Provider>
  );
}
