import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { temporal as proto } from '@temporalio/proto';
import { database } from '../rooms/support';
import { eventually, operator, unique, withParley } from '../support/parley';

const { Payload } = proto.api.common.v1;
const KEY = randomBytes(32);
const MARK = 'binary/encrypted';
/** In every question, argument, message and error of this test. */
const PRIVATE = 'rosebud';

const codec = {
  encode: async (payloads) =>
    payloads.map((payload) => {
      const iv = randomBytes(16);
      const data = Buffer.concat([iv, createCipheriv('aes-256-ctr', KEY, iv).update(Payload.encode(payload).finish())]);
      return { metadata: { encoding: Buffer.from(MARK) }, data };
    }),
  decode: async (payloads) =>
    payloads.map((payload) => {
      if (Buffer.from(payload.metadata.encoding).toString() !== MARK) return payload;
      return Payload.decode(
        createDecipheriv('aes-256-ctr', KEY, payload.data.subarray(0, 16)).update(payload.data.subarray(16)),
      );
    }),
};

const boom = () => Promise.reject(new Error(`${PRIVATE} went wrong`));
const heard = new Set();
const settings = {
  database,
  dataConverter: { payloadCodecs: [codec] },
  // Each event fails once, so that its receiver's error is in a history too.
  onEvent: ({ id }) => (heard.has(id) ? undefined : (heard.add(id), boom())),
  agents: { talker: { run: () => `${PRIVATE} says the agent` }, broken: { run: boom } },
  channels: { chat: { refresh: boom, finish() {}, send() {} } },
  actions: [
    {
      code: 'refund',
      description: 'Refund',
      input: { type: 'object' },
      preview: (_ctx, { item }) => `Refund ${item}?`,
      execute: boom,
      reconcile: (_ctx, { item }) => ({ outcome: 'applied', message: `${item} refunded`, data: item.repeat(500) }),
    },
  ],
};

async function useEveryFlow({ parley }, session_id) {
  const questions = [{ prompt: `Is it ${PRIVATE}?`, options: [PRIVATE] }];
  const asked = await parley.clarifications.create({ session_id, questions, require_ack: true, metadata: { PRIVATE } });
  await parley.clarifications.answer(asked.id, { answers: [{ question_id: 'q1', custom_text: PRIVATE.repeat(250) }] });
  await parley.clarifications.delivery(asked.id, { state: 'confirmed', waiter: 'w' });

  const action = await parley.actions.create({
    session_id,
    code: 'refund',
    arguments: { item: PRIVATE },
    customer: { id: 'c' },
  });
  await eventually(() => parley.actions.confirm(action.id, { by: 'c' }));
  const succeeds = () =>
    eventually(async () =>
      expect(await parley.actions.get(action.id)).toMatchObject({ message: `${PRIVATE} refunded` }),
    );
  await succeeds();
  await operator(action.workflow_id).reset();
  await succeeds();

  const members = [
    { handle: 'ada', agent: 'talker' },
    { handle: 'linus', agent: 'broken' },
  ];
  const room = await parley.rooms.create({ name: PRIVATE, members });
  await parley.rooms.post(room.id, { text: PRIVATE, by: 'kim' });
  await eventually(async () => expect((await parley.rooms.events(room.id)).items.at(-1).kind).toBe('room.activity'));
  await parley.rooms.close(room.id);

  const stream = await parley.streams.create({
    channel: 'chat',
    stream_id: '1',
    request_id: '1',
    reply_to: 'kim',
    session_id,
  });
  await parley.streams.progress(stream.id, { text: PRIVATE });
  await parley.streams.finish(stream.id, { text: PRIVATE });
  expect(await parley.streams.get(stream.id, { waitS: 30 })).toMatchObject({ status: 'delivered', text: PRIVATE });

  for (const [agent, status] of [
    ['talker', 'succeeded'],
    ['broken', 'failed'],
  ]) {
    const run = await parley.subagents.create({ session_id, agent, prompt: PRIVATE });
    expect((await parley.subagents.get(run.id, { waitS: 30 })).status).toBe(status);
  }
}

test('with a codec, every flow works, and nothing said is readable in a history, memo, summary or workflow id', () =>
  withParley(settings, {}, async (desk) => {
    const session_id = unique();
    await useEveryFlow(desk, session_id);
    await eventually(async () =>
      expect((await desk.api.get(`/v1/clarifications?session_id=${session_id}`)).body.items).toMatchObject([
        { text: `Is it ${PRIVATE}?` },
      ]),
    );

    const service = desk.temporal.workflowService;
    const query = `TaskQueue = '${desk.taskQueue}'`;
    const { executions } = await eventually(async () => {
      const page = await service.listWorkflowExecutions({ namespace: 'default', query });
      expect(new Set(page.executions.map(({ type }) => type.name)).size).toBe(7);
      // The list can be slow to show that a run has closed.
      for (const { execution } of page.executions.filter(({ closeTime }) => !closeTime)) {
        const run = await desk.temporal.workflow.getHandle(execution.workflowId, execution.runId).describe();
        expect([run.type, run.closeTime]).toEqual([run.type, expect.anything()]);
      }
      return page;
    });
    for (const { execution, type } of executions) {
      const request = { namespace: 'default', execution };
      for (const reply of [
        await service.getWorkflowExecutionHistory(request),
        await service.describeWorkflowExecution(request),
      ]) {
        const stored = Buffer.from(reply.constructor.encode(reply).finish()).toString('latin1');
        expect([type.name, new RegExp(`.{0,60}${PRIVATE}.{0,60}`, 's').exec(stored)?.[0]]).toEqual([
          type.name,
          undefined,
        ]);
      }
    }
  }));
