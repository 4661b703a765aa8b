// `npm run shop`: Parley, the shop's page and, with no STRIPE_SECRET_KEY, a stand-in for Stripe. Flags go to `parley dev`.
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { prepare } from '../../scripts/prepare.mjs';

prepare();
const here = dirname(fileURLToPath(import.meta.url));
let shopUrl;

if (!process.env.STRIPE_SECRET_KEY) {
  const { KEY, sendWebhook, startStripe, WEBHOOK_SECRET } = await import('./stripe-stand-in.mjs');
  const url = await startStripe(undefined, (refund) => sendWebhook(shopUrl, refund).catch(console.error));
  Object.assign(process.env, { STRIPE_SECRET_KEY: KEY, STRIPE_WEBHOOK_SECRET: WEBHOOK_SECRET, STRIPE_URL: url });
  console.log(`Stripe's stand-in is at ${process.env.STRIPE_URL}`);
}

const { createJiti } = await import('jiti');
const { runCli } = await import('../../dist/cli/program.js');
await runCli(['dev', '--config', here, '--data', join(here, '.parley'), ...process.argv.slice(2)], {
  async onReady(parleyUrl) {
    const { startShop } = await createJiti(import.meta.url).import('./server.ts');
    shopUrl = await startShop(parleyUrl, Number(process.env.SHOP_PORT ?? 7480));
    console.log(`The shop is open at ${shopUrl}`);
  },
});
