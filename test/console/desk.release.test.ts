import { openRoom } from '../rooms/support';
import { eventually, unique, withParley } from '../support/parley';
import {
  asOperator,
  asService,
  browserTest,
  button,
  card,
  customer,
  desk,
  expectUsable,
  gone,
  holds,
  KEY,
  PHONE,
  press,
  sees,
  settings,
  shop,
  withPage,
} from './support';

/* Longer scenes in Chromium, each with several people or tabs. */

const row = (page, text) => page.getByRole('listitem').filter({ hasText: text });
const tab = (page, name) => page.getByRole('navigation', { name: 'Screens' }).getByRole('link', { name });

browserTest('an operator pauses, resumes, reads the limits and revokes, and a person revokes their own', async () => {
  const day = { sum: ({ amount }) => amount, windowS: 86_400, over: [{ by: 'group:managers' }] };
  const limits = [
    { ...day, name: 'all-day', max: 5000 },
    { ...day, name: 'customer-day', per: 'customer', max: 120 },
    { name: 'hourly', windowS: 3600, max: 25, over: 'refuse' },
  ];
  const actions = [{ ...shop.actions[0], remember: true, limits }];
  await withParley({ ...settings, actions }, {}, async (at) => {
    const { api } = asService(at);
    const give = async (subject) => {
      const person = await customer({ at, subject });
      const action = await person.propose('refund', shop.order(), { customer: { id: subject } });
      await action.send('confirm', { by: subject, remember_s: 8 * 3600 });
      return person;
    };
    const [kim, lee] = await Promise.all(['kim', 'lee', ...Array.from({ length: 19 }, (_, n) => `cus_${n}`)].map(give));
    const granted = async () => (await api.get('/v1/grants')).body.items.map(({ by }) => by);
    await eventually(async () => expect(await granted()).toHaveLength(21));
    const large = shop.order();
    await lee.propose('refund', large, { customer: { id: 'lee' }, arguments: { order_id: large.id, amount: 145.5 } });

    await withPage(`${at.url}/#controls&token=${KEY}`, PHONE, async (page) => {
      await sees(page, '22 of 25');
      await press(page, 'Show more');
      await eventually(async () => expect(await button(page, 'Revoke').count()).toBe(21));
      await press(page, 'Pause…');
      await page.getByLabel('Only some').check();
      await page.getByLabel('Codes').fill('refnud');
      await sees(page, 'No configured action matches refnud.');
      await press(page, 'Pause now');
      await sees(page, 'Say why');
      await expectUsable(page);
      await page.getByLabel('Codes').fill('refund, bank.*');
      await page.getByLabel('Reason').fill('The provider is paying <b>twice</b>, see the incident channel');
      await press(page, 'Pause now');
      await gone(page.getByRole('dialog'));
      await button(page, 'Resume').waitFor();
      await expectUsable(page);
      const held = await kim.propose('refund', shop.order(), { customer: { id: 'kim' } });
      await eventually(async () => expect(await held.read()).toMatchObject({ status: 'approved', paused: true }));

      await tab(page, 'Inbox').click();
      await card(page, large.id).waitFor();
      await page.getByRole('link', { name: 'Paused: refund and bank.* · The provider is paying <b>twice</b>' }).click();
      await page.getByLabel('For a customer').fill('lee');
      await sees(page, 'Over by 30.5');
      await gone(row(page, 'kim allowed'));
      await expectUsable(page);
      await press(row(page, 'lee allowed'), 'Revoke');
      await sees(page, 'None is in force.');
      await press(page, 'Resume');
      await press(page, 'Yes, resume');
      await gone(page.locator('.paused'));
      await held.reaches('succeeded');
    });
    await withPage(`${kim.link}&controls`, PHONE, async (page) => {
      await sees(page, 'You allowed');
      expect(await page.getByRole('main').getByRole('button').allTextContents()).toEqual(['Revoke']);
      await expectUsable(page);
      await press(page, 'Revoke');
      await sees(page, 'None is in force.');
    });
    expect((await granted()).filter((by) => !by.startsWith('cus_'))).toEqual([]);
  });
});

