import { join } from 'node:path';
import { digestOf } from '../../src/domain/shared/events';
import { gate } from '../actions/support';
import {
  AWKWARD,
  browserTest,
  button,
  card,
  customer,
  desk,
  expectUsable,
  focused,
  gone,
  holds,
  KEY,
  MARKUP,
  PHONE,
  press,
  sees,
  settings,
  shop,
  withPage,
} from '../console/support';
import { startProxy } from '../http/proxy';
import { eventually, unique, withParley } from '../support/parley';
import { Process, ROOT } from '../support/processes';

const sites = {};
const servers = [];
beforeAll(() =>
  Promise.all(
    ['18', '19'].map(async (major) => {
      const server = new Process(process.execPath, [join(ROOT, 'bench/react/site.mjs'), major, 'development']);
      servers.push(server);
      [, sites[major]] = await server.printed(/site is at (\S+)/);
    }),
  ),
);
afterAll(async () => {
  await Promise.all(servers.map((server) => server.kill()));
  // React says here what it dislikes about rendering on a server.
  expect(servers.map(({ output }) => output.replace(/The site is at.*\n/, ''))).toEqual(['', '']);
});

/** Lends somebody's own page, on another origin, and fails if React complains. */
async function withChat({ session_id, token }, { major = '19', options = {}, before, ...props }, use, expected = /^$/) {
  const all = { url: desk.url, token, sessionId: session_id, ...props };
  const address = `${sites[major]}?${encodeURIComponent(JSON.stringify(all))}`;
  const complaints = [];
  const prepare = async (context) => {
    context.on(
      'console',
      (line) => line.type() === 'error' && !/Failed to load/.test(line.text()) && complaints.push(line.text()),
    );
    await before?.(context);
  };
  await withPage(address, { ...options, prepare, api: all.url }, (page) => use(page, address));
  expect(complaints.filter((line) => !expected.test(line))).toEqual([]);
}
const settledOn = (page, statuses) =>
  eventually(async () => expect(await page.locator('#settled').textContent()).toBe(statuses));

for (const major of ['18', '19']) {
  browserTest(
    `React ${major}: a date is given through a reload, and a refund passes two tabs and a manager`,
    async () => {
      const kim = await customer({ subject: unique('cus') });
      const subject = (await desk.api.as(kim.token).get('/v1/me')).body.subject;
      await withChat(kim, { major, options: PHONE }, async (page, address) => {
        expect(await (await fetch(address)).text()).toContain('Offline: 0 waiting');
        await sees(page, 'Online: 0 waiting');
        expect(await page.evaluate('reactVersion')).toMatch(new RegExp(`^${major}\\.`));
        const asked = await kim.ask([{ title: MARKUP, prompt: AWKWARD, schema: { type: 'string', format: 'date' } }], {
          context: MARKUP,
        });
        await press(page, 'Send answer');
        await sees(page, 'Choose a date.');
        expect(await page.locator('article img, article b').count()).toBe(0);
        await expectUsable(page);
        await page.getByLabel('Your answer').fill('2027-03-01');
        await page.reload();
        await holds(page.getByLabel('Your answer'), '2027-03-01');
        await press(page, 'Send answer');
        await sees(page, 'Monday, March 1, 2027');
        expect(await focused(page)).toBe('ARTICLE');
        expect((await asked.read()).response.answers[0].value).toBe('2027-03-01');
        await settledOn(page, 'answered');

        const order = shop.order();
        const action = await kim.propose('staged', order, { customer: { id: subject } });
        const other = await page.context().newPage();
        await other.goto(address);
        await press(other, 'Decline');
        await other.getByLabel('Reason').fill('Let me think');
        await press(page, 'Confirm');
        await sees(other.getByRole('dialog'), `While you were writing: Confirmed by ${subject}.`);
        await holds(other.getByLabel('Reason'), 'Let me think');
        expect(await button(other, 'Yes, decline').count()).toBe(0);
        await expectUsable(other);
        await press(other, 'Close');
        await action.send('confirm', { by: 'mia', revision: 1 });
        for (const tab of [page, other]) await sees(tab, 'Refunded');
        await settledOn(page, 'answered,succeeded');
        await settledOn(other, 'succeeded');
        expect(order.ledger).toHaveLength(1);
      });
    },
  );
}

