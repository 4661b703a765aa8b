import { useState } from 'preact/hooks';
import { useCommand } from '../../../src/sdk/react/live/use-command';
import { Button, DecidingButton, Form, CommandStatus, Dialog } from '../../../src/sdk/react/ui/controls';
import { Field } from '../../../src/sdk/react/ui/fields';
import type { Erasure } from '../api/types';

export type Erasable = 'session' | 'customer';

const WARNINGS: Record<Erasable, string> = {
  session: 'This cancels what still waits in the session, and deletes everything in it, from Temporal too.',
  customer:
    'This cancels what still waits for this person, deletes their actions, questions and private chats, revokes their links, and blanks their room messages.',
};

interface EraseProps {
  kind: Erasable;
  id: string;
  onStarted: (erasure: Erasure) => void;
}

export function EraseButton({ kind, id, onStarted }: EraseProps) {
  const [typed, setTyped] = useState<string>();
  const [tried, setTried] = useState(false);
  function close(): void {
    setTyped(undefined);
    setTried(false);
  }
  const { progress, busy, send } = useCommand<Erasure>(`erase:${kind}:${id}`, (erasure, applied) => {
    if (!applied) return;
    close();
    onStarted(erasure);
  });
  const matches = typed?.trim() === id.trim();
  function submit(): void {
    setTried(true);
    if (matches) send('/v1/erasures', kind === 'session' ? { session_id: id } : { subject: id });
  }
  return (
    <>
      <Button onClick={() => setTyped('')}>Erase…</Button>
      {typed !== undefined && (
        <Dialog title={`Erase this ${kind}?`} onClose={close}>
          <p>{WARNINGS[kind]} It cannot be undone.</p>
          <p>
            <bdi class="mono">{id}</bdi>
          </p>
          <Form onSubmit={submit}>
            <Field
              label={`Type the ${kind}’s id`}
              type="text"
              value={typed}
              fault={tried && !matches ? 'That is not the id above.' : undefined}
              onInput={setTyped}
            />
            <CommandStatus progress={progress} />
            <div class="buttons end">
              <Button onClick={close}>Back</Button>
              <DecidingButton danger busy={busy}>
                Erase for good
              </DecidingButton>
            </div>
          </Form>
        </Dialog>
      )}
    </>
  );
}
