import { statusOf, type CallOptions } from '../../client';
import { hash } from '../../client/shared/hash';
import { actionFlow } from '../../domain/actions/flow';
import { ParleyError } from '../../domain/shared/errors';
import { causeOf } from '../../domain/shared/failures';
import type { Conversation } from './conversation';
import { actionReport, clarificationReport, pendingReport, type Report } from './reports';

/** Clients give up after 60 s, and progress does not always extend that. */
export const MAX_WAIT_S = 45;

async function look({ parley, sessionId }: Conversation, id: string, options: CallOptions): Promise<Report> {
  if (id.startsWith(actionFlow.prefix)) return actionReport(await parley.actions.get(id, options));
  const clarification = await parley.clarifications.get(id, options);
  if (clarification.delivery === null) return clarificationReport(clarification);
  // The waiter is the session, so that a call repeated after a lost result is not taken for a rival.
  const claimed = await parley.clarifications.delivery(id, { state: 'confirmed', waiter: `mcp_${hash(sessionId)}` });
  return statusOf(claimed) === 200 ? clarificationReport(claimed) : pendingReport(id, 'A response is on its way.');
}

/** Waits for a clarification or an action of this session, until `deadline` or until the server closes. */
export async function waitFor(conversation: Conversation, id: string, deadline: number): Promise<Report> {
  const { sessionId, signal, closing, log } = conversation;
  const scope = { sessionIds: [sessionId], ids: [] };
  const secondsLeft = (): number => (closing.aborted ? 0 : Math.max(0, deadline - Date.now()) / 1000);
  try {
    // An action's first wait may end with its preview.
    for (;;) {
      const report = await look(conversation, id, { scope, signal, waitS: secondsLeft() });
      if (report.status !== 'pending' || secondsLeft() < 1) return report;
    }
  } catch (error) {
    if (!(error instanceof ParleyError) || error.code !== 'unavailable') throw error;
    // The model must keep the id, or it would ask again.
    log.warn({ cause: causeOf(error.cause ?? error) }, error.message);
    return pendingReport(id, 'The outcome could not be read just now.');
  }
}
