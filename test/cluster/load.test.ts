import { Client, Connection } from '@temporalio/client';
import { contextOf, ParleyClient } from '../../src/client/parley-client';
import { BY, createShop, gate, propose } from '../actions/support';
import { ask, pick } from '../clarifications/support';
import { eventually, unique, withParley } from '../support/parley';
import { folderWith } from '../support/processes';

/** Counts the calls of one method that the API makes to Temporal. */
const spyOn = ({ temporal }, method) => jest.spyOn(temporal.connection.workflowService, method).mock.calls;

test.concurrent('three hundred people polling their own lists share a few calls, and each gets their own rows', () =>
  withParley({ listCallsPerS: undefined }, { worker: false }, async (desk) => {
    const asked = await Promise.all([ask(desk), ask(desk), ask(desk)]);
    await eventually(async () => expect((await desk.api.get('/v1/clarifications')).body.items).toHaveLength(3));
    const sessions = [...asked.map(({ session_id }) => session_id), ...Array.from({ length: 297 }, () => unique())];
    const calls = spyOn(desk, 'listWorkflowExecutions');

    const pages = await Promise.all(
      sessions.map((session_id) => desk.parley.clarifications.list({ session_id, status: 'pending' })),
    );

    expect(pages.map(({ items }) => items.map(({ id }) => id))).toEqual(
      sessions.map((_session, index) => (asked[index] ? [asked[index].id] : [])),
    );
    expect(calls).toHaveLength(2);
  }),
);

test.concurrent('lists that cannot share a call are paced, and refused rather than queued without end', () =>
  withParley({ listCallsPerS: undefined }, { worker: false }, async (desk) => {
    const calls = spyOn(desk, 'listWorkflowExecutions');
    const began = performance.now();
    const results = await Promise.allSettled(
      Array.from({ length: 100 }, (_, index) => desk.parley.actions.list({ limit: index + 1 })),
    );
    expect(new Set(results.map(({ reason }) => reason?.code))).toEqual(new Set([undefined, 'rate_limited']));
    expect(calls.length).toBeLessThanOrEqual(3 + ((performance.now() - began) / 1000) * 4);
  }),
);

test.concurrent('a thousand waiters on one question read its history no more than one does', () =>
  withParley({}, { worker: false }, async (desk) => {
    const { id } = await ask(desk);
    const calls = spyOn(desk, 'getWorkflowExecutionHistory');
    const waiters = Promise.all(Array.from({ length: 1000 }, () => desk.parley.clarifications.get(id, { waitS: 60 })));
    await eventually(() => expect(calls.length).toBeGreaterThanOrEqual(2));
    await desk.temporal.workflow.getHandle(id.split('.')[0]).terminate();
    expect(new Set((await waiters).map(({ status }) => status))).toEqual(new Set(['cancelled']));
    expect(calls.length).toBeLessThanOrEqual(4);
  }),
);

test.concurrent.each([true, false])(
  'the metrics show what is open, and with a journal (%s) what has ended',
  (journal) => {
    const shop = createShop();
    const channels = { chat: { refresh() {}, finish() {}, send() {}, refreshS: 1, idleS: 60 } };
    return withParley(
      { actions: shop.actions, channels, journal, database: `file:${folderWith()}/parley.db` },
      {},
      async (desk) => {
        const [answered] = await Promise.all([ask(desk), ask(desk), ask(desk)]);
        await desk.api.command(`${answered.path}/answer`, pick('Small'));
        const action = await propose(desk, 'refund', shop.order({ execute: () => Promise.reject(new Error('lost')) }));
        await action.send('confirm', BY);
        await desk.api.post('/v1/streams', { channel: 'chat', stream_id: '1', request_id: '1', reply_to: 'kim' });

        const expected = [
          'parley_open_waits{flow="clarification",status="pending"} 2',
          'parley_open_waits{flow="stream",status="open"} 1',
          'parley_unknown_actions 1',
          'parley_workers_polling 1',
        ];
        const scrape = async () => (await desk.api.get('/metrics')).body.split('\n');
        await eventually(async () => expect(await scrape()).toEqual(expect.arrayContaining(expected)));
        if (!journal) return expect((await scrape()).join()).not.toMatch(/parley_(outcomes|time_to_answer|refresh)/);
        expected.push(
          'parley_outcomes_total{flow="clarification",status="answered"} 1',
          'parley_time_to_answer_seconds_count 1',
        );
        // A later scrape samples another refresh, and counts no outcome twice.
        await eventually(async () =>
          expect(await scrape()).toEqual(
            expect.arrayContaining([
              ...expected,
              expect.stringMatching(/^parley_refresh_lateness_seconds_count [2-9]/),
            ]),
          ),
        );
      },
    );
  },
);

