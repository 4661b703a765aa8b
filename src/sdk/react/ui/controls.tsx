import { useId, useLayoutEffect, useRef, type ReactNode } from 'react';
import type { StoredCommand } from '../../../domain/actions/resource';
import { useLabels, useSession } from '../live/context';
import { inPlainWords, mayHaveArrived, type Problem } from '../live/problems';
import { describe, type Tone } from '../live/statuses';
import type { Progress } from '../live/use-command';
import { reportUncovered, useClickGuard } from './steady';
import { isolated, Text, Time } from './text';

export function Pill({ tone = 'plain', children }: { tone?: Tone; children: ReactNode }) {
  return <span className={`parley-pill parley-${tone}`}>{children}</span>;
}

export function Note({ tone = 'plain', children }: { tone?: Tone; children: ReactNode }) {
  return (
    <div className={`parley-note parley-${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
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
  children: ReactNode;
}

const classOf = ({ primary, danger }: ButtonProps): string =>
  `parley-button${danger ? ' parley-danger' : primary ? ' parley-primary' : ''}`;

/** A busy button is not `disabled`, which would take the keyboard's focus from it. */
export function Button(props: Omit<ButtonProps, 'danger'>) {
  const { busy, onClick, children } = props;
  return (
    <button
      type={onClick ? 'button' : 'submit'}
      className={classOf(props)}
      aria-disabled={busy}
      data-busy={busy || undefined}
      onClick={(event) => (busy ? event.preventDefault() : onClick?.())}
    >
      {children}
    </button>
  );
}

/** A button that decides something. It ignores a click just after it has appeared or moved. */
export function DecidingButton(props: ButtonProps) {
  const { busy, onClick, children } = props;
  const element = useRef<HTMLButtonElement>(null);
  const guard = useClickGuard(element);
  return (
    <button
      ref={element}
      type={onClick ? 'button' : 'submit'}
      className={classOf(props)}
      aria-disabled={busy || guard.settling}
      data-busy={busy || undefined}
      onClick={(event) => (busy || !guard.accepts(event) ? event.preventDefault() : onClick?.())}
    >
      {children}
    </button>
  );
}

/** The browser's own checks are off, since each field says in its place what is wrong with it. */
export function Form(props: { className?: string; onSubmit: () => void; children: ReactNode }) {
  return (
    <form
      className={props.className ?? 'parley-stack'}
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        props.onSubmit();
      }}
    >
      {props.children}
    </form>
  );
}

/** A modal dialog, open for as long as it is rendered. Nothing behind it moves or can be pressed. */
export function Dialog({ title, onClose, children }: { title: string; onClose: () => void; children: ReactNode }) {
  const id = useId();
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => {
      // Closing it gives the focus back to the button that opened it.
      dialog?.close();
      reportUncovered();
    };
  }, []);
  // React's strict mode closes it and opens it again, and the event of that closing comes afterwards.
  const closed = (): void => void (element.current?.open === false && onClose());
  return (
    <dialog ref={element} className="parley-dialog" tabIndex={-1} aria-labelledby={id} onClose={closed}>
      <div className="parley-stack">
        <h2 id={id}>{title}</h2>
        {children}
      </div>
    </dialog>
  );
}

export function StatusPill({ status }: { status: string }) {
  const { label, tone } = describe(status, useLabels());
  return <Pill tone={tone}>{label}</Pill>;
}

/** Why a command failed. */
function CommandFailure({ problem }: { problem: Problem }) {
  const labels = useLabels();
  const actsForOthers = useSession().role === 'service';
  return (
    <Note tone="bad">
      <Text>{mayHaveArrived(problem) ? labels.maybeNotSent : inPlainWords(problem, labels)}</Text>
      {actsForOthers && problem.code === 'not_authorized' && <p>{labels.nameADecider}</p>}
    </Note>
  );
}

/** A card repeats its command until there is a verdict, and each repeat is stored. The person gave it once. */
function isFirstOfItsKind({ command, by }: StoredCommand, index: number, all: StoredCommand[]): boolean {
  return all.findIndex((each) => each.command === command && each.by === by) === index;
}

/** What is known of a command that has not been applied. */
export function CommandStatus({ progress }: { progress: Progress }) {
  const labels = useLabels();
  return (
    <div role="status">
      {progress.is === 'saved' && (
        <Note tone="busy">
          {labels.saved}
          {progress.stored?.filter(isFirstOfItsKind).map(({ command, by, at }, index) => (
            <p key={index} className="parley-decision">
              {labels.received(command, isolated(by ?? ''))} · <Time at={at} />
            </p>
          ))}
        </Note>
      )}
      {progress.is === 'failed' && <CommandFailure problem={progress.problem} />}
    </div>
  );
}
