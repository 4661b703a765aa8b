import type { Action } from '../../domain/actions/resource';
import { audienceOf, shownAt } from '../../domain/approvals/audience';
import type { TypedReply } from '../../domain/approvals/typed-reply';
import type { Clarification } from '../../domain/clarifications/resource';
import type { Verdict } from '../../domain/shared/commands';
import { isRefusal, type ErrorCode } from '../../domain/shared/errors';
import { namesCovering } from '../../config/groups';
import { withStatus, type CallOptions } from '../../domain/calls';
import type { ClientContext } from '../context';
import { hash } from '../../temporal/hash';
import type { ReplyOutcome } from '../../domain/calls/results';

/* What actions and questions share in taking a typed reply. */

/** A message, held against one resource and not yet sent to it. */
export interface Offer {
  resource: Action | Clarification;
  /** What the same message decided here before. */
  earlier?: ReplyOutcome['decision'];
  /** Whether the resource waits for the sender, and did when the message came. */
  waits: boolean;
  waitsNow: boolean;
  /** `text` replaces the message's own, as when a mention has been taken out. */
  send(text?: string): Promise<ReplyOutcome>;
}

/** The refusals which say that the resource does not wait for this message after all. */
const NOT_WAITING: ErrorCode[] = ['not_active', 'not_authorized', 'already_responded', 'stale'];

export function unlessNotWaiting(error: unknown): ReplyOutcome {
  if (!isRefusal(error, ...NOT_WAITING)) throw error;
  return withStatus(200, { decision: 'none', resource: null });
}

/** Under a key, the command's id names the message, so that its verdict can be found whatever has happened since. */
export function stampFor({ by }: TypedReply, { idempotencyKey }: CallOptions): { id: string; at: number } | undefined {
  return idempotencyKey === undefined ? undefined : { id: hash('typed', by, idempotencyKey), at: Date.now() };
}

export function earlierVerdict(applied: Verdict[], reply: TypedReply, options: CallOptions): Verdict | undefined {
  const id = stampFor(reply, options)?.id;
  return applied.find((verdict) => verdict.id === id);
}

export function wasShownBefore(resource: Action | Clarification, { received_at }: TypedReply): boolean {
  return received_at === undefined || shownAt(resource) <= Date.parse(received_at);
}

export async function waitsFor(
  { config }: Pick<ClientContext, 'config'>,
  resource: Action | Clarification,
  subject: string,
): Promise<boolean> {
  const { anyone, excluded, waitingFor } = audienceOf(resource);
  return anyone || (!excluded.includes(subject) && (await namesCovering(config, subject, waitingFor)).length > 0);
}
