import { useEffect, useState } from 'preact/hooks';
import type { Action } from '../api/types';
import type { Progress } from '../api/use-command';
import { useDraft, useSession } from '../shared/session';
import { Button, DecidingButton, Form, CommandStatus } from '../ui/controls';
import { Dialog } from '../ui/dialog';
import { Field } from '../ui/fields';
import { Text } from '../ui/text';
import { AmendDialog } from './amend';
import { lengthFault } from './answers';
import { useOnBehalf } from './on-behalf';
import { mayRespond } from './permissions';

interface DeclineProps {
  action: Action;
  onDecline: (reason?: string) => void;
  onClose: () => void;
}

function DeclineDialog({ action, onDecline, onClose }: DeclineProps) {
  const [reason, setReason] = useDraft(`decline:${action.id}`, '');
  const fault = lengthFault(reason);
  return (
    <Dialog title="Decline this?" onClose={onClose}>
      <Text>{action.prompt ?? ''}</Text>
      <Form onSubmit={() => fault ?? onDecline(reason.trim() || undefined)}>
        <Field label="Reason (optional)" value={reason} fault={fault} onInput={(text) => setReason(() => text)} />
        <div class="buttons end">
          <Button onClick={onClose}>Back</Button>
          <DecidingButton primary>Yes, decline</DecidingButton>
        </div>
      </Form>
    </Dialog>
  );
}

/** The one person whom the open stage waits for, if it names one. */
function defaultResponder({ approval, customer }: Action): string | undefined {
  const stage = approval?.stages[approval.stage];
  if (!stage) return customer.id;
  const subjects = stage.by.map((name) => (name === 'customer' ? customer.id : /^user:(.*)/s.exec(name)?.[1]));
  return subjects.length === 1 ? subjects[0] : undefined;
}

interface ConfirmationProps {
  action: Action;
  busy: boolean;
  progress: Progress;
  send: (command: string, body: object) => void;
}

/** The buttons of an action that awaits confirmation. */
export function Confirmation({ action, busy, progress, send }: ConfirmationProps) {
  const session = useSession();
  const { approval } = action;
  const { sender, field } = useOnBehalf(defaultResponder(action), busy);
  const [dialog, setDialog] = useState<'decline' | 'amend'>();
  const revision = approval?.revision;
  // A new revision or stage is a new decision, so the buttons are remounted and ignore a click that was on its way.
  const decisionKey = `${revision}/${approval?.stage}`;
  useEffect(() => setDialog(undefined), [decisionKey]);
  const close = (): void => setDialog(undefined);
  function decline(reason?: string): void {
    close();
    send('decline', { ...sender, revision, reason });
  }

  if (!mayRespond(action, session)) {
    const voted = approval?.stages.some(({ votes }) => votes.some(({ by }) => by === session.subject));
    const waiting = approval ? 'This waits for somebody else.' : 'Only its customer can confirm this.';
    return (
      <p class="quiet" role="status">
        {voted ? 'You have confirmed. Nothing happens until the others have too.' : waiting}
      </p>
    );
  }
  return (
    <>
      <div class="buttons" key={decisionKey}>
        <DecidingButton primary busy={busy} onClick={() => send('confirm', { ...sender, revision })}>
          Confirm
        </DecidingButton>
        <DecidingButton busy={busy} onClick={() => setDialog('decline')}>
          Decline
        </DecidingButton>
        {approval?.amendable && (
          <Button busy={busy} onClick={() => setDialog('amend')}>
            Amend
          </Button>
        )}
        {field}
      </div>
      {dialog !== 'amend' && <CommandStatus progress={progress} />}
      {dialog === 'decline' && <DeclineDialog action={action} onDecline={decline} onClose={close} />}
      {dialog === 'amend' && (
        <AmendDialog
          {...{ action, busy, progress }}
          onAmend={(body) => send('amend', { ...body, ...sender, revision })}
          onClose={close}
        />
      )}
    </>
  );
}
