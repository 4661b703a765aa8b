import { join } from 'node:path';
import { chromium } from 'playwright-core';
import Stripe from 'stripe';
import { Parley } from '../../src/sdk/http';
import { ANY_PORTS, folderWith, Process, ROOT } from '../support/processes';

jest.setTimeout(180_000);

const executablePath = process.env.PARLEY_TEST_CHROMIUM;

(executablePath ? test : test.skip)(
  'the shop refunds once through a reload and a reply that Stripe cuts off (needs Chromium)',
  async () => {
    const args = [join(ROOT, 'examples/ai-sdk-shop/start.mjs'), ...ANY_PORTS, '--data', folderWith()];
    const shop = new Process(process.execPath, args, {
      env: { SHOP_PORT: '0', STRIPE_SECRET_KEY: '', SHOP_MODEL: '' },
    });
    const [[, port], [, apiUrl], [, url]] = await Promise.all(
      [/stand-in is at \S+:(\d+)\n/, /API +(\S+)\n/, /open at (\S+)\n/].map((line) => shop.printed(line)),
    );
    const browser = await chromium.launch({ executablePath });
    try {
      const page = await browser.newPage();
      page.setDefaultTimeout(60_000);
      const press = (name) => page.getByRole('button', { name }).last().click();
      await page.goto(url);
      await press('Send');
      await page.getByText('Which order?').waitFor();
      await page.reload();
      await page.getByLabel('A-1002: Teapot').check();
      await press('Answer');
      await page.getByText('Refund $18.50 for order A-1002 (Teapot)?').waitFor();
      await page.reload();
      await press('Confirm');
      await page.getByText('Refunded $18.50.').waitFor();

      await page.getByLabel('Message').fill('One more refund');
      await press('Send');
      await page.getByLabel('A-1002: Teapot').check();
      await press('Answer');
      await page.getByText('Only $0.00 is left to refund.').waitFor();
    } finally {
      await browser.close();
    }

    const stripe = new Stripe('sk_test_stand_in', { host: '127.0.0.1', port, protocol: 'http' });
    const parley = new Parley({ url: apiUrl });
    const { items } = await parley.actions.list({ status: 'succeeded' });
    const action = await parley.actions.get(items[0].id);
    expect((await stripe.refunds.list()).data).toMatchObject([{ id: action.data.refund_id, amount: 1850 }]);
    expect(action.timeline.map(({ event }) => event).slice(-3)).toEqual(['executing', 'reconciling', 'succeeded']);
    expect((await parley.clarifications.list()).items).toHaveLength(2);
  },
);