browserTest('two operators edit one room, and neither undoes the other unawares', async () => {
  const { api } = asService();
  const room = await openRoom(asService());
  await asOperator(`room=${room.id}`, PHONE, async (page) => {
    await press(page, 'Edit');
    await page.getByLabel('Room name').fill('Renamed');
    await page.getByLabel('Role').first().fill('Answers questions about refunds, charges and invoices');
    await page.getByLabel('mentions nobody').selectOption({ index: 1 });
    await page.keyboard.press('Escape');
    await press(page, 'Keep editing');
    await holds(page.getByLabel('Room name'), 'Renamed');
    await expectUsable(page);
    const members = [...room.body.members, { handle: 'zoe', agent: 'safe' }];
    await api.patch(room.path, { members, name: 'Theirs', purpose: 'Kept' });
    await press(page, 'Save');
    await sees(page, 'somebody else renamed the room to “Theirs”');
    expect((await api.get(room.path)).body.name).toBe('Theirs');
    await press(page, 'Save');
    await gone(page.getByRole('dialog'));
    expect((await api.get(room.path)).body).toMatchObject({
      name: 'Renamed',
      purpose: 'Kept',
      follow_ups: 'lead',
      members: [{ role: expect.stringContaining('refunds') }, {}, {}, { handle: 'zoe' }],
    });

    // Theirs comes after the form has read the room, as when both wait for a worker.
    await press(page, 'Edit');
    await page.getByLabel('Role').first().fill('Mine');
    const more = [...(await api.get(room.path)).body.members, { handle: 'yan', agent: 'safe' }];
    await page.route(`**${room.path}`, async (route) => {
      if (route.request().method() === 'PATCH' && more.length > 0)
        await api.patch(room.path, { members: more.splice(0) });
      await route.continue();
    });
    await press(page, 'Save');
    await sees(page, 'so nothing was');
    await press(page, 'Save');
    await gone(page.getByRole('dialog'));
    expect((await api.get(room.path)).body.members).toMatchObject([{ role: 'Mine' }, {}, {}, {}, { handle: 'yan' }]);
    await press(page, 'Sign out');
    await eventually(async () => expect(await page.title()).toBe('Parley'));
  });
});

browserTest('messages that were written with the network down are sent after the room was left', async () => {
  const room = await openRoom(asService());
  const kim = await customer({ subject: 'kim', room_ids: [room.id] });
  await withPage(`${kim.link}&room=${room.id}`, {}, async (page) => {
    const box = page.getByRole('textbox', { name: 'Message' });
    await box.waitFor();
    await page.context().setOffline(true);
    for (const text of ['ok', 'ok', 'bye']) await box.fill(text).then(() => box.press('Enter'));
    await sees(page, 'Not sent yet. Trying again…');
    await tab(page, 'Inbox').click();
    await page.context().setOffline(false);
    const posted = (await room.until('message.user', 3)).filter(({ kind }) => kind === 'message.user');
    expect(posted.map(({ payload }) => payload.text)).toEqual(['ok', 'ok', 'bye']);
    await page.goBack();
    await eventually(async () =>
      expect(await page.locator('.message .text').allTextContents()).toEqual(['ok', 'ok', 'bye']),
    );
  });
});

browserTest(
  'the box answers a waiting question, a mention leaves it waiting, and a marker leads to a proposal',
  async () => {
    const order = shop.order();
    const script = ({ member, resumed }) => {
      if (member.id === 'linus') return `It is on its way.\n\n${'Another line\n'.repeat(14)}`;
      if (!resumed) return { ask: { questions: [{ prompt: 'Which order?' }] }, state: 'asked' };
      return resumed.state ? { propose: { code: 'refund', arguments: { order_id: order.id } } } : 'Refunded.';
    };
    const agents = { scripted: { ...settings.agents.scripted, actions: ['refund'] } };
    await withParley({ ...settings, agents }, {}, async (at) => {
      const room = await openRoom(asService(at), script);
      const kim = await customer({ at, subject: 'kim', room_ids: [room.id] });
      await withPage(`${kim.link}&room=${room.id}`, PHONE, async (page) => {
        const box = page.getByRole('textbox', { name: 'Message' });
        await box.fill('@ada a refund, please');
        await box.press('Enter');
        await sees(page, 'This will count as the answer to ada’s question.');
        await expectUsable(page);
        await box.fill('@linus where is my parcel?');
        await sees(page, 'This does not settle ada’s question, which keeps waiting.');
        await box.press('Enter');
        await sees(page, 'It is on its way.');
        await button(page, 'Send answer').waitFor();

        const { waiting_on } = (await room.until('turn.waiting')).find(({ kind }) => kind === 'turn.waiting').payload;
        // Sent, and then the reader looks back.
        await page.route(
          '**/messages',
          async (route) => {
            await page.locator('.log').evaluate(
              (log) =>
                new Promise((done) => {
                  log.addEventListener('scroll', () => log.scrollTop === 0 && done());
                  log.scrollTo(0, 0);
                }),
            );
            await route.continue();
          },
          { times: 1 },
        );
        await box.fill(order.id);
        await box.press('Enter');
        await page.locator('.marker.below').getByText('A thread is waiting for a decision').waitFor();
        expect((await asService(at).api.get(`/v1/clarifications/${waiting_on}`)).body.status).toBe('answered');
        await expectUsable(page);
        await press(page, 'A thread is waiting for a decision');
        await gone(page.locator('.marker button'));
        await box.fill('@ada yes');
        await sees(page, 'A yes or a no here decides ada’s proposal.');
        await box.press('Enter');
        await sees(page, 'Refunded.');
        expect(order.ledger).toHaveLength(1);
      });
    });
  },
);

