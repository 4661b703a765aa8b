import { readFileSync } from 'node:fs';
import { chromium } from 'playwright-core';
import { z } from 'zod';
import { createShop, propose } from '../actions/support';
import { settings as roomSettings } from '../rooms/support';
import { eventually, sharedParley, unique } from '../support/parley';

const executablePath = process.env.PARLEY_TEST_CHROMIUM;
const AXE = readFileSync(require.resolve('axe-core/axe.min.js'), 'utf8');
const PATIENCE_MS = Number(process.env.PARLEY_TEST_PATIENCE_MS ?? 45_000);

export const KEY = 'service-key-for-the-console';
export const AGENT_KEY = 'agent-key-for-the-console';
export const PHONE = { viewport: { width: 360, height: 740 } };
export const MARKUP = '<img src=x onerror=alert(1)> <b>bold</b> **stars**';
export const AWKWARD = `${MARKUP}\n${'x'.repeat(300)}\n您希望什么时候上门取件？\nمتى نستلم الطرد؟`;

export const shop = createShop();

/** A refund that its customer and then a manager must confirm, and that a manager may lower. */
const staged = {
  ...shop.actions[0],
  code: 'staged',
  input: z.strictObject({ order_id: z.string(), amount: z.number().positive().default(250) }),
  preview: (_ctx, { order_id, amount }) => `Refund $${amount} for ${order_id}?`,
  approval: [{ by: 'customer' }, { by: 'group:managers', escalate: { afterS: 86_400, to: 'user:dora' } }],
  reviewAmendment: (_ctx, before, after) => (after.amount < before.amount ? 'keep' : 'refuse'),
};

export const settings = {
  ...roomSettings,
  groups: { managers: ['mia', 'max'] },
  actions: [...shop.actions, staged],
  auth: {
    keys: [
      { key: KEY, role: 'service' },
      { key: AGENT_KEY, role: 'agent' },
    ],
    tokenSecret: 'a secret of well over thirty-two characters',
    corsOrigins: ['*'],
  },
  guards: { 'files.*': { approval: [{ by: 'customer' }], remember: true } },
  console: { temporalUiUrl: 'http://localhost:8233' },
};

/** Five browser tabs at once are slow on a loaded machine. */
export const browserTest = (title, run) => test.concurrent(title, run, 150_000);

/** One Parley and one browser for every screen. */
export const desk = sharedParley(settings);
let browser;
// With no graphics card, an emulated one and an endless animation would both cost CPU time.
beforeAll(async () => void (browser = await chromium.launch({ executablePath, args: ['--disable-gpu'] })));
afterAll(() => browser?.close());

export const asService = (at = desk) => ({ ...at, api: at.api.as(KEY) });

