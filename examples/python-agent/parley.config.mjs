// The shop. Its refund only prints a line: `../ai-sdk-shop` has one that pays through Stripe.
export default {
  actions: [
    {
      code: 'refund',
      description: 'Refund an order',
      input: {
        type: 'object',
        properties: { order_id: { type: 'string' }, reason: { type: 'string' } },
        required: ['order_id'],
      },
      preview: (_ctx, { order_id }) => `Refund order ${order_id}?`,
      execute(_ctx, { order_id }) {
        console.log(`Paid the refund for order ${order_id}`);
        return { message: `Order ${order_id} has been refunded.` };
      },
    },
  ],
};
