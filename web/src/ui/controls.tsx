import type { ComponentChildren } from 'preact';
import { useRef } from 'preact/hooks';
import { isUnsure, type Problem } from '../api/http';
import type { Progress } from '../api/use-command';
import { useClickGuard } from './steady';
import { Text } from './text';

export type Tone = 'plain' | 'good' | 'warn' | 'bad' | 'busy';

export function Pill({ tone = 'plain', children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`pill ${tone}`}>{children}</span>;
}

export function Note({ tone = 'plain', children }: { tone?: Tone; children: ComponentChildren }) {
  return (
    <div class={`note ${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
      {children}
    </div>
  );
}

interface ButtonProps {
  primary?: boolean;
  busy?: boolean;
  /** Without it, the button submits its form. */
  onClick?: () => void;
  children: ComponentChildren;
}

/** A busy button is not `disabled`, which would take the keyboard's focus from it. */
export function Button({ primary, busy, onClick, children }: ButtonProps) {
  return (
    <button
      type={onClick ? 'button' : 'submit'}
      class={primary ? 'button primary' : 'button'}
      aria-disabled={busy}
      data-busy={busy || undefined}
      onClick={(event) => (busy ? event.preventDefault() : onClick?.())}
    >
      {children}
    </button>
  );
}

/** A button that decides something. It ignores a click just after it has appeared or moved. */
export function DecidingButton({ primary, busy, onClick, children }: ButtonProps) {
  const element = useRef<HTMLButtonElement>(null);
  const guard = useClickGuard(element);
  return (
    <button
      ref={element}
      type={onClick ? 'button' : 'submit'}
      class={primary ? 'button primary' : 'button'}
      aria-disabled={busy || guard.settling}
      data-busy={busy || undefined}
      onClick={(event) => (busy || !guard.accepts(event) ? event.preventDefault() : onClick?.())}
    >
      {children}
    </button>
  );
}

export function Form(props: { class?: string; onSubmit: () => void; children: ComponentChildren }) {
  function submit(event: Event): void {
    event.preventDefault();
    props.onSubmit();
  }
  return (
    <form class={props.class ?? 'stack'} onSubmit={submit}>
      {props.children}
    </form>
  );
}

interface FieldProps {
  label: string;
  value: string;
  readOnly?: boolean;
  onInput: (value: string) => void;
}

export function Field({ label, value, readOnly, onInput }: FieldProps) {
  return (
    <label class="field">
      <span>{label}</span>
      <textarea
        dir="auto"
        rows={1}
        value={value}
        readOnly={readOnly}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
    </label>
  );
}

interface ChoiceProps {
  group: string;
  multiple?: boolean;
  label: string;
  description?: string | null;
  checked: boolean;
  disabled: boolean;
  onChange: () => void;
}

export function Choice({ group, multiple, label, description, ...input }: ChoiceProps) {
  return (
    <label class="choice" dir="auto">
      {multiple ? <input type="checkbox" name={group} {...input} /> : <input type="radio" name={group} {...input} />}
      <span>
        <span class="text">{label}</span>
        {description && <Text class="quiet">{description}</Text>}
      </span>
    </label>
  );
}

export function Failure({ problem }: { problem: Problem }) {
  const unsure = `${problem.detail} This may not have been sent. Nothing you typed is lost, and it is safe to try again.`;
  return (
    <Note tone="bad">
      <Text>{isUnsure(problem) ? unsure : problem.detail}</Text>
    </Note>
  );
}

export const SAVED = 'Saved, being processed.';

/** What is known of a command that has not been applied. */
export function Receipt({ progress }: { progress: Progress }) {
  return (
    <div role="status">
      {progress.is === 'saved' && <Note tone="busy">{SAVED} There is no need to send it again.</Note>}
      {progress.is === 'failed' && <Failure problem={progress.problem} />}
    </div>
  );
}
