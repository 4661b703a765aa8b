import { steadyPort } from '../../../chaos/topology/ports';
import { BY, gate } from '../../actions/support';
import { openRoom } from '../../rooms/support';
import { eventually, withParley } from '../../support/parley';
import { ANY_PORTS, devReady, folderWith, Process, startApi } from '../../support/processes';
import {
  asOperator,
  asService,
  browserTest,
  button,
  card,
  customer,
  desk,
  gone,
  holds,
  KEY,
  press,
  sees,
  settings,
  shop,
  withPage,
} from '../support';

const SAVED = 'Saved, being processed.';

browserTest('npm start opens on an inbox with a question to answer and a refund to confirm', async () => {
  const dev = await devReady(new Process('npm', ['start', '--', '--data', folderWith(), ...ANY_PORTS]));
  await withPage(dev.url, {}, async (page) => {
    await page.getByLabel('Morning').check();
    await press(page, 'Send answer');
    await sees(page, 'Answered by operator');
    await press(page, 'Confirm');
    await sees(page, /^Done$/);
    const me = await (await fetch(`${dev.url}/v1/me`)).json();
    expect(new URL(me.workflows_url).port).toBe(new URL(dev.ui).port);
  }).finally(() => dev.stop());
});

browserTest(
  'a conversation and the inbox go on after kill -9 of the API, with nothing lost or shown twice',
  async () => {
    const { taskQueue, database, auth } = desk.config;
    const cwd = folderWith({ 'parley.config.mjs': `export default ${JSON.stringify({ taskQueue, database, auth })}` });
    const port = ['--port', String(await steadyPort())];
    let api = await startApi(port, { cwd });
    const thinking = gate();
    const room = await openRoom(asService(), (_ctx, call) => thinking.opened.then(() => `Reply ${call}`));
    const kim = await customer({ room_ids: [room.id] });
    await withPage(`${api.url}/#token=${kim.token}&room=${room.id}`, {}, async (page) => {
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
      await sees(page, 'Not sent yet. Trying again…');
      await kim.ask([{ prompt: 'Asked while the API was away?' }]);

      api = await startApi(port, { cwd });
      await sees(page, 'Reply 1');
      await gone(page.getByText('Reconnecting'));
      await sees(page, 'Reply 2');
      const shown = await page.locator('article .message .text').allTextContents();
      expect(shown).toEqual(['@ada one', 'Reply 1', '@ada two', 'Reply 2']);
      await eventually(async () => expect(await page.title()).toBe('(1) Rooms · Parley'));
    }).finally(() => api.kill());
  },
);

browserTest(
  'with no journal and no worker, what is sent reads as saved, through a reload too, and settles later',
  async () => {
    await withParley({ ...settings, journal: false }, {}, async (at) => {
      const room = await openRoom(asService(at), () => 'Back again');
      const kim = await customer({ at, room_ids: [room.id] });
      const order = shop.order();
      await Promise.all([kim.ask([{ prompt: 'Your name?' }]), kim.propose('refund', order)]);
      await withPage(kim.link, {}, async (page) => {
        await page.getByLabel('Your answer').fill('Kim');
        await button(page, 'Confirm').waitFor();
        await at.stopWorker();
        await kim.ask([{ prompt: 'Quick?' }], { timeout_s: 0.2 });
        await press(page, 'Send answer');
        await press(page, 'Confirm');
        await sees(card(page, order.id), SAVED);
        await page.reload();
        await sees(card(page, order.id), SAVED);
        expect(await button(card(page, order.id), 'Decline').isEnabled()).toBe(false);
        expect(await page.getByText(/Confirmed/).count()).toBe(0);
        await sees(card(page, 'Quick?'), 'The time for answering has run out.');

        await page.goto(`${at.url}/#room=${room.id}`);
        await page.getByRole('textbox', { name: 'Message' }).fill('@ada hello');
        await press(page, 'Send');
        await sees(page.getByRole('log'), SAVED);

        await at.startWorker();
        await sees(page, 'Back again');
        expect(await page.locator('.message .text').allTextContents()).toEqual(['@ada hello', 'Back again']);
        await page.getByRole('link', { name: 'Inbox' }).click();
        await sees(page, 'Answered by cus_1');
        await sees(page, 'Refunded');
        await sees(card(page, 'Quick?'), 'This question expired before it was answered.');
        expect(order.ledger).toHaveLength(1);

        await page.getByRole('link', { name: 'History' }).click();
        await sees(page, 'would add search');
        await page.getByRole('link', { name: order.id }).click();
        await sees(page.getByRole('region', { name: 'Timeline' }), 'Confirmed by cus_1');
      });
    });
  },
);

