export default {
  actions: [
    {
      code: 'refund_order',
      description: 'Refund an order in full',
      input: {
        type: 'object',
        properties: { order_id: { type: 'string' } },
        required: ['order_id'],
        additionalProperties: false,
      },
      url: process.env.REFUND_URL ?? 'http://127.0.0.1:8080',
      secret: process.env.REFUND_SECRET,
      hooks: ['reconcile'],
    },
  ],
};
