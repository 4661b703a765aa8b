import { inspect } from 'node:util';
import { Webhook } from 'standardwebhooks';
import { steadyPort } from '../../chaos/topology/ports';
import { BY, createShop, propose } from '../actions/support';
import { ask } from '../clarifications/support';
import { eventsOf } from '../support/history';
import { newSecret, withHost } from '../support/host';
import { eventually, loggedWith, unique, withParley, workerLog } from '../support/parley';

const hookFor = ({ url, secret }, more = {}) => ({ url, secret, ...more });
const typesAt = ({ calls }) => [...new Map(calls.map(({ body }) => [body.id, body.type])).values()].sort();

async function askAndAnswer({ api }) {
  const asked = await api.post('/v1/clarifications', { session_id: unique(), questions: [{ prompt: 'Which?' }] });
  const answers = [{ question_id: 'q1', custom_text: 'This one' }];
  return (await api.command(`/v1/clarifications/${asked.body.id}/answer`, { answers })).body;
}

/** Every workflow that this Parley has started to deliver events, once there are `count`. */
function deliveries({ temporal, taskQueue }, count, status = 'Completed') {
  const query = `TaskQueue = "${taskQueue}" AND WorkflowType = "parleyEvent" AND ExecutionStatus = "${status}"`;
  return eventually(async () => {
    const handles = [];
    for await (const { workflowId } of temporal.workflow.list({ query }))
      handles.push(temporal.workflow.getHandle(workflowId));
    expect(handles.length).toBeGreaterThanOrEqual(count);
    return handles;
  });
}

test.concurrent('each status reaches a webhook as {id, type, timestamp, data}, signed under every secret', () =>
  withHost(undefined, (host) => {
    const next = newSecret();
    return withParley({ webhooks: [hookFor(host, { secret: [next, host.secret] })] }, {}, async (desk) => {
      const answered = await askAndAnswer(desk);
      await eventually(() => expect(typesAt(host)).toEqual(['clarification.answered', 'clarification.pending']));
      const { body, raw, headers } = host.calls.find((call) => call.body.type === 'clarification.answered');
      expect(body).toEqual({
        id: headers['webhook-id'],
        type: 'clarification.answered',
        timestamp: expect.stringMatching(/^\d{4}-.*Z$/),
        data: answered,
      });
      expect(new Webhook(next).verify(raw, headers)).toEqual(body);
      expect(() => new Webhook(newSecret()).verify(raw, headers)).toThrow();
    });
  }),
);

test.concurrent(
  'a failed delivery is tried again with the same id and body, and only to the receiver that failed',
  () => {
    const failures = [(response) => response.writeHead(500).end(), (response) => response.destroy()];
    const events = ['clarification.answered'];
    return withHost(
      (_call, response) => void failures.shift()?.(response),
      (flaky) =>
        withHost(undefined, (sound) =>
          withParley({ webhooks: [hookFor(flaky, { events }), hookFor(sound, { events })] }, {}, async (desk) => {
            await askAndAnswer(desk);
            const tries = await flaky.received(3);
            expect(await sound.received()).toHaveLength(1);
            const [{ raw, body }] = sound.calls;
            expect(tries.map((call) => [call.headers['webhook-id'], call.raw])).toEqual(Array(3).fill([body.id, raw]));
          }),
        ),
    );
  },
);

test.concurrent('a webhook gets only the types that it names, exactly or by prefix', () =>
  withHost(undefined, (host) => {
    const shop = createShop();
    const webhooks = [hookFor(host, { events: ['clarification.*', 'action.succeeded'] })];
    const heard = [];
    return withParley(
      { actions: shop.actions, webhooks, onEvent: ({ type }) => heard.push(type) },
      {},
      async (desk) => {
        await askAndAnswer(desk);
        await (await propose(desk, 'refund', shop.order())).send('confirm', BY);
        await eventually(() => expect(heard).toEqual(expect.arrayContaining(['action.executing', 'action.succeeded'])));
        await eventually(() => expect(typesAt(host).length).toBeGreaterThanOrEqual(3));
        await desk.stopWorker();
        expect(typesAt(host)).toEqual(['action.succeeded', 'clarification.answered', 'clarification.pending']);
      },
    );
  }),
);