browserTest('one stream serves the page, and outlasts being dropped and an expired token', async () => {
  const kim = await customer();
  const proxy = await startProxy(() => desk.url);
  const streams = () => proxy.requests.filter(({ headers }) => headers.accept === 'text/event-stream').length;
  await Promise.all([1, 2, 3].map((n) => kim.ask([{ prompt: `Number ${n}?` }])));
  const mint = async (ttl_s) => (await customer({ session_ids: [kim.session_id], ttl_s })).token;
  await withChat(kim, { url: proxy.url }, async (page) => {
    await sees(page, 'Online: 3 waiting');
    await card(page, 'Number 1?').getByLabel('Your answer').fill('Half typed');
    await eventually(() => expect(streams()).toBe(1));
    proxy.dropConnections();
    await kim.ask([{ prompt: 'While it was dropped?' }]);
    await sees(page, 'While it was dropped?');

    await page.evaluate(`setToken('${await mint(2)}')`);
    await sees(page, 'Offline: 4 waiting');
    await (await kim.ask([{ prompt: 'While it was expired?' }])).send('cancel');
    await sees(page, 'Sign in again.');
    expect(await page.locator('article').count()).toBe(0);
    await page.evaluate(`setToken('${await mint(600)}')`);
    await sees(page, 'Online: 4 waiting, 1 ended');
    await press(card(page, 'Number 1?'), 'Send answer');
    await sees(page.locator('.parley-answer'), 'Half typed');
    await settledOn(page, 'cancelled,answered');

    await page.evaluate(`setToken('${(await customer({ subject: 'lee' })).token}')`);
    await sees(page, 'Online: 0 waiting, 0 ended');
  }).finally(() => proxy.close());

  let minted = 0;
  const before = (context) => context.exposeFunction('mint', () => mint(++minted === 1 ? 3 : 600));
  await withChat(kim, { mint: true, before }, async (page) => {
    await eventually(() => expect(minted).toBe(2));
    await kim.ask([{ prompt: 'With the second token?' }]);
    await sees(page, 'With the second token?');
    expect(minted).toBe(2);
  });
});

browserTest(
  'each kind of value has its control, in the words of the page, in a browser with no AbortSignal.any',
  async () => {
    const kim = await customer();
    const asked = await kim.ask([
      { prompt: 'How many?', schema: { type: 'integer', minimum: 0, maximum: 5 } },
      { prompt: 'How much?', schema: { type: 'number', default: 2.5 } },
      { prompt: 'Wrapped?', schema: { type: 'boolean' } },
      { prompt: 'When?', schema: { type: 'string', format: 'date-time' } },
      { prompt: 'Where to write?', schema: { type: 'string', format: 'email', title: 'E-mail' } },
    ]);
    const labels = { no: 'Nein', question: 'Frage', statuses: { answered: 'Beantwortet' } };
    const before = (context) => context.addInitScript('delete AbortSignal.any');
    await withChat(kim, { labels, before, options: { ...PHONE, timezoneId: 'Asia/Kolkata' } }, async (page) => {
      const box = (prompt) => page.getByRole('group', { name: prompt }).locator('input');
      await box('How many?').fill('6');
      await box('How much?').fill('1,200');
      await box('Where to write?').fill('kim@');
      await press(page, 'Send answers');
      await sees(page.getByRole('alert'), 'Give a whole number from 0 to 5.');
      for (const text of ['no commas', 'Choose an option.', 'Choose a date and time.', 'Give an e-mail'])
        await sees(page, text);
      await expectUsable(page);
      await box('How many?').fill('0');
      await box('How much?').fill('12.50');
      await page.getByLabel('Nein').check();
      await box('When?').fill('2027-03-01T09:30');
      await page.getByLabel('E-mail').fill('kim@example.com');
      await press(page, 'Send answers');
      await sees(page, 'Beantwortet by cus_1');
      const values = (await asked.read()).response.answers.map(({ value }) => value);
      expect(values).toEqual([0, 12.5, false, '2027-03-01T09:30:00+05:30', 'kim@example.com']);
      expect((await page.locator('.parley-answer').allTextContents()).slice(0, 3)).toEqual(['0', '12.5', 'Nein']);
      // The tall form is gone, and so is its space.
      await eventually(async () => {
        const [whole, outcome] = await Promise.all(
          ['article', 'article > [role=status]'].map((it) => page.locator(it).boundingBox()),
        );
        expect(whole.y + whole.height - outcome.y - outcome.height).toBeLessThan(40);
      });
      await kim.ask([{ prompt: 'Still listening?' }]);
      await page.getByRole('article', { name: 'Frage: Still listening?' }).waitFor();
    });
  },
);

