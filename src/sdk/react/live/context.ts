import { createContext, useContext, useEffect, useLayoutEffect, useRef, useState } from 'react';
import type { Me } from '../../../domain/calls/results';
import { LABELS, type AllLabels } from '../labels';
import type { Change, Connection } from './connection';
import { useStore } from './store';

export interface Session extends Me {
  /** A person's subject, or the name that an operator has typed. Empty until the API has said who the caller is. */
  name: string;
}

export const NOBODY: Session = {
  role: 'person',
  subject: null,
  names: [],
  session_ids: [],
  room_ids: [],
  workflows_url: null,
  name: '',
};

/** Changes when what one token showed must not stay for the next, which may see less. */
export const readerOf = ({ name, session_ids }: Session): string => JSON.stringify([name, session_ids]);

export const SessionContext = createContext(NOBODY);
export const LabelsContext = createContext(LABELS);
export const ConnectionContext = createContext<Connection | undefined>(undefined);

export const useSession = (): Session => useContext(SessionContext);
export const useLabels = (): AllLabels => useContext(LabelsContext);

export function useConnection(): Connection {
  const connection = useContext(ConnectionContext);
  if (!connection) throw new Error('Parley’s cards and hooks need a <ParleyProvider> above them.');
  return connection;
}

/** The `by` of a command, and its `operator` when an operator acts for somebody else. */
export function senderOf({ name }: Session, onBehalfOf = name): { by: string; operator?: string } {
  return onBehalfOf === name ? { by: name } : { by: onBehalfOf, operator: name };
}

/** State that survives a reload and a new sign-in by the same person. All who give the same `key` share it. */
export function useDraft<T>(key: string, blank: T): [T, (change: (draft: T) => T | undefined) => void] {
  const { storage } = useConnection();
  const name = JSON.stringify([useSession().subject, key]);
  const store = storage.watch<T>(name);
  return [useStore(store) ?? blank, (change) => storage.save(name, change(store.value ?? blank))];
}

/** React 18 warns of a layout effect on a server, where no effect runs. */
const useEarlyEffect = typeof document === 'undefined' ? useEffect : useLayoutEffect;

export function useChanges(listener: (change: Change) => void): void {
  const { listeners } = useConnection();
  const latest = useRef(listener);
  latest.current = listener;
  useEarlyEffect(() => {
    const forward = (change: Change): void => latest.current(change);
    listeners.add(forward);
    return () => void listeners.delete(forward);
  }, [listeners]);
}

/** The time left in words, kept current. Undefined with no deadline, and null once the deadline has passed. */
export function useTimeLeft(deadline: string | null | undefined): string | null | undefined {
  const connection = useConnection();
  const labels = useLabels();
  const [, setShown] = useState<string | null>();
  function timeLeft(until: string): string | null {
    const seconds = Math.ceil(connection.msUntil(until) / 1000);
    return seconds > 0 ? labels.timeLeft(seconds) : null;
  }
  useEffect(() => {
    if (!deadline) return undefined;
    const timer = setInterval(() => setShown(timeLeft(deadline)), 1000);
    return () => clearInterval(timer);
  }, [deadline]);
  return deadline ? timeLeft(deadline) : undefined;
}
