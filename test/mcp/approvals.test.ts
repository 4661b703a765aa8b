import { z } from 'zod';
import { eventually, sharedParley, unique } from '../support/parley';
import { connect } from './support';

const paid = [];
const refund = {
  code: 'refund',
  description: 'Refund an order',
  input: z.object({ order: z.string(), amount: z.number() }),
  preview: (_ctx, { amount }) => `Refund ${amount}?`,
  execute: (_ctx, args) => ({ message: `Refund number ${paid.push(args)}` }),
  approval: (_ctx, { amount }) => (amount < 20 ? [] : [{ by: 'customer' }, { by: 'group:managers' }]),
  reviewAmendment: () => 'keep',
};
const desk = sharedParley({ groups: { managers: ['mia'] }, actions: [refund] });

async function propose(amount) {
  const order = unique();
  const model = await connect('current', desk.url, {
    session_id: unique(),
    customer_id: 'cus_1',
    turn_id: 'm1',
    wait: 0,
  });
  const call = () => model.call('refund', { order, amount });
  const { id } = await call();
  /** Repeats the call until its instruction has these words. */
  const hears = (words) =>
    eventually(async () => {
      const result = await call();
      expect(result).toMatchObject({ id, instruction: expect.stringMatching(words) });
      return result;
    });
  return { id, model, hears, payments: () => paid.filter((args) => args.order === order).map((args) => args.amount) };
}

test('what policy approves is never told as confirmed, and the tool warns that it may run at once', async () => {
  const { model, hears, payments } = await propose(5);
  expect((await hears(/policy approved this.*carried out/)).instruction).not.toMatch(/confirmed/);
  expect(payments()).toEqual([5]);
  expect((await model.tools())[1].description).toContain('may carry it out at once');
});

test('the model hears whom each stage waits for, and what an amendment really paid', async () => {
  const { id, hears, payments } = await propose(300);
  await hears(/customer has yet to confirm.*further approval/);
  const { arguments: proposed } = await desk.parley.actions.confirm(id, { by: 'cus_1' });
  expect(await hears(/waiting for approval by the business's staff/)).toMatchObject({ status: 'pending' });

  await desk.parley.actions.amend(id, { by: 'mia', revision: 1, arguments: { ...proposed, amount: 150 } });
  expect(await hears(/amended your proposal/)).toMatchObject({ status: 'pending', prompt: 'Refund 150?' });
  await desk.parley.actions.confirm(id, { by: 'mia', revision: 2 });
  expect(await hears(/amended your proposal.*every approval/)).toMatchObject({
    status: 'succeeded',
    amended_arguments: { amount: 150 },
  });
  expect(payments()).toEqual([150]);
});

test("a manager's decline is not told as the customer's, and keeps its name and reason back", async () => {
  const [byStaff, byCustomer] = await Promise.all([propose(300), propose(300)]);
  await Promise.all([byStaff.hears(/yet to confirm/), byCustomer.hears(/yet to confirm/)]);
  await desk.parley.actions.confirm(byStaff.id, { by: 'cus_1' });
  await byStaff.hears(/staff/);
  await desk.parley.actions.decline(byStaff.id, { by: 'mia', reason: 'Suspected fraud' });
  expect(JSON.stringify(await byStaff.hears(/staff declined.*NOT carried out/))).not.toMatch(/mia|fraud|managers/);
  await desk.parley.actions.decline(byCustomer.id, { by: 'cus_1' });
  await byCustomer.hears(/The customer declined/);
});