test.concurrent(
  'a dead receiver and one that never answers hold up no outcome, no workflow and no other receiver',
  () =>
    withHost(
      () => new Promise(() => {}),
      (silent) =>
        withHost(undefined, async (sound) => {
          const shop = createShop();
          const dead = { url: `http://127.0.0.1:${await steadyPort()}`, secret: newSecret() };
          await withParley(
            { actions: shop.actions, webhooks: [dead, hookFor(silent), hookFor(sound)] },
            {},
            async (desk) => {
              const action = await propose(desk, 'refund', shop.order());
              await silent.received();
              await action.send('confirm', BY);
              expect((await desk.temporal.workflow.getHandle(action.workflow_id).result()).status).toBe('succeeded');
              await sound.received(1, ({ body }) => body.type === 'action.succeeded');
              await deliveries(desk, 4, 'Running');
              await silent.close();
            },
          );
        }),
    ),
);

test.concurrent('a redirect is a failed delivery, and is not followed', () =>
  withHost(
    (_call, response) => void response.writeHead(307, { location: '/moved' }).end(),
    (host) =>
      withParley({ webhooks: [hookFor(host, { events: ['clarification.pending'] })] }, {}, async (desk) => {
        await askAndAnswer(desk);
        await host.received(2);
        expect(new Set([...host.calls, ...host.unsigned].map(({ path }) => path))).toEqual(new Set(['/']));
      }),
  ),
);

test.concurrent('no secret, and no path or password of a URL, enters a history or the log', () => {
  let failures = 2;
  return withHost(
    (_call, response) => void (failures-- > 0 && response.destroy()),
    (host) => {
      const url = `${host.url.replace('//', '//user:hidden-password@')}/hidden-path?hidden-query`;
      return withParley({ webhooks: [hookFor(host, { url })] }, {}, async (desk) => {
        const { workflow_id } = await ask(desk);
        const handles = [desk.temporal.workflow.getHandle(workflow_id), ...(await deliveries(desk, 1))];
        const histories = await Promise.all(handles.map((handle) => handle.fetchHistory()));
        const stored = histories.map((history) => history.constructor.encode(history).finish().toString()).join();
        expect(stored).toContain('No whole reply came');
        for (const hidden of ['hidden-', host.secret.slice('whsec_'.length)]) {
          expect(stored + inspect(workerLog, { depth: null, maxArrayLength: null })).not.toContain(hidden);
        }
      });
    },
  );
});

test.concurrent('a receiver that answers with Retry-After is left alone for that long', () => {
  const times = [];
  return withHost(
    (_call, response) => void (times.push(Date.now()) === 1 && response.writeHead(429, { 'retry-after': '3' }).end()),
    (host) =>
      withParley({ webhooks: [hookFor(host, { events: ['clarification.pending'] })] }, {}, async (desk) => {
        await askAndAnswer(desk);
        await host.received(2);
        expect(times[1] - times[0]).toBeGreaterThanOrEqual(3000);
      }),
  );
});

test.concurrent('each real failure is counted for the backoff, and an event carries its session', () =>
  withHost(
    (_call, response) => void response.writeHead(500).end(),
    (host) =>
      withParley({ webhooks: [hookFor(host, { events: ['clarification.pending'] })] }, {}, async (desk) => {
        // An answer could share a workflow task with the question, and so the workflow that delivers its event.
        const { session_id } = await ask(desk);
        const [{ body }] = await host.received(1);
        await loggedWith({ event: body.id, failures: 2 });
        const handle = desk.temporal.workflow.getHandle(body.id);
        expect((await handle.describe()).searchAttributes.ParleySession).toEqual([session_id]);
        await handle.cancel();
        await eventually(async () => expect((await handle.describe()).status.name).toBe('CANCELLED'));
      }),
  ),
);

test.concurrent(
  'a receiver that has been quick is served with no activity, and gets an event that it then fails on',
  () => {
    const heard = [];
    let failures = 0;
    function onEvent({ id, data }) {
      if (failures-- > 0) throw new Error('Not now');
      heard.push({ id, about: data.id });
    }
    return withParley({ onEvent }, {}, async (desk) => {
      async function activitiesOfNextEvent() {
        const { id } = await ask(desk);
        const event = await eventually(() => heard.find(({ about }) => about === id).id);
        await desk.temporal.workflow.getHandle(event).result();
        expect(heard.filter(({ about }) => about === id)).toHaveLength(1);
        return (await eventsOf(desk, event)).filter((each) => each.activityTaskScheduledEventAttributes).length;
      }
      expect(await activitiesOfNextEvent()).toBe(1);
      await eventually(async () => expect(await activitiesOfNextEvent()).toBe(0), 60_000);
      failures = 1;
      expect(await activitiesOfNextEvent()).toBe(1);
    });
  },
);
