import { ActionRefusedError } from '../../../src';
import { gate } from '../../actions/support';
import { eventually, unique } from '../../support/parley';
import {
  asOperator,
  asService,
  AWKWARD,
  browserTest,
  button,
  card,
  customer,
  expectUsable,
  focused,
  gone,
  holds,
  MARKUP,
  PHONE,
  press,
  sees,
  settled,
  shop,
  withPage,
} from '../support';

const TEA = [{ prompt: 'Tea or coffee?', options: ['Tea', 'Coffee'] }];

browserTest('questions appear live on a phone, stay text, and take options, several choices and words', async () => {
  const kim = await customer();
  await withPage(kim.link, PHONE, async (page) => {
    await sees(page, 'Nothing is waiting for you');
    const asked = await kim.ask(
      [
        {
          prompt: 'Which day?',
          options: ['Monday', { label: 'Friday', description: AWKWARD }],
          allow_custom_text: false,
        },
        { prompt: 'Which parcels?', options: ['Small', 'Large', 'Odd'], multiple: true, allow_custom_text: false },
        { title: MARKUP, prompt: AWKWARD },
      ],
      { context: AWKWARD, require_ack: true, ack_timeout_s: 600, timeout_s: 3600 },
    );
    await sees(page, /^5\d min left$/);
    await press(page, 'Send answers');
    await sees(page, 'Write an answer.');
    expect(await page.locator('article img, article b').count()).toBe(0);
    expect(await page.locator('legend .prompt').last().textContent()).toBe(AWKWARD);
    await expectUsable(page);

    for (const label of ['Monday', 'Friday', 'Odd', 'Large', 'Small', 'Large']) await page.getByLabel(label).click();
    await page.getByLabel('Your answer').fill('门口 🙂');
    await press(page, 'Send answers');
    await sees(page, 'Waiting for the agent to pick this up.');
    expect((await asked.read()).response).toMatchObject({
      by: 'cus_1',
      answers: [{ selected_labels: ['Friday'] }, { selected_labels: ['Small', 'Odd'] }, { custom_text: '门口 🙂' }],
    });
    await asked.send('delivery', { state: 'confirmed', waiter: 'w' });
    await sees(page, 'The agent has received this.');
  });
});

browserTest('the keyboard alone answers one question and declines the next, and never loses its place', async () => {
  const kim = await customer();
  const first = await kim.ask(TEA);
  const second = await kim.ask([{ prompt: 'Your PIN?' }]);
  await withPage(kim.link, {}, async (page) => {
    await page.getByLabel('Tea', { exact: true }).waitFor();
    await page.getByLabel('Your answer').waitFor();
    await settled(page);
    const type = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await page.getByLabel('Tea', { exact: true }).focus();
    await type('ArrowDown', 'Enter');
    await sees(page, 'Answered by cus_1');
    expect(await focused(page)).toBe('ARTICLE');
    await type('Tab', 'Tab', 'Tab', 'Tab', 'Tab', 'Enter');
    await page.getByLabel('Reason for declining').waitFor();
    await page.keyboard.type('Private');
    await settled(page);
    await type('Tab', 'Enter');
    await sees(page, 'Declined by cus_1');
    expect((await first.read()).response.answers[0].selected_labels).toEqual(['Coffee']);
    expect(await second.read()).toMatchObject({ status: 'declined', response: { reason: 'Private' } });
  });
});

