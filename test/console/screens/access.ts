import fastify from 'fastify';
import { parleyApi } from '../../../src/api/plugin';
import { startProvider } from '../../support/oidc-provider.mjs';
import { unique } from '../../support/parley';
import {
  AGENT_KEY,
  browserTest,
  button,
  card,
  customer,
  desk,
  expectUsable,
  focused,
  holds,
  KEY,
  PHONE,
  press,
  sees,
  settings,
  shop,
  withPage,
} from '../support';

async function signIn(page, secret) {
  await page.getByLabel('Key, token or link').fill(secret);
  await page.keyboard.press('Enter');
}

browserTest(
  'with auth on, the page takes a key or a whole link, and an operator is named beside whom they act for',
  async () => {
    const order = shop.order();
    await (await customer()).propose('guarded', order);
    await withPage(desk.url, PHONE, async (page) => {
      await signIn(page, '钥匙');
      await sees(page, 'That key or link is not valid');
      await expectUsable(page);
      await signIn(page, AGENT_KEY);
      await sees(page, 'That is an agent’s key');
      await signIn(page, 'wrong');
      await sees(page, 'That key or link is not valid');
      expect(await focused(page)).toBe('INPUT');
      await signIn(page, ` ${desk.url}/#token=${KEY}&q=${order.id} `);

      const behalf = card(page, order.id).getByLabel('On behalf of');
      await holds(behalf, 'cus_1');
      await press(card(page, order.id), 'Confirm');
      await sees(card(page, order.id), 'Under “On behalf of”, name somebody who may decide.');
      await behalf.fill('manager');
      await press(card(page, order.id), 'Confirm');
      await sees(card(page, order.id), 'Confirmed by operator on behalf of manager');
      await press(page, 'Sign out');
      await page.reload();
      await sees(page, 'Sign in to Parley');
    });
  },
);

browserTest('a link signs one person in and leaves the address bar, and drafts stay with their writer', async () => {
  const kim = await customer({ subject: 'kim' });
  const lee = await customer({ subject: 'lee', session_ids: [kim.session_id] });
  await kim.ask([{ prompt: 'Your address?' }]);
  await withPage(`${kim.link}&attention`, {}, async (page) => {
    await page.getByLabel('Your answer').fill('1 Elm Road');
    expect(page.url()).not.toContain('token');
    expect(await page.getByText('Needs attention').count()).toBe(0);
    await page.goto(lee.link);
    await sees(page, /^lee$/);
    await holds(page.getByLabel('Your answer'), '');
    await page.goto((await customer({ subject: 'kim', ttl_s: 1 })).link);
    await sees(page, 'or it has expired');
    await page.goto(kim.link);
    await holds(page.getByLabel('Your answer'), '1 Elm Road');
    await page.goto(`${desk.url}/#session=somebody-elses`);
    await sees(page, 'not yours to see');
  });
});

browserTest('mounted under a prefix, the page finds its API, and each empty screen says how to begin', async () => {
  const host = fastify({ forceCloseConnections: true });
  const options = { ...settings, auth: undefined, taskQueue: unique('queue'), client: desk.temporal };
  await host.register(parleyApi, { ...options, prefix: '/help/parley' });
  const url = `${await host.listen({ port: 0, host: '127.0.0.1' })}/help/parley`;
  await withPage(`${url}#rooms`, PHONE, async (page) => {
    await button(page, 'New room').waitFor();
    await page.getByRole('link', { name: 'Attention' }).click();
    await sees(page, 'To see one, confirm an action');
    await page.getByRole('link', { name: 'Inbox' }).click();
    await sees(page, `curl '${url}/v1/clarifications'`);
    await expectUsable(page);
    const [, body] = /-d '(.*)'/.exec(await page.locator('pre:visible').textContent());
    const headers = { 'content-type': 'application/json' };
    expect((await fetch(`${url}/v1/clarifications`, { method: 'POST', headers, body })).status).toBe(201);
    await button(card(page, 'Tea or coffee?'), 'Send answer').waitFor();
  }).finally(() => host.close());
});

browserTest("the company's login returns to the page that was asked for, and says when it has ended", async () => {
  const provider = await startProvider();
  const auth = { ...settings.auth, oidc: provider.options };
  const host = fastify({ forceCloseConnections: true });
  await host.register(parleyApi, { ...desk.config, auth, client: desk.temporal, prefix: '/desk' });
  const url = `${await host.listen({ port: 0, host: '127.0.0.1' })}/desk`;
  provider.open([`${url}/auth/callback`]);
  const subject = unique('mia');
  const { id } = await (await customer()).ask([{ prompt: 'Which carrier?' }], { to: [`user:${subject}`] });
  await withPage(`${url}/#question=${id}`, { ...PHONE, api: provider.options.issuer }, async (page) => {
    const follow = (name) => page.getByRole('link', { name, exact: true }).click();
    await button(page, 'Use a key or a link').click();
    await expectUsable(page);
    await follow('Sign in');
    await sees(page, 'The sign-in was cancelled');
    await expectUsable(page);
    await page.context().addCookies([{ name: 'who', value: subject, url: provider.options.issuer }]);
    await follow('Try again');
    await sees(page, 'Which carrier?');
    expect(page.url()).toBe(`${url}/#question=${id}`);
    await desk.api.as(KEY).post('/v1/tokens/revoke', { subject });
    await sees(page, 'Your login has ended');
    await follow('Sign in');
    await press(page, 'Sign out');
    await sees(page, 'Sign in to Parley');
    await page.reload();
    await sees(page, 'Sign in to Parley');
  }).finally(() => Promise.all([host.close(), provider.close()]));
});
