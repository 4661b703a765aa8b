import { type ChannelContext, defineConfig } from 'temporal-parley';
import { deskAgents } from './agents';
import { groups, refundOrder } from './refund';
import { Shop } from './shop';

const shop = new Shop(process.env.SHOP_DB ?? '.parley/shop.db');

/** Stands in for a chat platform. Control characters would be commands to a terminal, so they become spaces. */
const print = (frame: string) => (ctx: ChannelContext, text: string) => {
  console.log(`[terminal] ${frame} to ${ctx.replyTo}: ${text}`.replace(/\p{Cc}/gu, ' '));
};

export default defineConfig({
  actions: [refundOrder(shop)],
  groups,
  agents: deskAgents(shop),
  channels: {
    terminal: { refresh: print('bubble'), finish: print('answer'), send: print('message'), refreshS: 2, ceilingS: 30 },
  },
});
