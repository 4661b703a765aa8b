import type { ParleyClient } from '../../client';
import { isUnconfirmed, type Action } from '../../domain/actions/resource';
import { isAction } from '../../domain/approvals/audience';
import type { Clarification } from '../../domain/clarifications/resource';
import type { StoredRoom } from '../../domain/rooms/room';
import { memberOf } from '../../domain/rooms/settings';
import type { TurnInput } from '../../domain/rooms/tasks';
import { oneLine } from '../../domain/shared/text';
import { MAX_PAUSES } from '../../domain/subagents/pauses';
import { resourceOf } from '../../domain/subagents/waits';
import type { WaitingEvent } from '../../store/reads';
import { readRequested, unlessRefused } from '../agents/requests';

/*
 * A question, its answer and a proposal are no messages, so only the turn that made them would know of them. A later
 * turn is told, or it would ask again what has been answered, and propose again what is being paid.
 */

const MAX_LISTED = 5;
const QUOTED_LENGTH = 500;
/** Enough of a thread's requests to hold a turn's own, and those of other turns that it is told of. */
export const REQUESTS_TO_READ = MAX_PAUSES + MAX_LISTED;

/** `isWithdrawn` is true once the room has begun to cancel it, which the resource may not show yet. */
function describe(resource: Action | Clarification, isWithdrawn: boolean): object {
  const isOpen = isAction(resource) ? isUnconfirmed(resource) : resource.status === 'pending';
  const status = isOpen && isWithdrawn ? 'cancelled' : resource.status;
  if (isAction(resource)) return { proposed: resource.code, status, arguments: resource.arguments };
  const answers = resource.response?.answers.map(({ selected_options, custom_text, value }) =>
    oneLine(selected_options.concat(custom_text ?? value?.toString() ?? []).join('; '), QUOTED_LENGTH),
  );
  // The prompt cuts a line that is still too long, so what matters most comes first.
  return { status, answers, asked: resource.questions.map(({ prompt }) => oneLine(prompt, QUOTED_LENGTH)) };
}

/** Where the requests of the thread's other turns stand now, oldest first. */
export async function earlierRequests(
  parley: () => ParleyClient,
  { waits = [] }: StoredRoom,
  { taskId, member, settings }: TurnInput,
  events: WaitingEvent[],
): Promise<object[]> {
  const ofOtherTurns = events.map(({ payload }) => payload).filter(({ task_id }) => task_id !== taskId);
  const described = ofOtherTurns.slice(-MAX_LISTED).map(async ({ waiting_on: id, member_id }) => {
    const resource = await unlessRefused(readRequested(parley(), id));
    // What staff told one member is not for the others.
    const isPrivate = resource && !isAction(resource) && resource.to?.length && member_id !== member.id;
    if (!resource || isPrivate) return [];
    const isWithdrawn = waits.some((wait) => wait.withdrawn && resourceOf(wait) === id);
    return { by: memberOf(settings, member_id)?.handle ?? member_id, ...describe(resource, isWithdrawn) };
  });
  return (await Promise.all(described)).flat();
}
