import { readFile } from 'node:fs/promises';
import { unique } from '../../support/parley';
import {
  asOperator,
  asService,
  browserTest,
  button,
  customer,
  expectUsable,
  gone,
  holds,
  PHONE,
  press,
  sees,
  shop,
} from '../support';

browserTest('history finds who approved a refund, shares its view, exports it, and erases its session', async () => {
  const id = unique('cus');
  const kim = await customer({ subject: id });
  const [paid, declined] = [shop.order(), shop.order()];
  const [first, second] = await Promise.all(
    [paid, declined].map((order) => kim.propose('refund', order, { customer: { id } })),
  );
  await first.send('confirm', { by: id, operator: 'Sam' });
  await second.send('decline', { by: id });
  await Promise.all([first.reaches('succeeded'), kim.ask([{ prompt: 'Which floor?' }], { customer: { id } })]);

  await asOperator(`customer=${id}`, PHONE, async (page) => {
    await Promise.all([sees(page, 'Which floor?'), sees(page, `Refund ${paid.id}?`)]);
    await page.getByRole('link', { name: 'History' }).click();
    await press(page, 'More filters');
    await page.getByLabel('Customer', { exact: true }).fill(id);
    await page.waitForURL(`**/#history&customer=${id}`);
    await page.getByLabel('Status').selectOption('Done');
    await page.reload();
    await holds(page.getByLabel('Customer', { exact: true }), id);
    await sees(page, /^1 found/);
    await sees(page, `Confirmed by Sam on behalf of ${id}`);
    await sees(page, '1 action, by day of proposal');
    await sees(page.getByRole('region', { name: 'Summary' }), '100%');
    await page.getByText('Numbers by day').click();
    await expectUsable(page);

    await page.getByLabel('From').fill('2099-01-02');
    await page.getByLabel('To', { exact: true }).fill('2020-01-01');
    await press(page, 'Export CSV');
    await sees(page, 'The export failed.');
    await page.getByLabel('From').fill('');
    await page.getByLabel('To', { exact: true }).fill('');
    await gone(page.getByText('The export failed.'));

    // The press comes before typing has paused.
    await page.getByLabel('Status').selectOption('Any');
    const typeAndExport = button(page, 'Export CSV').evaluate((target, words) => {
      const box = target.ownerDocument.querySelector('.filters .search');
      box.value = words;
      box.dispatchEvent(new Event('input', { bubbles: true }));
      target.click();
    }, paid.id);
    const [download] = await Promise.all([page.waitForEvent('download'), typeAndExport]);
    const csv = await readFile(await download.path(), 'utf8');
    expect([csv.includes(first.id), csv.includes(second.id)]).toEqual([true, false]);

    await page.getByRole('link', { name: paid.id }).click();
    await page.getByRole('link', { name: kim.session_id }).click();
    await sees(page, `Refund ${declined.id}?`);
    await press(page, 'Erase…');
    await page.getByLabel('Type the session’s id').fill('yes');
    await press(page, 'Erase for good');
    await sees(page, 'That is not the id above.');
    await page.getByLabel('Type the session’s id').fill(kim.session_id);
    await press(page, 'Erase for good');
    await sees(page, 'The erasure is done.');
    await gone(page.getByRole('table'));
    expect((await asService().api.get(first.path)).status).toBe(404);
    await page.getByRole('link', { name: 'History' }).click();
    await sees(page, /^0 found/);
  });
});
