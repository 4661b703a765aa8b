import { createContext } from 'preact';
import { useContext, useRef, useState } from 'preact/hooks';
import type { Me } from '../api/types';
import { load, save } from './storage';

export interface Session extends Me {
  /** A person's subject, or the name that an operator has typed. */
  name: string;
}

export const SessionContext = createContext<Session>({
  role: 'person',
  subject: null,
  room_ids: [],
  workflows_url: null,
  name: '',
});

export function useSession(): Session {
  return useContext(SessionContext);
}

/** The `by` of a command, and its `operator` when an operator acts for somebody else. */
export function senderOf({ name }: Session, onBehalfOf = name): { by: string; operator?: string } {
  return onBehalfOf === name ? { by: name } : { by: onBehalfOf, operator: name };
}

/** State that survives a reload and a new sign-in by the same person. `key` must not change between renders. */
export function useDraft<T>(key: string, blank: T): [T, (change: (draft: T) => T | undefined) => void] {
  const name = JSON.stringify([useSession().subject, key]);
  const [draft, setDraft] = useState(() => load<T>(name));
  const latest = useRef(draft);
  return [
    draft ?? blank,
    (change) => {
      latest.current = change(latest.current ?? blank);
      save(name, latest.current);
      setDraft(latest.current);
    },
  ];
}
