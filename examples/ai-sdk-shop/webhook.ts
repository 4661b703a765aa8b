import type { FastifyInstance } from 'fastify';
import type Stripe from 'stripe';
import type { Parley } from 'temporal-parley/http';
import { outcomeOf } from './refund';
import { stripe } from './stripe';

async function settle({ actions }: Parley, refundId: string): Promise<void> {
  // Events come in any order, so the refund is read afresh.
  const refund = await stripe.refunds.retrieve(refundId);
  const said = outcomeOf(refund);
  if (said.outcome === 'pending') return;
  // An event can overtake `execute`, before the action has its ref.
  const id = (await actions.list({ ref: refund.id })).items[0]?.id ?? refund.metadata?.parley_action;
  if (id === undefined) return;
  try {
    await actions.resolve(id, { ...said, ref: refund.id, by: 'stripe' });
  } catch (error) {
    // Stripe sends the event again after any error, which is of no use once the action has ended.
    const { code, resource } = error as { code?: string; resource?: { status: string } };
    if (code !== 'not_active') throw error;
    if (resource?.status !== (said.outcome === 'applied' ? 'succeeded' : 'refused'))
      console.error(`Refund ${refund.id} is ${refund.status}, but ${id} is ${resource?.status}. Somebody must look.`);
  }
}

/** `POST /stripe` settles a pending refund as soon as Stripe knows, rather than at the next `reconcile`. */
export async function stripeWebhook(app: FastifyInstance, { parley }: { parley: Parley }): Promise<void> {
  // The signature is over the exact bytes.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));

  app.post<{ Body: Buffer }>('/stripe', async ({ body, headers }, reply) => {
    const secret = process.env.STRIPE_WEBHOOK_SECRET;
    if (!secret) return reply.code(503).send({ message: 'Set STRIPE_WEBHOOK_SECRET.' });
    let event: Stripe.Event;
    try {
      event = stripe.webhooks.constructEvent(body, headers['stripe-signature'] ?? '', secret);
    } catch {
      return reply.code(400).send({ message: 'This was not signed by Stripe.' });
    }
    if (event.type === 'refund.updated' || event.type === 'refund.failed') await settle(parley, event.data.object.id);
    return {};
  });
}