browserTest("whoever signs in after a `null` token does not inherit the last person's", async () => {
  const [kim, lee] = [await customer(), await customer({ subject: 'lee' })];
  await kim.ask([{ prompt: 'For Kim?' }]);
  await lee.ask([{ prompt: 'For Lee?' }]);
  let signedIn = kim;
  const before = (context) => context.exposeFunction('mint', () => signedIn.token);
  await withChat({}, { mint: true, before }, async (page) => {
    await sees(page, 'For Kim?');
    await page.evaluate('setToken(null)');
    await gone(page.getByText('For Kim?'));
    signedIn = lee;
    await page.evaluate('setToken(undefined)');
    await sees(page, 'For Lee?');
    expect(await page.locator('article').count()).toBe(1);
  });
});

browserTest("an erased customer's own page keeps no card", async () => {
  const id = unique('cus');
  const kim = await customer({ subject: id });
  await kim.ask([{ prompt: 'Your address?' }], { customer: { id } });
  await withChat(kim, {}, async (page) => {
    await sees(page, 'Your address?');
    await desk.api.as(KEY).post('/v1/erasures', { subject: id });
    await gone(page.getByText('Your address?'));
  });
});

browserTest('a time that the clocks skip is refused with the reason', async () => {
  const kim = await customer();
  await kim.ask([{ prompt: 'When?', schema: { type: 'string', format: 'date-time' } }]);
  await withChat(kim, { options: { timezoneId: 'Europe/Berlin' } }, async (page) => {
    await page.getByLabel('Your answer').fill('2027-03-28T02:30');
    await press(page, 'Send answer');
    await sees(page, 'The clocks skip this time');
  });
});

browserTest('with no worker, one click is told as one confirmation, however often it was repeated', async () => {
  await withParley(settings, {}, async (at) => {
    const kim = await customer({ at });
    const action = await kim.propose('refund', shop.order());
    await withChat(kim, { url: at.url }, async (page) => {
      await sees(page, 'Online: 1 waiting');
      await at.stopWorker();
      await press(page, 'Confirm');
      await eventually(async () => expect((await action.read()).processing.length).toBeGreaterThan(1));
      await page.reload();
      await sees(page, 'Received “confirm”');
      expect(await page.getByText('Received “confirm”').count()).toBe(1);
    });
  });
});

browserTest('a card by itself says that Parley does not answer, or that the token is refused', async () => {
  const kim = await customer();
  const { id } = await kim.ask([{ prompt: 'Anybody there?' }]);
  const before = (context) => context.route('**/v1/me', (route) => route.abort());
  await withChat(
    kim,
    { before, cardId: id },
    async (page) => {
      await sees(page, 'Parley is not answering.');
      await page.context().unrouteAll();
      await sees(page, 'Anybody there?');
      await page.evaluate("setToken('expired')");
      await sees(page, 'Sign in again.');
    },
    /refused the page/,
  );
});

browserTest('no control character can draw $001 as $100', async () => {
  const kim = await customer();
  const disguised = '$\u202e001\u202c';
  await kim.ask([{ prompt: `Is ${disguised} right?`, options: [`Yes, ${disguised}`, 'No'] }]);
  await kim.propose('pay', { id: unique() }, { executor: 'caller', arguments: {}, prompt: `Pay ${disguised}?` });
  await withChat(kim, {}, async (page) => {
    for (const text of ['Is $⟨U+202E⟩001', 'Yes, $⟨U+202E⟩001', 'Pay $⟨U+202E⟩001']) await sees(page, text);
    expect(await page.locator('main').textContent()).not.toContain('\u202e');
  });
});