browserTest('with no worker, a new tab shows what was sent elsewhere, although the journal does not', async () => {
  await withParley(settings, {}, async (at) => {
    const kim = await customer({ at });
    const [order, doubtful] = [shop.order(), shop.order({ execute: () => Promise.reject(new Error('No reply')) })];
    const [action, unknown] = await Promise.all([kim.propose('refund', order), kim.propose('refund', doubtful)]);
    await unknown.send('confirm', BY);
    await withPage(`${at.url}/#token=${KEY}`, {}, async (page) => {
      await button(card(page, order.id), 'Confirm').waitFor();
      await page.getByRole('link', { name: 'Needs attention 1' }).click();
      await at.stopWorker();
      const { api } = asService(at);
      const stored = await Promise.all([
        api.post(`${action.path}/confirm`, BY),
        api.post(`${unknown.path}/resolve`, { outcome: 'applied', by: 'Lee' }),
      ]);
      expect(stored.map(({ status }) => status)).toEqual([202, 202]);

      await page.reload();
      await sees(card(page, doubtful.id), 'Received “resolve” from Lee');
      await page.getByRole('link', { name: 'Inbox' }).click();
      await sees(card(page, order.id), 'Received “confirm” from cus_1');
      expect(await button(card(page, order.id), 'Decline').isEnabled()).toBe(false);
      await at.startWorker();
      await sees(card(page, order.id), 'Refunded');
    });
  });
});

browserTest(
  'while the database is away the inbox says so and polls, and a channel that is down needs attention',
  async () => {
    const kim = await customer();
    await asOperator(`inbox&q=${kim.session_id}`, {}, async (page) => {
      // The API's answers during an outage, and for a connector that has lost its connection.
      const needsJournal = ({ pathname, searchParams }) => pathname === '/v1/events' || searchParams.has('expand');
      await page.route(needsJournal, (route) =>
        route.fulfill({ status: 503, json: { code: 'unavailable', detail: 'Away.' } }),
      );
      const down = {
        name: 'team',
        platform: 'slack',
        connected: false,
        since: new Date().toISOString(),
        reason: 'invalid_auth',
      };
      await page.route('**/v1/channels', (route) =>
        route.fulfill({ json: { items: [down, { name: 'shop', connected: true }] } }),
      );
      await page.reload();
      await sees(page, 'The database is not answering.');
      await kim.ask([{ prompt: 'Asked in the outage?' }]);
      await page.getByRole('link', { name: 'History' }).click();
      await page.getByLabel('Show').selectOption({ label: 'Questions' });
      await page.getByRole('cell', { name: 'Asked in the outage?' }).first().waitFor();
      await page.goBack();
      await page.getByLabel('Your answer').fill('Half typed');

      await page.unroute(needsJournal);
      await sees(page, '1 found, best match first');
      await holds(page.getByLabel('Your answer'), 'Half typed');
      await page.getByRole('link', { name: 'Needs attention' }).click();
      await sees(card(page, 'team (slack) is not connected'), 'invalid_auth');
      expect(await page.getByRole('article', { name: /^Channel/ }).count()).toBe(1);
    });
  },
);
