export * from './accounts';

/** The shop's own activities, from before it adopted Parley. */
export async function closeTicket(orderId: string, note: string): Promise<void> {
  console.log(`Closed the ticket for ${orderId}: ${note}`);
}