/** Lends a tab, and fails if the page threw, broke its content security policy or called another origin. */
export async function withPage(url, { api = url, prepare, ...options }, use) {
  const context = await browser.newContext({ reducedMotion: 'reduce', ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  await context.addInitScript(
    "addEventListener('click', (click) => (window.clickIgnored = click.defaultPrevented && (click.detail < 2 || window.clickIgnored)))",
  );
  await prepare?.(context);
  const origins = [url, api].map((each) => new URL(each).origin);
  const faults = [];
  context.on('weberror', (error) => faults.push(error.error().stack));
  context.on('console', (line) => /Content.Security.Policy|Trusted/i.test(line.text()) && faults.push(line.text()));
  context.on(
    'request',
    (sent) => origins.includes(new URL(sent.url()).origin) || sent.url().startsWith('data:') || faults.push(sent.url()),
  );
  // These are not faults, since tests cause some on purpose, but they often explain a failure.
  const failures = [];
  context.on('requestfailed', (sent) => failures.push(`${sent.url()} ${sent.failure().errorText}`));
  context.on('response', (reply) => reply.status() >= 500 && failures.push(`${reply.url()} ${reply.status()}`));
  const page = await context.newPage();
  try {
    await page.goto(url);
    await use(page);
    expect(faults).toEqual([]);
  } catch (error) {
    throw new Error(
      `${error.stack}\n\nThe page showed:\n${await page.locator('body').ariaSnapshot()}\n${[...faults, ...failures].join('\n')}`,
      { cause: error },
    );
  } finally {
    await context.close();
  }
}

/** A customer with a session of their own, and the means to ask them things. */
export async function customer({ at = desk, subject = 'cus_1', ...scope } = {}) {
  const service = asService(at);
  const session_id = unique();
  const minted = await service.api.post('/v1/tokens', { subject, session_ids: [session_id], ...scope });
  expect(minted.status).toBe(201);
  return {
    session_id,
    token: minted.body.token,
    link: `${at.url}/#token=${minted.body.token}`,
    propose: (code, order, more) => propose(service, code, order, { session_id, ...more }),
    async ask(questions, more = {}) {
      const created = await service.api.post('/v1/clarifications', { session_id, questions, ...more });
      expect(created.status).toBe(201);
      const path = `/v1/clarifications/${created.body.id}`;
      return {
        id: created.body.id,
        read: async () => (await service.api.get(path)).body,
        send: (name, body = {}) => service.api.command(`${path}/${name}`, body),
      };
    },
  };
}

/** Lends a tab that is signed in with the service key, at the screen that `fragment` names. */
export const asOperator = (fragment, options, use) => withPage(`${desk.url}/#${fragment}&token=${KEY}`, options, use);

export const card = (page, text) => page.getByRole('article').filter({ hasText: text });
export const focused = (page) => page.evaluate('document.activeElement.tagName');
export const button = (scope, name) => scope.getByRole('button', { name, exact: true });

/**
 * Clicks a button until the page takes the click. A deciding button ignores a click just after it has moved, and on a
 * busy machine it can move between Playwright's check that it is enabled and the click.
 */
export async function press(scope, name, options = {}) {
  const target = button(scope, name);
  do await target.click(options);
  while (await target.page().evaluate('window.clickIgnored'));
}

export const sees = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();
export const gone = (locator) => locator.waitFor({ state: 'hidden' });
/** Waits until no deciding button is still ignoring clicks. */
export const settled = (page) => gone(page.locator('[aria-disabled=true]:not([data-busy]):visible').first());
export const holds = (box, text) => eventually(async () => expect(await box.inputValue()).toBe(text));

/** In light and dark, axe finds nothing serious. Nothing scrolls sideways, and on a phone each control fits a finger. */
export async function expectUsable(page) {
  if (!(await page.evaluate('!!window.axe'))) await page.evaluate(AXE);
  // Only colours differ in the dark, so the other rules run once.
  for (const [colorScheme, runOnly] of [['light'], ['dark', ['color-contrast', 'link-in-text-block']]]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(`axe.run(${JSON.stringify({ resultTypes: ['violations'], runOnly })})`);
    const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
    expect(serious.map(({ id, nodes }) => [colorScheme, id, nodes.map(({ html }) => html)])).toEqual([]);
  }
  const sideways = await page.locator('html, .screen, .log').evaluateAll((all) => {
    return all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className || each.tagName);
  });
  expect(sideways).toEqual([]);
  if (page.viewportSize().width > PHONE.viewport.width) return;
  const controls = page.locator(
    'button, select, textarea, summary, .choice, .parley-choice, .link, nav a, .origin a, input:not([type=radio], [type=checkbox])',
  );
  const small = await controls.filter({ visible: true }).evaluateAll((all) => {
    // Another test's card may have ended since these were found, which takes its controls off the page.
    return all
      .filter((each) => each.isConnected && Math.min(each.offsetWidth, each.offsetHeight) < 44)
      .map((each) => each.outerHTML);
  });
  expect(small).toEqual([]);
}
