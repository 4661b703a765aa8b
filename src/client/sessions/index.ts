import { clarificationCommands, type CancelClarification } from '../../domain/clarifications/bodies';
import { literal } from '../../domain/shared/markdown';
import { identifier, object, parse } from '../../domain/shared/shape';
import { replyInSession, type Repliable, type TypedReply } from '../replies';
import { withStatus, type CallOptions } from '../../domain/calls';
import { checkBody } from '../resources/commands';
import type { ClientContext } from '../context';
import { cancelTargets } from './cancel';
import { broadcast } from '../resources/broadcast';
import type { ReplyOutcome } from '../../domain/calls/results';

const sessionPath = object({ id: identifier });

/** Acts on everything that waits in one conversation. */
export class Sessions {
  constructor(
    private readonly context: ClientContext,
    private readonly flows: Repliable,
  ) {}

  /** Gives a chat's message to the one question or confirmation of this session that waits for its sender. */
  reply(id: string, body: TypedReply, options?: CallOptions): Promise<ReplyOutcome> {
    return replyInSession(this.context, this.flows, id, body, options);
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
    const { ids, status } = await broadcast(this.context, {
      label: `Cancel session ${literal(sessionId, 140)}`,
      outcome: 'cancelled',
      sessionId,
      key: options.idempotencyKey,
      targets: cancelTargets(checkBody(clarificationCommands.cancel, body)),
    });
    return withStatus(status, { cancelled: ids });
  }
}