browserTest('a tool is allowed for the session, and its next call needs no click', async () => {
  const kim = await customer();
  const write = (path) =>
    kim.propose('files.write_file', { id: path }, { executor: 'caller', arguments: { path, content: MARKUP } });
  await write(unique('first'));
  await withChat(kim, {}, async (page) => {
    await press(page, 'Allow for this session');
    await settledOn(page, 'approved');
    const second = unique('second');
    await write(second);
    await sees(card(page, second), 'Confirmed by cus_1, who allowed it for the session');
    expect(await page.locator('article img').count()).toBe(0);
  });
});

browserTest('a card says that it is over a limit, a repeat, on hold, submitted or in error', async () => {
  const bank = gate();
  const payout = {
    ...shop.actions[0],
    code: 'payout',
    approval: [],
    limits: [{ name: 'daily', sum: () => 120, windowS: 86_400, max: 100, over: [{ by: 'customer' }] }],
    execute: () => bank.opened.then(() => ({ outcome: 'pending', message: 'On its way' })),
    reconcile: undefined,
  };
  await withParley({ ...settings, actions: [payout] }, {}, async (at) => {
    const kim = await customer({ at });
    const service = at.api.as(KEY);
    const order = shop.order();
    const action = await kim.propose('payout', order);
    const pause = await service.post('/v1/pauses', { reason: 'A secret audit', by: 'sam' });
    await withChat({ ...kim, token: KEY }, { url: at.url }, (page) =>
      sees(page, 'Over the limit “daily” of 100, by 20.'),
    );
    await withChat(kim, { url: at.url }, async (page) => {
      await sees(page, 'Over the limit “daily”.');
      await press(page, 'Confirm');
      await sees(page, 'This is approved, but on hold');
      await fetch(`${at.url}/v1/pauses/${pause.body.id}`, {
        method: 'DELETE',
        headers: { authorization: `Bearer ${KEY}` },
      });
      await gone(page.getByText('on hold for now'));
      bank.open();
      for (const text of [/^Submitted$/, 'On its way', '1 waiting']) await sees(page, text);
      await action.send('resolve', { outcome: 'errored', message: 'Half of it bounced', by: 'sam' });
      for (const text of ['Ended in an error', 'Half of it bounced']) await sees(page, text);
      await settledOn(page, 'submitted,errored');
      await kim.propose('payout', order);
      await sees(page, /The same was already done at .* Confirming does it again\./);
    });
  });
});

browserTest('with no journal the page polls', async () => {
  await withParley({ ...settings, guards: undefined, journal: false }, {}, async (at) => {
    const kim = await customer({ at });
    await withChat(kim, { url: at.url }, async (page) => {
      await sees(page, 'Online: 0 waiting');
      await kim.ask([{ prompt: 'Your name?' }]);
      await page.getByLabel('Your answer').fill('Kim');
      await press(page, 'Send answer');
      await sees(page, 'Online: 0 waiting, 1 ended');
      await settledOn(page, 'answered');
    });
  });
});

browserTest(
  "an erased request leaves a manager's page, also one that was hidden, and only who asks is told",
  async () => {
    const [id, manager] = [unique('cus'), unique('staff')];
    const [kim, mia] = await Promise.all([customer({ subject: id }), customer({ subject: manager })]);
    const asked = await kim.ask([{ prompt: 'Trust them?' }], { customer: { id }, to: [`user:${manager}`] });
    await asked.send('decline', { by: manager });
    const service = desk.api.as(KEY);
    const { next_cursor: after } = (await service.get('/v1/events?after=now')).body;
    const told = async (type) =>
      (await service.get(`/v1/events?after=${after}&limit=1000&type=${type}`)).body.items.filter(
        (event) => event.type === 'resource.erased',
      );
    await withChat({ token: mia.token }, {}, async (page) => {
      const setHidden = (value) =>
        page.evaluate(
          `Object.defineProperty(document, 'hidden', { value: ${value}, configurable: true }); document.dispatchEvent(new Event('visibilitychange'))`,
        );
      await sees(page, 'Trust them?');
      await setHidden(true);
      await service.post('/v1/erasures', { subject: id });
      await eventually(async () =>
        expect((await told('resource.erased')).map(({ data }) => data)).toEqual([{ digests: [digestOf(asked.id)] }]),
      );
      await sees(page, 'Trust them?');
      await setHidden(false);
      await sees(page, 'Online: 0 waiting, 0 ended');
    });
    expect(await told('*')).toEqual([]);
  },
);
