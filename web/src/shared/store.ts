import { useLayoutEffect, useState } from 'preact/hooks';

/** A value that lives outside the components which show it. */
export class Store<T> {
  readonly listeners = new Set<(value: T) => void>();

  constructor(public value: T) {}

  set(value: T): void {
    if (value === this.value) return;
    this.value = value;
    for (const listener of this.listeners) listener(value);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [value, setValue] = useState(store.value);
  useLayoutEffect(() => {
    setValue(store.value);
    store.listeners.add(setValue);
    return () => void store.listeners.delete(setValue);
  }, [store]);
  return value;
}
