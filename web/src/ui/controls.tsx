import type { ComponentChildren } from 'preact';
import { useRef } from 'preact/hooks';
import { inPlainWords, mayHaveArrived, type Problem } from '../api/problems';
import type { Progress } from '../api/use-command';
import { useSession } from '../shared/session';
import { describe, type Tone } from '../shared/statuses';
import { useClickGuard } from './steady';
import { listOf, Text, Time } from './text';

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
  /** It destroys something. */
  danger?: boolean;
  busy?: boolean;
  /** Without it, the button submits its form. */
  onClick?: () => void;
  children: ComponentChildren;
}

/** A busy button is not `disabled`, which would take the keyboard's focus from it. */
export function Button({ primary, busy, onClick, children }: Omit<ButtonProps, 'danger'>) {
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
export function DecidingButton({ primary, danger, busy, onClick, children }: ButtonProps) {
  const element = useRef<HTMLButtonElement>(null);
  const guard = useClickGuard(element);
  return (
    <button
      ref={element}
      type={onClick ? 'button' : 'submit'}
      class={danger ? 'button danger' : primary ? 'button primary' : 'button'}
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
    event.stopPropagation();
    props.onSubmit();
  }
  return (
    <form class={props.class ?? 'stack'} onSubmit={submit}>
      {props.children}
    </form>
  );
}

export function StatusPill({ status }: { status: string }) {
  const { label, tone } = describe(status);
  return <Pill tone={tone}>{label}</Pill>;
}

/** Why a command failed. */
export function CommandFailure({ problem }: { problem: Problem }) {
  const unsure = 'This may not have been sent. Nothing you typed is lost, and it is safe to try again.';
  const actsForOthers = useSession().role === 'service';
  return (
    <Note tone="bad">
      <Text>{mayHaveArrived(problem) ? unsure : inPlainWords(problem)}</Text>
      {actsForOthers && problem.code === 'not_authorized' && <p>Under “On behalf of”, name somebody who may decide.</p>}
    </Note>
  );
}

export const SAVED = 'Saved, being processed.';

/** What is known of a command that has not been applied. */
export function CommandStatus({ progress }: { progress: Progress }) {
  return (
    <div role="status">
      {progress.is === 'saved' && (
        <Note tone="busy">
          {SAVED} There is no need to send it again.
          {progress.stored?.map(({ command, by, at }) => (
            <p class="decision">
              Received “{command}”{by && ` from ${listOf([by])}`} · <Time at={at} />
            </p>
          ))}
        </Note>
      )}
      {progress.is === 'failed' && <CommandFailure problem={progress.problem} />}
    </div>
  );
}
