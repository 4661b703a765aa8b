import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { eventually } from '../support/parley';
import { ANY_PORTS, folderWith, Process, ROOT } from '../support/processes';

jest.setTimeout(300_000);

const executablePath = process.env.PARLEY_TEST_CHROMIUM;
const REPLY = 'Your refund is on its way.';

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** A deciding button ignores a click just after it has appeared or moved. */
async function press(page, name) {
  do await page.getByRole('button', { name, exact: true }).click();
  while (await page.evaluate('window.clickIgnored'));
}

(executablePath ? test : test.skip)(
  'the chat asks, refunds and replies once, through a reload, a closed page and a killed handler (needs Chromium)',
  async () => {
    const data = folderWith();
    const args = [join(ROOT, 'examples/react-chat/start.mjs'), ...ANY_PORTS, '--data', data];
    const chat = new Process(process.execPath, args, { env: { CHAT_PORT: `${await freePort()}`, CHAT_MODEL: '' } });
    const [[, managersLink], [, url, handler]] = await Promise.all(
      [/approves at (\S+)\n/, /chat is at (\S+), in process (\d+)\n/].map((line) => chat.printed(line)),
    );
    const browser = await chromium.launch({ executablePath });
    try {
      const context = await browser.newContext();
      context.setDefaultTimeout(60_000);
      await context.addInitScript(
        "addEventListener('click', (click) => (window.clickIgnored = click.defaultPrevented))",
      );
      const faults = [];
      context.on('weberror', (error) => faults.push(error.error().stack));
      const open = async (address) => {
        const page = await context.newPage();
        await page.goto(address);
        return page;
      };

      let page = await open(url);
      await page.getByRole('button', { name: 'Send', exact: true }).click();
      await page.getByText('On which day was it delivered?').waitFor();
      await page.reload();
      await page.locator('input[type=date]').fill('2027-03-01');
      await press(page, 'Send answer');
      await page.getByText('Refund $48.00 for order A-1001, delivered on 1 March 2027?').waitFor();
      await page.getByText('You can close this page').waitFor();
      const confirmed = page.waitForResponse(
        (reply) => reply.url().includes('/confirm') && reply.request().method() === 'POST',
      );
      await press(page, 'Confirm');
      await confirmed;
      const chatId = await page.evaluate('localStorage.chat');
      await page.close();

      const manager = await open(managersLink);
      await manager.getByText('Refund $48.00').first().waitFor();
      process.kill(Number(handler), 'SIGKILL');
      await press(manager, 'Confirm');
      // With no page open, only the event can have run the turn.
      await eventually(
        async () => expect(await (await fetch(`${url}/api/chats/${chatId}`)).text()).toContain(REPLY),
        90_000,
      );

      page = await open(url);
      await page.getByText('Refunded $48.00.').waitFor();
      expect(await page.locator('.assistant').allTextContents()).toEqual([expect.stringContaining(REPLY)]);
      expect(await page.getByRole('article').allTextContents()).toEqual([
        expect.stringContaining('On which day'),
        expect.stringContaining('Refund $48.00'),
      ]);
      expect(readFileSync(join(data, 'refunds.txt'), 'utf8')).toBe('A-1001\n');
      expect(faults).toEqual([]);
    } finally {
      await browser.close();
    }
  },
);
