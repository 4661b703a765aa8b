import type { ReactNode } from 'react';
import { SESSION_GRANT_S } from '../../../domain/actions/grants';
import type { Action } from '../../../domain/actions/resource';
import { useLabels, useSession } from '../live/context';
import { Button, DecidingButton } from '../ui/controls';
import { mayRespond } from './people';

export interface Commands {
  action: Action;
  busy: boolean;
  send: (command: string, body: object) => void;
}

/** A new revision or stage is a new decision. Buttons have this as their `key`, so they ignore a click that was on its way. */
export const decisionKeyOf = ({ approval }: Action): string => `${approval?.revision}/${approval?.stage}`;

interface ConfirmationProps extends Commands {
  /** Whom the buttons speak for. */
  by: string;
  onOpen: (dialog: 'decline' | 'amend') => void;
  /** Shown beside the buttons. */
  children: ReactNode;
}

/** The buttons of an action that awaits confirmation. */
export function Confirmation({ action, busy, send, by, onOpen, children }: ConfirmationProps) {
  const session = useSession();
  const labels = useLabels();
  const { approval } = action;
  if (!mayRespond(action, session)) {
    const voted = approval?.stages.some(({ votes }) => votes.some(({ by }) => by === session.subject));
    return (
      <p className="parley-quiet" role="status">
        {voted ? labels.youConfirmed : approval ? labels.waitsForOthers : labels.onlyCustomer}
      </p>
    );
  }
  // Whoever has signed in may give a grant only in their own name.
  const offersGrant = action.can_remember && (session.subject ?? by) === by;
  return (
    <>
      <div className="parley-buttons" key={decisionKeyOf(action)}>
        <DecidingButton primary busy={busy} onClick={() => send('confirm', {})}>
          {labels.confirm}
        </DecidingButton>
        <DecidingButton busy={busy} onClick={() => onOpen('decline')}>
          {labels.decline}
        </DecidingButton>
        {approval?.amendable && (
          <Button busy={busy} onClick={() => onOpen('amend')}>
            {labels.amend}
          </Button>
        )}
        {offersGrant && (
          <DecidingButton busy={busy} onClick={() => send('confirm', { remember_s: SESSION_GRANT_S })}>
            {labels.allowForSession}
          </DecidingButton>
        )}
        {children}
      </div>
      {offersGrant && <p className="parley-quiet parley-decision">{labels.allowMeans(SESSION_GRANT_S / 3600)}</p>}
    </>
  );
}