browserTest('of two tabs that race on one question, the loser shows the answer that won', async () => {
  const kim = await customer();
  const asked = await kim.ask(TEA);
  await withPage(kim.link, {}, async (one) => {
    const two = await one.context().newPage();
    await two.goto(kim.link);
    const bystander = await one.context().newPage();
    await bystander.goto(kim.link);
    await bystander.getByLabel('Coffee', { exact: true }).check();
    const tabs = { milk: one, lemon: two };
    // Neither answer leaves the browser until both have been sent.
    const both = gate();
    let sent = 0;
    await one.context().route('**/answer', async (route) => {
      if (++sent === 2) both.open();
      await both.opened;
      await route.continue();
    });
    for (const [words, tab] of Object.entries(tabs)) {
      await tab.getByLabel('In your own words').fill(words);
      await press(tab, 'Send answer');
    }
    const won = await eventually(async () => (await asked.read()).response.answers[0].custom_text);
    const lost = won === 'milk' ? 'lemon' : 'milk';
    await sees(tabs[lost], 'Somebody else answered first, so yours was not used.');
    await sees(bystander, 'Somebody else answered first');
    await sees(tabs[lost], 'What you had typed');
    await sees(tabs[lost], lost);
    for (const tab of [one, two]) expect(await tab.locator('.answer').textContent()).toBe(won);
    expect(await tabs[won].getByText('answered first').count()).toBe(0);
  });
});

browserTest('a withdrawn question says so, and so does one that expired before its link was opened', async () => {
  const kim = await customer();
  const brief = await kim.ask([{ prompt: 'Quick?' }], { timeout_s: 0.2 });
  const asked = await kim.ask(TEA);
  await eventually(async () => expect((await brief.read()).status).toBe('expired'));
  await withPage(kim.link, {}, async (page) => {
    await sees(card(page, 'Quick?'), 'This question expired before it was answered.');
    await page.getByLabel('In your own words').fill('Half a thought');
    await asked.send('cancel', { reason: 'Found it out' });
    for (const text of ['This question was withdrawn', 'Found it out', 'Half a thought']) await sees(page, text);
    expect(await page.getByRole('textbox').count()).toBe(0);
    await press(page, 'Clear finished');
    await sees(page, 'Nothing is waiting for you');
    await sees(page.locator('.earlier'), 'Found it out');
  });
});

browserTest("time left goes by the server's clock, however wrong the phone's is", async () => {
  const kim = await customer();
  await kim.ask(TEA, { timeout_s: 3600 });
  await withPage(kim.link, {}, async (page) => {
    await page.clock.setSystemTime(Date.now() + 86_400_000);
    await page.reload();
    await sees(page, /^(5\d min|1 h) left$/);
    expect(await page.evaluate('Date.now()')).toBeGreaterThan(Date.now() + 80_000_000);
  });
});

browserTest('a failed send keeps what was typed, through a reload too', async () => {
  const kim = await customer();
  const asked = await kim.ask(TEA);
  await withPage(kim.link, {}, async (page) => {
    const box = page.getByLabel('In your own words');
    await box.fill('🙂'.repeat(2001));
    await press(page, 'Send answer');
    await sees(page, 'Shorten it by 1 character.');
    await box.fill('Water, please');
    await page.context().setOffline(true);
    await press(page, 'Send answer');
    await sees(page, 'This may not have been sent.');
    await sees(page, 'Reconnecting');
    await page.context().setOffline(false);
    await gone(page.getByText('Reconnecting'));
    await page.reload();
    await holds(box, 'Water, please');
    await press(page, 'Send answer');
    await sees(page, 'Answered by');
    expect((await asked.read()).response.answers[0].custom_text).toBe('Water, please');
  });
});

browserTest('a confirmation shows its exact prompt, and follows the action to its outcome', async () => {
  const kim = await customer();
  const bank = gate();
  const prompt = `Refund  $5?\n\n${AWKWARD.repeat(5)}`;
  const order = shop.order({ preview: () => prompt, execute: (ctx) => bank.opened.then(() => order.commit(ctx)) });
  const other = shop.order();
  await Promise.all([kim.propose('refund', order), kim.propose('refund', other)]);
  await withPage(kim.link, PHONE, async (page) => {
    await press(card(page, other.id), 'Decline');
    await page.getByLabel('Reason').fill('Keeping it');
    await press(page, 'Yes, decline');
    await sees(card(page, other.id), 'Keeping it');
    await sees(card(page, other.id), 'This was declined, and nothing was changed.');
    const refund = card(page, 'Refund $5?');
    await button(refund, 'Confirm').waitFor();
    expect(await refund.locator('.prompt').innerText()).toBe(prompt);
    await expectUsable(page);
    await press(refund, 'Confirm', { clickCount: 2 });
    await sees(refund, /^Confirmed$/);
    bank.open();
    await sees(refund, 'Refunded');
    expect([order.ledger.length, other.ledger.length]).toEqual([1, 0]);
  });
});

