import { defineConfig } from 'temporal-parley';
import { timer } from './agent';

const { WECOM_BOT_ID = '', WECOM_BOT_SECRET = '', WECOM_WS_URL, WECOM_REFRESH_S, WECOM_CEILING_S } = process.env;

export default defineConfig({
  agents: { timer },
  channels: {
    bot: {
      // From the bot's page in WeCom's admin console. Without `wsUrl`, it connects to WeCom itself.
      wecom: { botId: WECOM_BOT_ID, secret: WECOM_BOT_SECRET, wsUrl: WECOM_WS_URL },
      agent: 'timer',
      refreshS: Number(WECOM_REFRESH_S ?? 20),
      ceilingS: Number(WECOM_CEILING_S ?? 180),
    },
  },
});
