// `npm run shop`: Parley, the shop's page and, with no STRIPE_SECRET_KEY, a stand-in for Stripe. Flags go to `parley dev`.
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { prepare } from '../../scripts/prepare.mjs';

prepare();
const here = dirname(fileURLToPath(import.meta.url));

if (!process.env.STRIPE_SECRET_KEY) {
  const { KEY, startStripe } = await import('./stripe-stand-in.mjs');
  Object.assign(process.env, { STRIPE_SECRET_KEY: KEY, STRIPE_URL: await startStripe() });
  console.log(`Stripe's stand-in is at ${process.env.STRIPE_URL}`);
}

const { createJiti } = await import('jiti');
const { runCli } = await import('../../dist/cli/program.js');
await runCli(['dev', '--config', here, '--data', join(here, '.parley'), ...process.argv.slice(2)], {
  async onReady(parleyUrl) {
    const { startShop } = await createJiti(import.meta.url).import('./server.ts');
    console.log(`The shop is open at ${await startShop(parleyUrl, Number(process.env.SHOP_PORT ?? 7480))}`);
  },
});
