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

/** The text of a box that filters a list, which reaches `onPause` once typing has paused. */
export function useTypedFilter(value: string, onPause: (text: string) => void): [string, (text: string) => void] {
  const [typed, setTyped] = useState<string>();
  const latest = useRef(onPause);
  latest.current = onPause;
  useEffect(() => {
    if (typed === undefined) return undefined;
    const timer = setTimeout(() => {
      latest.current(typed);
      setTyped((now) => (now === typed ? undefined : now));
    }, TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return [typed ?? value, setTyped];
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