/** Counts the long polls that a client holds. A read of a history's first page returns at once, so it is none. */
function countPolls({ temporal }) {
  const service = temporal.connection.workflowService;
  const read = service.getWorkflowExecutionHistory.bind(service);
  const polls = { open: 0, reads: 0 };
  service.getWorkflowExecutionHistory = (request) => {
    if (!request.waitNewEvent || !request.nextPageToken) return (polls.reads++, read(request));
    polls.open++;
    return read(request).finally(() => polls.open--);
  };
  return polls;
}

test.concurrent.each([true, false])(
  'waiters past maxLongPolls hold none, and still hear of every change (journal: %s)',
  (journal) =>
    withParley({ maxLongPolls: 2, journal, database: `file:${folderWith()}/parley.db` }, {}, async (desk) => {
      const asked = await Promise.all(Array.from({ length: 9 }, () => ask(desk)));
      const connection = await Connection.connect({ address: process.env.PARLEY_TEST_TEMPORAL });
      const temporal = new Client({ connection });
      const polls = countPolls({ temporal });
      const waiting = new ParleyClient({ ...desk.config, client: temporal });
      try {
        const waits = asked.map(({ id }) => waiting.clarifications.get(id, { waitS: 60 }));
        await eventually(() => expect([polls.reads >= 9, polls.open]).toEqual([true, 2]));

        const ways = [
          ({ id }) => waiting.clarifications.answer(id, pick('Small')),
          ({ path }) => desk.api.command(`${path}/answer`, pick('Small')),
          ({ workflow_id }) => desk.temporal.workflow.getHandle(workflow_id).terminate(),
        ];
        for (const index of [8, 7, 6, 5, 4, 3, 2, 1, 0]) {
          await ways[index % 3](asked[index]);
          expect((await waits[index]).status).toBe(index % 3 === 2 ? 'cancelled' : 'answered');
          await eventually(() => expect(polls.open).toBeLessThanOrEqual(2));
        }
      } finally {
        await waiting.close();
        await connection.close();
      }
    }),
);

test.concurrent(
  'with no worker, a parked waiter hears of what another process stored, or else when its wait ends',
  () =>
    withParley({ maxLongPolls: 1, database: `file:${folderWith()}/parley.db` }, { worker: false }, async (desk) => {
      const [seated, answered, cancelled, signalled] = await Promise.all(Array.from({ length: 4 }, () => ask(desk)));
      const waiting = new ParleyClient({ ...desk.config, client: desk.temporal });
      const { polls } = contextOf(waiting);
      const wait = ({ id }, waitS) => waiting.clarifications.get(id, { waitS });
      const waits = [wait(seated, 60)];
      try {
        await wait(seated, 0.01);
        waits.push(wait(answered, 20), wait(cancelled, 20));
        await wait(signalled, 0.01);
        await eventually(() => expect([polls.isTold, polls.parked.size, polls.looking]).toEqual([true, 3, 0]));
        // Among thousands, a watch's turn to look unasked is minutes away.
        for (const watch of polls.parked.keys()) polls.parked.set(watch, Infinity);

        await desk.temporal.workflow
          .getHandle(signalled.workflow_id)
          .signal('answer', pick('Small'), { id: 'a', at: new Date().toISOString() });
        await eventually(async () => expect((await wait(signalled, 0.01)).status).toBe('answered'));

        polls.lastLook = async () => undefined;
        await Promise.all([
          desk.api.post(`${answered.path}/answer`, pick('Small')),
          desk.parley.sessions.cancel(cancelled.session_id),
        ]);
        expect(await Promise.all(waits.slice(1))).toMatchObject([{ status: 'answered' }, { status: 'cancelled' }]);
      } finally {
        await waiting.close();
        await Promise.allSettled(waits);
      }
    }),
);

