import { useEffect, useId, useRef, useState } from 'preact/hooks';
import { Text } from './text';

interface FieldProps {
  label: string;
  value: string;
  /** Without it, the box takes several lines. */
  type?: 'text' | 'date';
  inputMode?: 'decimal';
  hint?: string;
  /** What is wrong with the value. */
  fault?: string;
  readOnly?: boolean;
  onInput: (value: string) => void;
}

export function Field({ label, type, hint, fault, onInput, ...rest }: FieldProps) {
  const id = useId();
  const box = {
    ...rest,
    id,
    dir: 'auto' as const,
    'aria-invalid': fault ? true : undefined,
    'aria-describedby': (fault ?? hint) ? `${id}-note` : undefined,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onInput(currentTarget.value),
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {type === 'date' ? (
        <input type="date" {...box} />
      ) : type ? (
        <input type="text" autocomplete="off" {...box} />
      ) : (
        <textarea rows={1} {...box} />
      )}
      {(fault ?? hint) && (
        <p id={`${id}-note`} class={fault ? 'fault' : 'quiet'} role={fault ? 'alert' : undefined}>
          {fault ?? hint}
        </p>
      )}
    </div>
  );
}

interface SelectProps {
  label: string;
  hideLabel?: boolean;
  /** Each value's label, in order. */
  options: Record<string, string> | [string, string][];
  value: string;
  onChange: (value: string) => void;
}

export function Select({ label, hideLabel, options, value, onChange }: SelectProps) {
  const id = useId();
  const known = Array.isArray(options) ? options : Object.entries(options);
  // A shared address may hold a value that is not on offer. It still applies, so it must show.
  const all = known.some(([each]) => each === value) ? known : [...known, [value, value]];
  return (
    <div class="field">
      <label for={id} class={hideLabel ? 'unseen' : undefined}>
        {label}
      </label>
      <select id={id} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {all.map(([each, text]) => (
          <option key={each} value={each}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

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

interface ChoiceProps {
  group: string;
  multiple?: boolean;
  label: string;
  description?: string | null;
  checked: boolean;
  readOnly: boolean;
  onChange: () => void;
}

/** A read-only choice is not `disabled`, which would take the keyboard's focus from it. */
export function Choice({ group, multiple, label, description, checked, readOnly, onChange }: ChoiceProps) {
  const input = {
    name: group,
    checked,
    'aria-disabled': readOnly,
    onClick: (event: Event) => readOnly && event.preventDefault(),
    onChange: () => readOnly || onChange(),
  };
  return (
    <label class="choice" dir="auto">
      {multiple ? <input type="checkbox" {...input} /> : <input type="radio" {...input} />}
      <span>
        <span class="text">{label}</span>
        {description && <Text class="quiet">{description}</Text>}
      </span>
    </label>
  );
}
