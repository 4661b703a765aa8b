import { proxyActivities } from '@temporalio/workflow';
import { ask, delegate, propose } from 'temporal-parley/steps';
import type * as activities from './activities';

export * from 'temporal-parley/workflows'; // Added for Parley
export { closeAccount } from './close-account';

const { closeTicket } = proxyActivities<typeof activities>({ startToCloseTimeout: '10s' });

/** Asks why an order is coming back, refunds it if the customer confirms, and has an agent write the ticket's note. */
export async function handleReturn(customerId: string, orderId: string): Promise<string> {
  const session_id = customerId;

  const asked = await ask({
    session_id,
    questions: [{ id: 'why', prompt: `Why are you returning ${orderId}?`, options: ['Damaged', 'Wrong size'] }],
    timeout_s: 14 * 24 * 3600,
  });
  const [answer] = asked.response?.answers ?? [];
  if (!answer) return `The question was ${asked.status}.`;

  const refund = await propose({
    session_id,
    code: 'refund_order',
    arguments: { order_id: orderId },
    customer: { id: customerId },
  });
  if (refund.status !== 'succeeded') return refund.message ?? refund.status;

  const reason = answer.selected_labels[0] ?? answer.custom_text;
  const run = await delegate({ session_id, agent: 'clerk', prompt: `${refund.message} Reason: ${reason}.` });
  const note = run.text ?? 'Refunded.';
  await closeTicket(orderId, note);
  return note;
}

/** Proposes to close an account, and waits for as long as that takes. */
export async function handleLeaving(customerId: string, iban: string): Promise<void> {
  const proposal = { session_id: customerId, code: 'close_account', arguments: { iban }, customer: { id: customerId } };
  const closing = await propose(proposal, { until: 'finished' });
  await closeTicket(customerId, closing.message ?? closing.status);
}