browserTest('a customer gets no buttons for another’s refund, and a hook’s refusal is told in its place', async () => {
  const stranger = await customer({ subject: 'cus_2' });
  const [theirs, guarded] = [shop.order(), shop.order()];
  await Promise.all([stranger.propose('refund', theirs), stranger.propose('guarded', guarded)]);
  await withPage(stranger.link, {}, async (page) => {
    await sees(card(page, theirs.id), 'Only its customer can confirm this.');
    expect(await card(page, theirs.id).getByRole('button').count()).toBe(0);
    await press(card(page, guarded.id), 'Confirm');
    await sees(page, 'This person may not confirm this action.');
  });
});

browserTest('a full inbox is counted, searched and ordered by urgency, and arrivals move nothing', async () => {
  const kim = await customer();
  const askMany = (from, count) =>
    Promise.all(
      Array.from({ length: count }, (_, n) =>
        kim.ask([{ prompt: `Number ${from + n || 'zero'}?` }], { timeout_s: 90_000 - (from + n) * 600 }),
      ),
    );
  const [oldest] = await askMany(0, 27);
  await withPage(kim.link, {}, async (page) => {
    const prompts = () => page.locator('article .prompt').allTextContents();
    await sees(page, '27 waiting, most urgent first');
    const shown = await prompts();
    expect([shown.length, shown[0], await page.title()]).toEqual([25, 'Number 26?', '(27) Inbox · Parley']);

    const requests = [];
    page.on('request', (request) => requests.push(new URL(request.url()).pathname));
    const arrivals = await askMany(27, 3);
    await sees(page, '30 waiting');
    await sees(page, 'Number 29?');
    expect((await prompts()).slice(0, 25)).toEqual(shown);
    // No card below the fold is read by itself, and the stream that was open is still the only one.
    expect(requests.filter((path) => path === '/v1/events' || arrivals.some(({ id }) => path.endsWith(id)))).toEqual(
      [],
    );
    await press(page, 'Sort again');
    await eventually(async () => expect((await prompts())[0]).toBe('Number 29?'));

    await page.getByRole('searchbox').fill('NUMBER ZERO?');
    await sees(page, '1 found');
    await page.getByLabel('Your answer').fill('Found you');
    await press(page, 'Send answer');
    await sees(page, 'Answered by');
    expect((await oldest.read()).status).toBe('answered');
    await page.getByRole('searchbox').fill('');
    await sees(page, '29 waiting');
    await page.reload();
    await sees(page.locator('.earlier'), 'Found you');
    await press(page, 'Show more');
    await sees(page, 'Number 1?');
  });
});

browserTest('an operator reads a long session id and the metadata, and follows the session’s link', async () => {
  const session_id = `${unique()}-${'long'.repeat(30)}`;
  await (await customer()).ask(TEA, { session_id, metadata: { ticket: 'T-77' } });
  await asOperator(`inbox&q=${session_id}`, PHONE, async (page) => {
    await sees(page, '1 found');
    await page.getByText('Metadata').click();
    await sees(page, 'T-77');
    await expectUsable(page);
    await page.getByRole('link', { name: session_id }).click();
    await page.getByRole('link', { name: 'Tea or coffee?' }).click();
    await sees(page.getByRole('region', { name: 'Timeline' }), 'Asked');
  });
});

