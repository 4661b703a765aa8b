import { useSyncExternalStore } from 'react';

/** A value that lives outside the components which show it. */
export class Store<T> {
  private readonly listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T): void {
    if (value === this.value) return;
    this.value = value;
    for (const listener of this.listeners) listener();
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };
}

export function useStore<T>(store: Store<T>): T {
  const read = (): T => store.value;
  return useSyncExternalStore(store.subscribe, read, read);
}

/** What a tab keeps across a reload. A browser may refuse storage, and the page then works without it. */
export class TabStorage {
  private readonly drafts = new Map<string, Store<unknown>>();

  constructor(private readonly prefix: string) {}

  load<T>(key: string): T | undefined {
    try {
      return (JSON.parse(sessionStorage.getItem(this.prefix + key) ?? 'null') as T | null) ?? undefined;
    } catch {
      return undefined;
    }
  }

  save(key: string, value: unknown): void {
    this.drafts.get(key)?.set(value);
    try {
      if (value === undefined) sessionStorage.removeItem(this.prefix + key);
      else sessionStorage.setItem(this.prefix + key, JSON.stringify(value));
    } catch {
      // It is still held in memory.
    }
  }

  /** One store for a key, so that every card of a question shows the same draft. */
  watch<T>(key: string): Store<T | undefined> {
    if (!this.drafts.has(key)) this.drafts.set(key, new Store(this.load(key)));
    return this.drafts.get(key) as Store<T | undefined>;
  }

  forget(isMeant: (key: string) => boolean = () => true): void {
    const keys = [...this.drafts.keys()];
    try {
      for (const key of Object.keys(sessionStorage))
        if (key.startsWith(this.prefix)) keys.push(key.slice(this.prefix.length));
    } catch {
      // Nothing was stored.
    }
    for (const key of keys) if (isMeant(key)) this.save(key, undefined);
  }
}