browserTest('an erasure takes cards and messages from other tabs, and its report is true', async () => {
  const [id, manager] = [unique('cus'), 'max'];
  const room = await openRoom(asService());
  await room.post('My address is 1 Elm Road', { by: id });
  await room.post('Mine is 2 Oak Road', { by: `guest-${id}` });
  const [kim, lee] = await Promise.all([customer({ subject: id }), customer({ subject: 'lee' })]);
  await kim.ask([{ prompt: 'Which floor?' }], { customer: { id } });
  const [approved, declined] = [shop.order(), shop.order()];
  for (const [order, command] of [
    [approved, 'confirm'],
    [declined, 'decline'],
  ]) {
    const action = await lee.propose('staged', order, { customer: { id: 'lee' } });
    await action.send('confirm', { by: 'lee', revision: 1 });
    expect((await action.send(command, { by: manager, ...(command === 'confirm' && { revision: 1 }) })).status).toBe(
      200,
    );
  }
  await asOperator(`inbox&q=${id}`, {}, (inbox) =>
    asOperator(`room=${room.id}`, {}, (talk) =>
      asOperator('rooms', PHONE, async (page) => {
        async function erase(subject) {
          await page.goto(`${desk.url}/#customer=${subject}`);
          await sees(page, subject);
          await press(page, 'Erase…');
          await page.getByLabel('Type the customer’s id').fill(subject);
          await press(page, 'Erase for good');
        }
        await Promise.all([sees(inbox, 'Which floor?'), sees(talk, '1 Elm Road')]);
        await erase(id);
        await Promise.all([gone(inbox.getByRole('article')), gone(talk.getByText('1 Elm Road'))]);
        await sees(page, '1 item was erased');
        await page.getByRole('link', { name: room.body.name }).waitFor();
        await sees(talk, '2 Oak Road');
        await erase(`guest-${id}`);
        await gone(talk.getByText('2 Oak Road'));
        await erase(`${id}x`);
        await sees(page, 'Nothing was found.');
        await erase(manager);
        await sees(row(page, approved.id), 'This person confirmed it');
        await sees(row(page, declined.id), 'This person declined it');
        await expectUsable(page);
        await page.getByRole('link', { name: declined.id }).click();
        await sees(page, 'Timeline');
      }),
    ),
  );
});

browserTest('with no auth a link shows one person’s view, whose badge counts only what waits for them', async () => {
  await withParley({ ...settings, auth: undefined }, {}, async (at) => {
    const session_id = unique();
    const ask = (prompt, more) => at.api.post('/v1/clarifications', { session_id, questions: [{ prompt }], ...more });
    await Promise.all([ask('For whoever is here?'), ask('For lee?', { customer: { id: 'lee' } })]);
    const body = { session_id, code: 'staged', arguments: { order_id: shop.order().id }, customer: { id: 'kim' } };
    expect((await at.api.post('/v1/actions', body)).status).toBeLessThan(300);
    await withPage(`${at.url}/#token=as:kim,${session_id}`, PHONE, async (page) => {
      const titled = (title) => eventually(async () => expect(await page.title()).toBe(title));
      await sees(page, '3 waiting');
      await titled('(2) Inbox · Parley');
      await press(page, 'Confirm');
      await titled('(1) Inbox · Parley');
      await expectUsable(page);
      await page.getByLabel('Waiting for me').check();
      await sees(page, '1 found');
      await sees(page, 'For whoever is here?');
      await page.goto(`${at.url}/#token=as:mia`);
      await sees(page, '1 waiting');
      await button(page, 'Confirm').waitFor();
    });
  });
  expect((await desk.api.as('as:kim').get('/v1/me')).status).toBe(401);
});
