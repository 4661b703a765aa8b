import { gate } from '../../actions/support';
import { eventually } from '../../support/parley';
import { AWKWARD, browserTest, button, card, customer, expectUsable, gone, holds, MARKUP } from '../support';
import { PHONE, sees, settled, shop, withPage } from '../support';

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
    await button(page, 'Send answers').click();
    await sees(page, 'Write an answer.');
    expect(await page.locator('article img, article b').count()).toBe(0);
    expect(await page.locator('legend .prompt').last().textContent()).toBe(AWKWARD);
    await expectUsable(page);

    for (const label of ['Monday', 'Friday', 'Odd', 'Large', 'Small', 'Large']) await page.getByLabel(label).click();
    await page.getByLabel('Your answer').fill('门口 🙂');
    await button(page, 'Send answers').click();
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
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press('Tab', 'Tab', 'ArrowDown', 'Tab', 'Tab', 'Enter');
    await sees(page, 'Answered by cus_1');
    await press('Tab', 'Tab', 'Tab', 'Enter');
    await page.getByLabel('Reason for declining').waitFor();
    await page.keyboard.type('Private');
    await settled(page);
    await press('Tab', 'Enter');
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
      await button(tab, 'Send answer').click();
    }
    const won = await eventually(async () => (await asked.read()).response.answers[0].custom_text);
    const lost = won === 'milk' ? 'lemon' : 'milk';
    await sees(tabs[lost], 'Another response came first, so yours was not used.');
    await sees(tabs[lost], 'What you had typed');
    await sees(tabs[lost], lost);
    for (const tab of [one, two]) expect(await tab.locator('.answer').textContent()).toBe(won);
    expect(await tabs[won].getByText('came first').count()).toBe(0);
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
    await button(page, 'Clear finished').click();
    await sees(page, 'Nothing is waiting for you');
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
    await button(page, 'Send answer').click();
    await sees(page, 'Shorten it by 1 character.');
    await box.fill('Water, please');
    await page.context().setOffline(true);
    await button(page, 'Send answer').click();
    await sees(page, 'This may not have been sent.');
    await sees(page, 'Reconnecting');
    await page.context().setOffline(false);
    await gone(page.getByText('Reconnecting'));
    await page.reload();
    await holds(box, 'Water, please');
    await button(page, 'Send answer').click();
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
    await button(card(page, other.id), 'Decline').click();
    await sees(card(page, other.id), 'This was declined, and nothing was changed.');
    const refund = card(page, 'Refund $5?');
    await button(refund, 'Confirm').waitFor();
    expect(await refund.locator('.prompt').innerText()).toBe(prompt);
    await expectUsable(page);
    await button(refund, 'Confirm').dblclick();
    await sees(refund, 'In progress');
    bank.open();
    await sees(refund, 'Refunded');
    expect([order.ledger.length, other.ledger.length]).toEqual([1, 0]);
  });
});

browserTest('someone who may not confirm is told so, and the action goes on waiting', async () => {
  const stranger = await customer({ subject: 'cus_2' });
  const action = await stranger.propose('refund', shop.order());
  await withPage(stranger.link, {}, async (page) => {
    await button(page, 'Confirm').click();
    await sees(page, 'This person may not confirm this action.');
    expect((await action.read()).status).toBe('awaiting_confirmation');
  });
});

browserTest('an inbox with more than a page of questions shows the rest on request', async () => {
  const kim = await customer();
  await Promise.all(Array.from({ length: 26 }, (_, number) => kim.ask([{ prompt: `Number ${number}?` }])));
  await withPage(kim.link, {}, async (page) => {
    await button(page, 'Show more').click();
    await gone(button(page, 'Show more'));
    await eventually(async () => expect(await page.title()).toBe('(26) Inbox · Parley'));
    expect(await page.getByRole('article').count()).toBe(26);
  });
});

browserTest('nothing shifts under the pointer, and a button that has just moved ignores a click', async () => {
  const kim = await customer();
  await kim.ask(TEA);
  const [wordy, order] = [shop.order({ execute: () => ({ message: 'Done.\n'.repeat(6) }) }), shop.order()];
  const above = await kim.propose('refund', wordy);
  await kim.propose('refund', order);
  await withPage(kim.link, { viewport: { width: 1280, height: 1200 } }, async (page) => {
    const confirm = button(card(page, order.id), 'Confirm');
    await page.getByLabel('Tea', { exact: true }).check();
    await confirm.hover();
    const place = await confirm.boundingBox();
    await button(page, 'Send answer').dblclick({ delay: 100 });
    await sees(page, 'Answered by');
    expect(await confirm.boundingBox()).toEqual(place);

    await confirm.hover();
    await above.send('confirm', { by: 'cus_1' });
    await sees(card(page, wordy.id), 'Done.');
    expect(Math.abs((await confirm.boundingBox()).y - place.y)).toBeLessThan(1);

    const sent = [];
    page.on('request', (request) => request.method() === 'POST' && sent.push(request.url()));
    await confirm.evaluate((element) => {
      element.style.marginLeft = '40px';
      element.dispatchEvent(new MouseEvent('click', { detail: 1, bubbles: true }));
    });
    await button(card(page, order.id), 'Decline').click();
    await sees(card(page, order.id), 'This was declined');
    expect([sent.map((url) => url.split('/').at(-1)), order.ledger]).toEqual([['decline'], []]);
  });
});
