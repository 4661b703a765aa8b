import Stripe from 'stripe';

/** STRIPE_URL is set only for the stand-in. */
function standIn(url: string | undefined): Stripe.StripeConfig {
  if (!url) return {};
  const { hostname, port } = new URL(url);
  return { host: hostname, port, protocol: 'http' };
}

export const stripe = new Stripe(process.env.STRIPE_SECRET_KEY ?? '', {
  // Parley decides when an attempt is made again.
  maxNetworkRetries: 0,
  timeout: 20_000,
  ...standIn(process.env.STRIPE_URL),
});

export interface Order {
  id: string;
  item: string | null;
  chargeId: string;
  currency: string;
  cents: number;
  refundableCents: number;
}

/** An order is a charge with an `order_id` in its metadata. Only this customer's own are found. */
export async function ordersOf(customerId: string): Promise<Order[]> {
  const orders: Order[] = [];
  for await (const charge of stripe.charges.list({ customer: customerId })) {
    const { id: chargeId, description: item, currency, metadata, amount, amount_refunded } = charge;
    if (metadata.order_id)
      orders.push({
        id: metadata.order_id,
        item,
        chargeId,
        currency,
        cents: amount,
        refundableCents: amount - amount_refunded,
      });
  }
  return orders;
}
