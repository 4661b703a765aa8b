import { eventsOf } from '../support/history';
import { receiver } from '../support/host';
import { eventually, operator, withParley } from '../support/parley';
import { BY, createShop, gate, propose } from './support';

/* A worker takes shortcuts for previews and receivers that it has seen to be quick. None may change an outcome. */

const activitiesIn = (events) => events.flatMap((e) => e.activityTaskScheduledEventAttributes?.activityType.name ?? []);
const countOf = (events, kind) => events.filter((event) => event[`${kind}EventAttributes`]).length;

async function succeeded(desk, order) {
  const action = await propose(desk, 'refund', order);
  await action.send('confirm', BY);
  await desk.temporal.workflow.getHandle(action.workflow_id).result();
  return { action, events: await eventsOf(desk, action.workflow_id) };
}

/** Refunds orders until one's history passes `check`. On a busy machine, a hook that does nothing can look slow. */
const warmUp = (desk, shop, check) =>
  eventually(async () => {
    const order = shop.order();
    const done = await succeeded(desk, order);
    check(done.events);
    return { order, ...done };
  }, 60_000);

const previewedLocally = (events) => expect(activitiesIn(events)).toEqual(['parleyExecuteAction']);

test.concurrent('once a preview has been quick, an action takes three workflow tasks', () => {
  const shop = createShop();
  return withParley({ actions: shop.actions }, {}, async (desk) => {
    const first = await succeeded(desk, shop.order());
    expect(activitiesIn(first.events)).toEqual(['parleyPreviewAction', 'parleyExecuteAction']);

    const { order, action } = await warmUp(desk, shop, (events) => {
      previewedLocally(events);
      expect(countOf(events, 'workflowTaskScheduled')).toBe(3);
    });
    expect(action.prompt).toBe(`Refund ${order.id}?`);
    expect([order.callsTo('preview').length, order.ledger.length]).toEqual([1, 1]);

    await operator(action.workflow_id).reset();
    await action.reaches('unknown_outcome');
    expect(order.ledger).toHaveLength(1);
  });
});

test.concurrent('a preview that turns slow is run as an activity, and its action can be cancelled meanwhile', () => {
  const shop = createShop();
  return withParley({ actions: shop.actions }, {}, async (desk) => {
    await warmUp(desk, shop, previewedLocally);
    const slow = gate();
    const order = shop.order({ preview: () => slow.opened });
    const proposing = propose(desk, 'refund', order);
    await eventually(() => expect(order.callsTo('preview')).toHaveLength(2));

    const [{ actionId }] = order.callsTo('preview');
    expect((await desk.api.command(`/v1/actions/${actionId}/confirm`, BY)).status).toBe(409);
    expect((await desk.api.command(`/v1/actions/${actionId}/cancel`, {})).body.status).toBe('cancelled');
    slow.open('Too late?');
    expect(await proposing).toMatchObject({ status: 'cancelled', prompt: null });
  });
});

test.concurrent(
  "a quick receiver gets an action's events with no child workflow, and a failed one gets them later",
  () => {
    const shop = createShop();
    const heard = receiver();
    let isDown = false;
    function onEvent(event) {
      if (isDown) throw new Error('The receiver is down');
      heard.onEvent(event);
    }
    const all = ['action.awaiting_confirmation', 'action.executing', 'action.preparing', 'action.succeeded'];

    return withParley({ actions: shop.actions, onEvent }, {}, async (desk) => {
      const noChild = (events) => expect(countOf(events, 'startChildWorkflowExecutionInitiated')).toBe(0);
      expect(heard.typesOf((await warmUp(desk, shop, noChild)).action.id)).toEqual(all);

      isDown = true;
      const { action } = await succeeded(desk, shop.order());
      expect(heard.typesOf(action.id)).toEqual([]);
      isDown = false;
      await eventually(() => expect(heard.typesOf(action.id)).toEqual(all), 60_000);
    });
  },
);
