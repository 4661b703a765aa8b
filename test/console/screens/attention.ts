import { RetryableActionError } from '../../../src/domain/shared/failures';
import { BY } from '../../actions/support';
import { eventually } from '../../support/parley';
import { asOperator, browserTest, card, customer, desk, expectUsable, PHONE, press, sees, shop } from '../support';

async function troubled(error) {
  const order = shop.order({ execute: (ctx) => (order.mended ? order.commit(ctx) : Promise.reject(error)) });
  const action = await (await customer()).propose('refund', order);
  await action.send('confirm', BY);
  return { order, action };
}

browserTest('an operator reads an unknown action, resolves it as not applied, and retries it once', async () => {
  const { order, action } = await troubled(new Error('socket hang up'));
  await asOperator('attention', PHONE, async (page) => {
    const shown = card(page, order.id);
    await sees(shown, action.idempotency_key);
    const steps = await shown.locator('.timeline p > span').allTextContents();
    expect(steps.slice(-2)).toEqual(['Confirmed by cus_1', 'Outcome unknown']);
    await sees(shown, 'socket hang up');
    expect(await shown.getByRole('link', { name: 'Temporal UI' }).getAttribute('href')).toBe(
      `http://localhost:8233/namespaces/default/workflows/${action.workflow_id}`,
    );
    await press(shown, 'Resolve');
    await sees(shown, 'Choose what happened.');
    await expectUsable(page);

    await page.getByLabel('Your name').fill('Sam');
    await shown.getByLabel('It did not happen').check();
    await shown.getByLabel('Internal note').fill('Not in the bank’s log');
    await press(shown, 'Resolve', { clickCount: 2, delay: 100 });
    order.mended = true;
    await press(shown, 'Retry');
    await press(page, 'Back');
    expect(order.ledger).toEqual([]);
    await press(shown, 'Retry');
    await press(page, 'Yes, retry');
    await sees(shown, 'Refunded');
    expect(order.ledger).toEqual([action.idempotency_key]);

    await shown.getByRole('link', { name: 'Details' }).click();
    await page.reload();
    for (const text of [
      'Resolved by Sam: it did not happen',
      'Not in the bank’s log',
      'socket hang up',
      'Retried by Sam',
      'Temporal UI',
    ])
      await sees(page, text);
    await expectUsable(page);
  });
});

browserTest(
  'an operator settles an action whose workflow was cancelled and gives up on another, and neither runs again',
  async () => {
    const [unknown, retryable] = await Promise.all([
      troubled(new Error('socket hang up')),
      troubled(new RetryableActionError('The bank is closed.')),
    ]);
    await unknown.action.reaches('unknown_outcome');
    await desk.temporal.workflow.getHandle(unknown.action.workflow_id).cancel();
    await asOperator('attention', {}, async (page) => {
      const first = card(page, unknown.order.id);
      await page.getByLabel('Your name').fill('  ');
      await first.getByLabel('It happened').check();
      await first.getByLabel('Message for the customer').fill('The bank has it.');
      await press(first, 'Resolve');
      await sees(first, 'Done');
      await sees(card(page, retryable.order.id), 'The bank is closed.');
      await sees(card(page, retryable.order.id), /left to retry/);
      await press(card(page, retryable.order.id), 'Give up');
      await press(page, 'Yes, give up');
      await sees(card(page, retryable.order.id), 'Given up by operator');
      expect(await unknown.action.read()).toMatchObject({
        status: 'succeeded',
        message: 'The bank has it.',
        attempts: 1,
      });
      expect((await retryable.action.read()).status).toBe('failed');
    });
  },
);

browserTest('a card that shows an earlier attempt cannot settle the next one', async () => {
  const { order, action } = await troubled(new Error('socket hang up'));
  await asOperator(`action=${action.id}`, {}, async (page) => {
    // Another operator gets in between the click and its arrival.
    await page.route('**/resolve', async (route) => {
      await action.send('resolve', { outcome: 'not_applied', by: 'Lee' });
      await action.send('retry', {});
      await eventually(async () =>
        expect(await action.read()).toMatchObject({ status: 'unknown_outcome', attempts: 2 }),
      );
      await route.continue();
    });
    await page.getByLabel('It did not happen').check();
    await press(page, 'Resolve');
    await sees(page, 'This changed while you were looking at it');
    expect(await page.getByLabel('It did not happen').isChecked()).toBe(false);
    expect([(await action.read()).status, order.callsTo('execute').length]).toEqual(['unknown_outcome', 2]);
  });
});

browserTest('the oldest unknown outcome comes first', async () => {
  const orders = [];
  for (let count = 0; count < 3; count++) {
    const { order, action } = await troubled(new Error('socket hang up'));
    await action.reaches('unknown_outcome');
    orders.push(order.id);
  }
  await asOperator('attention', {}, (page) =>
    eventually(async () => {
      const text = await page.locator('main').textContent();
      expect(orders.filter((id) => text.includes(id)).sort((a, b) => text.indexOf(a) - text.indexOf(b))).toEqual(
        orders,
      );
    }),
  );
});
