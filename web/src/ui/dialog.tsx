import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button, DecidingButton } from './controls';
import { reportUncovered } from './steady';

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}

/** A modal dialog, open for as long as it is rendered. Nothing behind it moves or can be pressed. */
export function Dialog({ title, onClose, children }: DialogProps) {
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
  return (
    <dialog ref={element} aria-labelledby={id} onClose={onClose}>
      <div class="stack">
        <h2 id={id}>{title}</h2>
        {children}
      </div>
    </dialog>
  );
}

interface AskFirstProps {
  label: string;
  primary?: boolean;
  busy?: boolean;
  question: string;
  /** The label of the button that goes ahead. */
  yes: string;
  onYes: () => void;
  /** What will happen. */
  children: ComponentChildren;
}

/** A button that asks before it acts. The focus starts on Back, so pressing Enter twice does nothing. */
export function AskFirst({ label, primary, busy, question, yes, onYes, children }: AskFirstProps) {
  const [asking, setAsking] = useState(false);
  function goAhead(): void {
    setAsking(false);
    onYes();
  }
  return (
    <>
      <DecidingButton {...{ primary, busy }} onClick={() => setAsking(true)}>
        {label}
      </DecidingButton>
      {asking && (
        <Dialog title={question} onClose={() => setAsking(false)}>
          {children}
          <div class="buttons end">
            <Button onClick={() => setAsking(false)}>Back</Button>
            <DecidingButton primary onClick={goAhead}>
              {yes}
            </DecidingButton>
          </div>
        </Dialog>
      )}
    </>
  );
}