test.concurrent.each([
  ['in the middle of a reply', (events) => events.slice(-1)],
  ['at the end of the run', () => []],
])('a waiter hears of an outcome that Temporal skipped %s', (_where, keep) =>
  withParley({}, {}, async (desk) => {
    const { id, workflow_id } = await ask(desk);
    const handle = desk.temporal.workflow.getHandle(workflow_id);
    const service = desk.temporal.connection.workflowService;
    const read = service.getWorkflowExecutionHistory.bind(service);
    const polled = gate();
    service.getWorkflowExecutionHistory = async (request) => {
      if (!request.waitNewEvent || !request.nextPageToken || request.historyEventFilterType) return read(request);
      polled.open();
      await handle.result();
      const reply = await read({ ...request, maximumPageSize: 100 });
      return { ...reply, history: { events: keep(reply.history.events) } };
    };

    const waiting = desk.parley.clarifications.get(id, { waitS: 60 });
    await polled.opened;
    await handle.signal('answer', pick('Small'));
    expect((await waiting).status).toBe('answered');
  }),
);

test.concurrent('when Temporal grants no more long polls, an answer still gets in and wakes its waiter', () =>
  withParley({}, {}, async (desk) => {
    const service = desk.temporal.connection.workflowService;
    const read = service.getWorkflowExecutionHistory.bind(service);
    const atTheCap = Object.assign(new Error('over the limit'), { code: 8, details: 'over the limit', metadata: {} });
    service.getWorkflowExecutionHistory = (request) =>
      request.waitNewEvent ? Promise.reject(atTheCap) : read(request);

    const { path } = await ask(desk);
    const waiting = desk.api.get(`${path}?wait=30`);
    expect((await desk.api.command(`${path}/answer`, pick('Small'))).status).toBe(200);
    expect((await waiting).body.status).toBe('answered');
  }),
);

test.concurrent('with no worker, the metrics say that none polls', () =>
  withParley({}, { worker: false }, async (desk) => {
    expect((await desk.api.get('/metrics')).body).toContain('\nparley_workers_polling 0\n');
  }),
);

test.concurrent('a run that cannot be decoded is left out of lists and metrics, and spoils no other', () =>
  withParley({}, { worker: false }, async (desk) => {
    const encode = async (payloads) =>
      payloads.map(({ data }) => ({ metadata: { encoding: Buffer.from('old') }, data }));
    const dataConverter = { payloadCodecs: [{ encode, decode: async (payloads) => payloads }] };
    const retired = new ParleyClient({ ...desk.config, client: desk.temporal, dataConverter });
    const lost = await retired.clarifications.create({ session_id: 'a', questions: [{ prompt: 'Lost?' }] });
    await desk.temporal.workflow.getHandle(lost.workflow_id).terminate();
    const { id } = await ask(desk);
    const query = `TaskQueue = '${desk.taskQueue}' AND (ExecutionStatus = 'Terminated' OR ParleySession != 'a')`;
    await eventually(async () => expect((await desk.temporal.workflow.count(query)).count).toBe(2));

    expect((await desk.api.get('/v1/clarifications')).body.items).toMatchObject([{ id }]);
    expect((await desk.api.get('/metrics')).status).toBe(200);
    expect((await desk.api.get(`/v1/clarifications/${lost.id}`)).body.detail).toMatch(/payload codec/);
  }),
);
