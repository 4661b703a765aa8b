import { useState } from 'preact/hooks';
import { credential, SIGN_IN_URL, signOut } from './api/client';
import type { Me } from './api/types';
import logo from './ui/logo.svg';

/** The name under which a service key acts until its user types one. */
export const DEFAULT_NAME = 'operator';

export interface Tab {
  label: string;
  /** Replaces `label` on a narrow screen. */
  shortLabel?: string;
  href: string;
  current: boolean;
  count?: string;
  urgent?: boolean;
}

interface TopBarProps {
  me: Me;
  tabs: Tab[];
  typedName: string;
  onRename: (name: string) => void;
}

export function TopBar({ me, tabs, typedName, onRename }: TopBarProps) {
  const [stuck, setStuck] = useState(false);
  return (
    <header class="bar">
      <span class="brand">
        <img src={logo} alt="" width={24} height={24} />
        Parley
      </span>
      <nav aria-label="Screens">
        {tabs.map(({ label, shortLabel, href, current, count, urgent }) => (
          <a key={label} href={href} aria-current={current ? 'page' : undefined}>
            <span class={shortLabel && 'on-wide'}>{label}</span>
            {shortLabel && <span class="on-narrow">{shortLabel}</span>}{' '}
            {count && <span class={urgent ? 'count urgent' : 'count'}>{count}</span>}
          </a>
        ))}
      </nav>
      <div class="account">
        {me.subject === null ? (
          <label class="inline-field">
            <span class="on-wide">Your name</span>
            <span class="on-narrow">Name</span>
            <input
              aria-label="Your name"
              dir="auto"
              maxLength={200}
              placeholder={DEFAULT_NAME}
              value={typedName}
              onInput={(event) => onRename(event.currentTarget.value)}
            />
          </label>
        ) : (
          <bdi class="quiet" title={me.subject}>
            {me.subject}
          </bdi>
        )}
        {(credential.value.secret ?? SIGN_IN_URL) && (
          <button
            type="button"
            class="link"
            aria-live="polite"
            onClick={() => void signOut().then((done) => setStuck(!done))}
          >
            {stuck ? 'Not signed out. Try again' : 'Sign out'}
          </button>
        )}
      </div>
    </header>
  );
}
