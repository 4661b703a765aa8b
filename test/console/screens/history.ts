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
  await first.reaches('succeeded');

  await asOperator('history', PHONE, async (page) => {
    await press(page, 'More filters');
    await page.getByLabel('Customer', { exact: true }).fill(id);
    await page.waitForURL(`**/#history&customer=${id}`);
    await page.getByLabel('Status').selectOption('Done');
    await page.reload();
    await holds(page.getByLabel('Customer', { exact: true }), id);
    await sees(page, /^1 found/);
    await sees(page, `Confirmed by Sam on behalf of ${id}`);
    await expectUsable(page);

    const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Export CSV').click()]);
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
