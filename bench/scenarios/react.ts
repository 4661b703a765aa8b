import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import type { Request } from 'playwright-core';
import { launchChromium } from '../browser';
import { median, noTarget, repeat, show, type Figure } from '../measure';
import { Child } from '../processes';
import type { Rig } from '../rig';

const CARDS = 30;
const ENDED = 200;
const MOST_MS = 300;
const WATCH_MS = 10_000;

/** Notes in the page when each card's button is first there, by the clock that this process reads too. */
const NOTE_ARRIVALS = `globalThis.arrivals = {};
  new MutationObserver(() => {
    for (const card of document.querySelectorAll('article:has(button)')) arrivals[card.ariaLabel] ??= Date.now();
  }).observe(document, { subtree: true, childList: true });`;

/** The React cards in Chromium, on another origin's page. */
export async function page(rig: Rig): Promise<Figure[]> {
  const browser = await launchChromium();
  if (!browser) return [noTarget('The React cards', 'skipped: there is no Chromium')];
  const server = new Child(
    process.execPath,
    [join(__dirname, '../react/site.mjs'), '19', 'production'],
    rig.folder,
    {},
  );
  const [, site = ''] = await server.printed(/site is at (\S+)\//);
  const { api } = await rig.deploy({ config: join(__dirname, 'react.config.mjs'), env: { BENCH_SITE: site } });
  const ask = (session_id: string, n: number) =>
    api.post('/v1/clarifications', { session_id, questions: [{ prompt: `${n}?` }] });
  try {
    const tab = await browser.newPage();
    await tab.addInitScript(NOTE_ARRIVALS);
    async function open(sessionId: string, ended: number): Promise<void> {
      await tab.goto(`${site}/?${encodeURIComponent(JSON.stringify({ url: api.url, sessionId }))}`);
      await tab.getByText(`Online: 0 waiting, ${ended} ended`).waitFor({ timeout: 120_000 });
    }

    await open('live', 0);
    const delays = await repeat(CARDS, 1, async (n) => {
      const began = Date.now();
      const { id } = await ask('live', n);
      const arrival = await tab.waitForFunction(`arrivals['Question: ${n}?']`, undefined, { polling: 50 });
      await api.post(`/v1/clarifications/${id}/cancel`);
      await pause(100 + Math.random() * 100);
      return Number(await arrival.jsonValue()) - began;
    });

    await repeat(ENDED, 8, async (n) => api.post(`/v1/clarifications/${(await ask('long', n)).id}/decline`));
    await tab.goto('about:blank');
    const underWay = new Set<Request>();
    let sent = 0;
    tab.on('request', (request) => request.url().startsWith(api.url) && underWay.add(request) && sent++);
    for (const ending of ['requestfinished', 'requestfailed'] as const)
      tab.on(ending as 'request', (request) => underWay.delete(request));
    await open('long', ENDED);
    await tab
      .locator('article')
      .nth(ENDED - 1)
      .getByText('Declined')
      .first()
      .waitFor();
    await pause(1000);
    const toLoad = sent;
    await pause(WATCH_MS);
    return [
      {
        work: 'From sending a create until its React card is on the page, p50',
        measured: `${show(median(delays))} ms`,
        target: `at most ${MOST_MS} ms`,
        met: median(delays) <= MOST_MS,
      },
      {
        work: `Connections held by a page with ${ENDED} ended requests`,
        measured: `${underWay.size}; ${toLoad} requests to load, and ${sent - toLoad} in the next ${WATCH_MS / 1000} s`,
        target: '1',
        met: underWay.size === 1 && sent === toLoad,
      },
    ];
  } finally {
    await browser.close();
  }
}
