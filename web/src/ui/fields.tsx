import { useEffect, useRef, useState } from 'preact/hooks';

export function Toggle({
  label,
  checked,
  onChange,
}: {
  label: string;
  checked: boolean;
  onChange: (on: boolean) => void;
}) {
  return (
    <label class="toggle">
      <input type="checkbox" checked={checked} onChange={(event) => onChange(event.currentTarget.checked)} />
      {label}
    </label>
  );
}

/** How long after the last key a search begins. */
const TYPING_MS = 250;

/** Passes on what has been typed into a filter, for each box that has not yet. */
const waiting = new Set<() => void>();

/** For whatever must go by the filters as they show, and cannot wait for typing to pause. */
export function applyTypedFilters(): void {
  for (const apply of waiting) apply();
}

/** The text of a box that filters a list, which reaches `onPause` once typing has paused. */
export function useTypedFilter(value: string, onPause: (text: string) => void): [string, (text: string) => void] {
  const [typed, setTyped] = useState<string>();
  const latest = useRef(onPause);
  latest.current = onPause;
  const cancel = useRef<() => void>(undefined);
  useEffect(() => () => cancel.current?.(), []);
  function type(text: string): void {
    const apply = (): void => {
      cancel.current?.();
      latest.current(text);
      setTyped(undefined);
    };
    cancel.current?.();
    const timer = setTimeout(apply, TYPING_MS);
    waiting.add(apply);
    cancel.current = () => {
      clearTimeout(timer);
      waiting.delete(apply);
    };
    setTyped(text);
  }
  return [typed ?? value, type];
}

export function SearchBox({
  label,
  value,
  onSearch,
}: {
  label: string;
  value: string;
  onSearch: (text: string) => void;
}) {
  const [text, setText] = useTypedFilter(value, onSearch);
  return (
    <input
      class="search"
      type="search"
      dir="auto"
      maxLength={200}
      aria-label={label}
      placeholder={label}
      value={text}
      onInput={(event) => setText(event.currentTarget.value)}
    />
  );
}
