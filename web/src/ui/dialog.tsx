import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { Button, DecidingButton, Dialog } from '../../../src/sdk/react/ui/controls';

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
