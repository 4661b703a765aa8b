import { steadyPort } from '../../../chaos/topology/ports';
import { gate } from '../../actions/support';
import { openRoom } from '../../rooms/support';
import { withParley } from '../../support/parley';
import { ANY_PORTS, devReady, folderWith, Process, startApi } from '../../support/processes';
import { asService, browserTest, button, card, customer, desk, gone, holds, sees, settings, shop } from '../support';
import { withPage } from '../support';

const SAVED = 'Saved, being processed.';

browserTest('npm start opens on an inbox with a question to answer and a refund to confirm', async () => {
  const dev = await devReady(new Process('npm', ['start', '--', '--data', folderWith(), ...ANY_PORTS]));
  await withPage(dev.url, {}, async (page) => {
    await page.getByLabel('Morning').check();
    await button(page, 'Send answer').click();
    await sees(page, 'Answered by operator');
    await button(page, 'Confirm').click();
    await sees(page, /^Done$/);
    const me = await (await fetch(`${dev.url}/v1/me`)).json();
    expect(new URL(me.workflows_url).port).toBe(new URL(dev.ui).port);
  }).finally(() => dev.stop());
});

browserTest('a conversation goes on after kill -9 of the API, with nothing lost or shown twice', async () => {
  const { taskQueue, database, auth } = desk.config;
  const cwd = folderWith({ 'parley.config.mjs': `export default ${JSON.stringify({ taskQueue, database, auth })}` });
  const port = ['--port', String(await steadyPort())];
  let api = await startApi(port, { cwd });
  const thinking = gate();
  const room = await openRoom(asService(), (_ctx, call) => thinking.opened.then(() => `Reply ${call}`));
  const { token } = await customer({ room_ids: [room.id] });
  await withPage(`${api.url}/#token=${token}&room=${room.id}`, {}, async (page) => {
    const box = page.getByRole('textbox', { name: 'Message' });
    await box.fill('@ada one');
    await box.press('Enter');
    await sees(page, 'ada is working…');
    await holds(box, '');

    await api.kill();
    thinking.open();
    await room.ended();
    await sees(page, 'Reconnecting');
    await box.fill('@ada two');
    await box.press('Enter');
    await sees(page, 'This may not have been sent.');

    api = await startApi(port, { cwd });
    await sees(page, 'Reply 1');
    await gone(page.getByText('Reconnecting'));
    await button(page, 'Send').click();
    await sees(page, 'Reply 2');
    const shown = await page.locator('article .message .text').allTextContents();
    expect(shown).toEqual(['@ada one', 'Reply 1', '@ada two', 'Reply 2']);
  }).finally(() => api.kill());
});

browserTest('with no worker, what is sent reads as saved and not as done, and settles when one returns', async () => {
  await withParley(settings, {}, async (at) => {
    const room = await openRoom(asService(at), () => 'Back again');
    const kim = await customer({ at, room_ids: [room.id] });
    const order = shop.order();
    await Promise.all([kim.ask([{ prompt: 'Your name?' }]), kim.propose('refund', order)]);
    await withPage(kim.link, {}, async (page) => {
      await page.getByLabel('Your answer').fill('Kim');
      await button(page, 'Confirm').waitFor();
      await at.stopWorker();
      await kim.ask([{ prompt: 'Quick?' }], { timeout_s: 0.2 });
      await button(page, 'Send answer').click();
      await button(page, 'Confirm').click();
      await Promise.all([sees(card(page, 'Your name?'), SAVED), sees(card(page, order.id), SAVED)]);
      expect(await page.getByText(/Answered|Confirmed|In progress/).count()).toBe(0);
      await sees(card(page, 'Quick?'), 'The time for answering has run out.');

      await page.goto(`${at.url}/#room=${room.id}`);
      await page.getByRole('textbox', { name: 'Message' }).fill('@ada hello');
      await button(page, 'Send').click();
      await sees(page.getByRole('log'), SAVED);

      await at.startWorker();
      await sees(page, 'Back again');
      expect(await page.locator('.message .text').allTextContents()).toEqual(['@ada hello', 'Back again']);
      await page.getByRole('link', { name: 'Inbox' }).click();
      await sees(page, 'Answered by cus_1');
      await sees(page, 'Refunded');
      await sees(card(page, 'Quick?'), 'This question expired before it was answered.');
      expect(order.ledger).toHaveLength(1);
    });
  });
});
