import { RetryableActionError } from '../../../src/domain/shared/failures';
import { BY } from '../../actions/support';
import { browserTest, button, card, customer, desk, expectUsable, KEY, PHONE, sees, shop, withPage } from '../support';

async function troubled(error) {
  const order = shop.order({ execute: (ctx) => (order.mended ? order.commit(ctx) : Promise.reject(error)) });
  const action = await (await customer()).propose('refund', order);
  await action.send('confirm', BY);
  return { order, action };
}

const withAttention = (options, use) => withPage(`${desk.url}/#attention&token=${KEY}`, options, use);

browserTest('an operator reads an unknown action, resolves it as not applied, and retries it once', async () => {
  const { order, action } = await troubled(new Error('socket hang up'));
  await withAttention(PHONE, async (page) => {
    const shown = card(page, order.id);
    await sees(shown, action.idempotency_key);
    const steps = await shown.locator('.timeline span').allTextContents();
    expect(steps.slice(-2)).toEqual(['In progress · cus_1', 'Outcome unknown']);
    expect(await shown.getByRole('link', { name: 'Temporal UI' }).getAttribute('href')).toBe(
      `http://localhost:8233/namespaces/default/workflows/${action.workflow_id}`,
    );
    await button(shown, 'Resolve').click();
    await sees(shown, 'Choose what happened.');
    await expectUsable(page);

    await page.getByLabel('Name', { exact: true }).fill('Sam');
    await shown.getByLabel('It did not happen').check();
    await button(shown, 'Resolve').dblclick({ delay: 100 });
    order.mended = true;
    await button(shown, 'Retry').click();
    await button(page, 'Back').click();
    expect(order.ledger).toEqual([]);
    await button(shown, 'Retry').click();
    await button(page, 'Yes, retry').click();
    await sees(shown, 'Refunded');
    expect(order.ledger).toEqual([action.idempotency_key]);
    expect((await action.read()).timeline).toContainEqual(
      expect.objectContaining({ event: 'retryable_failed', by: 'Sam' }),
    );
  });
});

browserTest('an operator resolves one action as applied and gives up on another, and neither runs again', async () => {
  const [unknown, retryable] = await Promise.all([
    troubled(new Error('socket hang up')),
    troubled(new RetryableActionError('The bank is closed.')),
  ]);
  await withAttention({}, async (page) => {
    const first = card(page, unknown.order.id);
    await first.getByLabel('It happened').check();
    await first.getByLabel('Message for the customer').fill('The bank has it.');
    await button(first, 'Resolve').click();
    await sees(first, 'Done');
    await sees(card(page, retryable.order.id), 'The bank is closed.');
    await button(card(page, retryable.order.id), 'Give up').click();
    await button(page, 'Yes, give up').click();
    await sees(card(page, retryable.order.id), 'This could not be done');
    expect(await unknown.action.read()).toMatchObject({
      status: 'succeeded',
      message: 'The bank has it.',
      attempts: 1,
    });
    expect((await retryable.action.read()).status).toBe('failed');
  });
});