browserTest(
  'nothing shifts under the pointer, and a button that has just moved or been uncovered ignores a click',
  async () => {
    const kim = await customer();
    await kim.ask(TEA, { timeout_s: 600 });
    const [wordy, order] = [shop.order({ execute: () => ({ message: 'Done.\n'.repeat(6) }) }), shop.order()];
    const above = await kim.propose('refund', wordy);
    await kim.propose('refund', order);
    await withPage(kim.link, { viewport: { width: 1280, height: 1200 } }, async (page) => {
      const confirm = button(card(page, order.id), 'Confirm');
      await page.getByLabel('Tea', { exact: true }).check();
      await confirm.hover();
      let place = await confirm.boundingBox();
      const topOnceAnswered = confirm.evaluate(async (element) => {
        while (!document.body.textContent.includes('Answered by')) await new Promise(requestAnimationFrame);
        return element.getBoundingClientRect().y;
      });
      await press(page, 'Send answer', { clickCount: 2, delay: 100 });
      expect(await topOnceAnswered).toBe(place.y);
      // The answered card gives up its blank space once no second click can be on its way.
      await eventually(async () => expect((await confirm.boundingBox()).y).toBeLessThan(place.y));

      await confirm.hover();
      place = await confirm.boundingBox();
      await above.send('confirm', { by: 'cus_1' });
      await sees(card(page, wordy.id), 'Done.');
      expect(Math.abs((await confirm.boundingBox()).y - place.y)).toBeLessThanOrEqual(2);

      const sent = [];
      page.on('request', (request) => request.method() === 'POST' && sent.push(request.url()));
      await confirm.evaluate((element) => {
        element.style.marginLeft = '40px';
        element.dispatchEvent(new MouseEvent('click', { detail: 1, bubbles: true }));
      });
      await press(card(page, order.id), 'Decline');
      await settled(page);
      await button(page, 'Back').evaluate(
        async (back, element) => {
          back.click();
          await new Promise((resolve) => setTimeout(resolve));
          element.dispatchEvent(new MouseEvent('click', { detail: 1, bubbles: true }));
        },
        await confirm.elementHandle(),
      );
      await press(card(page, order.id), 'Decline');
      await press(page, 'Yes, decline');
      await sees(card(page, order.id), 'This was declined');
      expect([sent.map((url) => url.split('/').at(-1)), order.ledger]).toEqual([['decline'], []]);
    });
  },
);

browserTest(
  'an operator has one draft of a question, answers it for its addressee, and sees it go when it is erased',
  async () => {
    const [id, to] = [unique('cus'), unique('staff')];
    const kim = await customer({ subject: id });
    const asked = await kim.ask([{ prompt: 'Which colour?' }], { customer: { id }, to: [`user:${to}`] });
    await kim.propose('refund', shop.order({ preview: () => Promise.reject(new ActionRefusedError('Too late')) }), {
      customer: { id },
    });
    await asOperator(`inbox&q=${kim.session_id}`, {}, async (page) => {
      const shown = card(page, 'Which colour?').filter({ visible: true });
      await sees(shown, `Customer ${id}`);
      await shown.getByRole('link', { name: 'Details' }).click();
      await sees(page, 'Timeline');
      await shown.getByLabel('Your answer').fill('Teal');
      await page.goBack();
      await gone(page.getByText('Timeline'));
      await holds(shown.getByLabel('Your answer'), 'Teal');
      await holds(shown.getByLabel('On behalf of'), to);
      await press(shown, 'Send answer');
      await sees(shown, `Answered by operator on behalf of ${to}`);
      expect((await asked.read()).status).toBe('answered');
      await withPage(kim.link, {}, (kims) => sees(card(kims, 'Too late'), 'Request: Refund'));

      await asService().api.post('/v1/erasures', { subject: id });
      await gone(page.getByRole('article'));
      expect(await page.content()).not.toMatch(/Which colour|Teal/);
    });
  },
);
