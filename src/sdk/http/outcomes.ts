import type { Action } from '../../domain/actions/resource';
import type { Clarification } from '../../domain/clarifications/resource';
import type { Room } from '../../domain/rooms/view';
import type { Stream } from '../../domain/streams/state';

/* What each wait is for. The API's reply does not say whether its wait was met, so the client must be able to tell. */

export const isPrepared = ({ status }: Pick<Action, 'status'>): boolean => status !== 'preparing';

/** A vote or a typed reply may leave the action awaiting confirmation, so its wait is only for an execution that it began. */
export const isNotExecuting = ({ status }: { status: string }): boolean =>
  status !== 'executing' && status !== 'reconciling';

export const isNotPending = ({ status }: { status: string }): boolean => status !== 'pending';

export const isDeliverySettled = ({ delivery }: Clarification): boolean =>
  delivery !== 'pending' && delivery !== 'started';

export const isClosed = ({ status }: Room): boolean => status === 'closed';

export const isStreamOver = ({ status }: Stream): boolean => status !== 'open' && status !== 'detached';

export const isNotRunning = ({ status }: { status: string }): boolean => status !== 'running';
