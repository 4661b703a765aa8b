import { refund } from './shop';

const { CHAT_URL, PARLEY_KEY, TOKEN_SECRET, WEBHOOK_SECRET } = process.env;

export default {
  actions: [{ ...refund, approval: [{ by: 'customer' }, { by: 'user:mia' }] }],
  webhooks: [{ url: `${CHAT_URL}/api/turn-ready`, secret: WEBHOOK_SECRET, events: ['turn.ready'] }],
  auth: { keys: [{ key: PARLEY_KEY, role: 'service' }], tokenSecret: TOKEN_SECRET, corsOrigins: [CHAT_URL] },
};
