import {
  asOperator,
  browserTest,
  button,
  card,
  customer,
  expectUsable,
  focused,
  gone,
  holds,
  PHONE,
  press,
  sees,
  shop,
  withPage,
} from '../support';

browserTest(
  'a refund passes from its customer to a manager, who amends it and sees the change before confirming',
  async () => {
    const [kim, mia] = await Promise.all([customer({ subject: 'cus_9' }), customer({ subject: 'mia' })]);
    // What is addressed to a subject shows in all of their inboxes, so no other test uses these two.
    const order = shop.order();
    const action = await kim.propose('staged', order, { customer: { id: 'cus_9' } });
    await withPage(kim.link, {}, async (kims) => {
      await sees(kims, 'Waiting for the customer');
      await withPage(`${mia.link}&mine=1`, PHONE, async (page) => {
        await sees(page, '0 found');
        await press(kims, 'Confirm');
        await sees(kims, 'You have confirmed. Nothing happens until the others have too.');
        expect(await button(kims, 'Confirm').count()).toBe(0);

        const shown = card(page, order.id);
        for (const text of ['Waiting for managers', 'Confirmed by cus_9', 'Escalates to dora']) await sees(shown, text);
        await press(shown, 'Amend');
        await page.getByLabel('Amount').fill('1,800');
        await press(page, 'Amend and review');
        await sees(page, 'Write a plain number');
        await expectUsable(page);
        await page.getByLabel('Amount').fill('0');
        await sees(page, 'This must be more than 0.');
        await page.getByLabel('Amount').fill('300');
        await press(page, 'Amend and review');
        await page.getByRole('dialog').getByRole('alert').waitFor();
        await press(page, 'Back');
        await gone(page.getByRole('alert'));
        await press(shown, 'Amend');
        await holds(page.getByLabel('Amount'), '300');
        await page.getByLabel('Amount').fill('180');
        await press(page, 'Amend and review');
        await sees(shown.locator('.prompt mark'), '$180');
        await gone(page.getByRole('dialog'));
        expect(await focused(page)).toBe('ARTICLE');
        expect(await shown.locator('.amended :is(del, mark)').allTextContents()).toEqual(['250', '180']);
        expect(order.ledger).toEqual([]);
        await expectUsable(page);

        await press(shown, 'Confirm');
        await sees(shown, 'Refunded');
      });
      await sees(kims, 'Refunded');
    });
    expect(order.calls.filter(({ name }) => name === 'execute').map(({ args }) => args.amount)).toEqual([180]);

    await asOperator(`action=${action.id}`, {}, async (page) => {
      for (const text of [
        'As first proposed',
        'As executed',
        'Confirmed by cus_9, stage 1',
        'Amended by mia',
        'Confirmed by mia, stage 2',
      ])
        await sees(page, text);
    });
  },
);

browserTest("a tool's card shows every argument, and follows the action to its runner's error", async () => {
  const kim = await customer();
  const { id: path } = shop.order();
  const content = `# Notes\n\n${'A long line, with <b>markup</b> in it. '.repeat(4)}\nThe last line`;
  const edits = [{ oldText: 'port = 80\nhost = a', newText: 'port = 443\nhost = a' }];
  const args = { path, name: 'report\u202Efdp.exe', content, options: { force: true, tags: ['a', 'b'] }, edits };
  const action = await kim.propose('files.write', { id: path }, { executor: 'caller', arguments: args });
  await withPage(kim.link, PHONE, async (page) => {
    const shown = card(page, path);
    for (const text of ['Run files.write?', 'report⟨U+202E⟩fdp.exe', 'The last line', /^force$/, '["a","b"]'])
      await sees(shown, text);
    expect(await shown.locator('.line').allTextContents()).toEqual(['port = 80', 'port = 443', 'host = a']);
    expect(await shown.locator('ins mark').allTextContents()).toEqual(['443']);
    await expectUsable(page);
    await press(shown, 'Confirm');
    await sees(shown, 'Nothing has been done yet');
    await action.send('begin', { runner: 'a' });
    await action.send('report', { runner: 'a', outcome: 'errored' });
    for (const text of ['Ended in an error', 'Confirmed by cus_1']) await sees(shown, text);
  });
});
