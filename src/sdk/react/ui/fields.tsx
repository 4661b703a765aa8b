import { useId } from 'react';
import { unmasked } from '../../../domain/actions/shown';
import { Text } from './text';

interface FieldProps {
  label: string;
  value: string;
  /** Without it, the box takes several lines. */
  type?: 'text' | 'date' | 'datetime-local' | 'email' | 'url';
  inputMode?: 'decimal' | 'numeric';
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
    onChange: ({ currentTarget }: { currentTarget: { value: string } }) => onInput(currentTarget.value),
  };
  return (
    <div className="parley-field">
      <label htmlFor={id}>{label}</label>
      {type ? (
        <input type={type as 'text'} autoComplete={type === 'email' ? 'email' : 'off'} {...box} />
      ) : (
        <textarea rows={1} {...box} />
      )}
      {(fault ?? hint) && (
        <p id={`${id}-note`} className={fault ? 'parley-fault' : 'parley-quiet'} role={fault ? 'alert' : undefined}>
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
    <div className="parley-field">
      <label htmlFor={id} className={hideLabel ? 'parley-unseen' : undefined}>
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
    onClick: (event: { preventDefault(): void }) => readOnly && event.preventDefault(),
    onChange: () => readOnly || onChange(),
  };
  return (
    <label className="parley-choice" dir="auto">
      {multiple ? <input type="checkbox" {...input} /> : <input type="radio" {...input} />}
      <span>
        <span className="parley-text">{unmasked(label)}</span>
        {description && <Text className="parley-quiet">{description}</Text>}
      </span>
    </label>
  );
}
