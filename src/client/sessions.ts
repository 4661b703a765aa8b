import type { ActionTypes } from '../domain/actions/state';
import { clarificationCommands, type CancelClarification } from '../domain/clarifications/bodies';
import type { ClarificationTypes } from '../domain/clarifications/state';
import { literal } from '../domain/shared/markdown';
import { identifier, object, parse } from '../domain/shared/shape';
import { replyInSession, type Repliable, type ReplyOutcome, type TypedReply } from './replies';
import { withStatus, type CallOptions } from './shared/call';
import type { Resources } from './shared/resources';
import { sweep } from './shared/sweep';

const sessionPath = object({ id: identifier });

/**
 * Acts on everything that waits in one conversation.
 *
 * @example
 * const { cancelled } = await parley.sessions.cancel('chat-7', { reason: 'The customer left' });
 */
export class Sessions {
  constructor(
    private readonly clarifications: Resources<ClarificationTypes>,
    private readonly actions: Resources<ActionTypes>,
    private readonly flows: Repliable,
  ) {}

  /** Gives a chat's message to the one question or confirmation of this session that waits for its sender. */
  reply(id: string, body: TypedReply, options?: CallOptions): Promise<ReplyOutcome> {
    return replyInSession(this.actions.context, this.flows, id, body, options);
  }

  /**
   * Cancels the session's pending clarifications and unconfirmed actions: all that were created before this call, or
   * before the first call with this `idempotencyKey`.
   */
  async cancel(
    id: string,
    body: CancelClarification = {},
    options: CallOptions = {},
  ): Promise<{ cancelled: string[] }> {
    const sessionId = parse(sessionPath, { id }).id;
    const reason = parse(clarificationCommands.cancel, body);
    // A worker of 0.1.0 refuses any field in an action's cancel, so only a cancel that names somebody has any.
    const namesSomebody = 'by' in reason || 'operator' in reason;
    const { ids, status } = await sweep(this.actions.context, {
      label: `Cancel session ${literal(sessionId, 140)}`,
      outcome: 'cancelled',
      sessionId,
      key: options.idempotencyKey,
      targets: [
        { resources: this.clarifications, statuses: ['pending'], signal: 'cancel', body: reason },
        {
          resources: this.actions,
          statuses: ['preparing', 'awaiting_confirmation'],
          signal: 'cancel_unconfirmed',
          body: namesSomebody ? reason : {},
        },
      ],
    });
    return withStatus(status, { cancelled: ids });
  }
}
