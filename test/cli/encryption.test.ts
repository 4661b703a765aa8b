import { randomBytes } from 'node:crypto';
import { AesGcmCodec } from '../../src/config/encryption';
import { hash } from '../../src/temporal/hash';
import { changePauses, readPauses } from '../../src/temporal/pauses';
import { BY, createShop, propose } from '../actions/support';
import { ask, pick } from '../clarifications/support';
import { eventsOf } from '../support/history';
import { eventually, operator, unique, withParley, workerLog } from '../support/parley';

const [OLD, NEW] = [randomBytes(32), randomBytes(32)].map((bytes) => bytes.toString('base64'));

test('a question that was asked under one key is answered after a rotation, and its history needs both', async () => {
  const taskQueue = unique('queue');
  const withKeys = (keys, options, use) =>
    withParley({ taskQueue, dataConverter: { payloadCodecs: [new AesGcmCodec(keys)] } }, options, use);
  const { id, workflow_id } = await withKeys([OLD], { worker: false }, ({ parley }) =>
    parley.clarifications.create({ session_id: unique(), questions: [{ prompt: 'Is it rosebud?' }] }),
  );

  await withKeys([NEW, OLD], {}, async (desk) => {
    await desk.parley.clarifications.answer(id, { answers: [{ question_id: 'q1', custom_text: 'It is rosebud' }] });
    await desk.temporal.workflow.getHandle(workflow_id).result();
    expect(await desk.parley.clarifications.get(id)).toMatchObject({
      status: 'answered',
      questions: [{ prompt: 'Is it rosebud?' }],
    });
    const keyIds = new Set();
    for (const event of await eventsOf(desk, workflow_id)) {
      const stored = Buffer.from(event.constructor.encode(event).finish()).toString('latin1');
      expect(stored).not.toContain('rosebud');
      for (const [, keyId] of stored.matchAll(/encryption-key-id..([\da-f]{12})/gs)) keyIds.add(keyId);
    }
    expect(keyIds.size).toBe(2);
  });

  await withKeys([NEW], { worker: false }, ({ parley }) => expect(parley.clarifications.get(id)).rejects.toThrow());
});

test('a signal that the codec cannot decode holds its workflow, loudly, until the codec leaves it alone', async () => {
  const STRAY = [];
  const isStray = ({ data }) => STRAY.includes(Buffer.from(data ?? []).toString('base64'));
  // As in the manual.
  class Codec extends AesGcmCodec {
    async decode(payloads, context) {
      return (await Promise.all(payloads.map((each) => (isStray(each) ? each : super.decode([each], context))))).flat();
    }
  }
  const shop = createShop();
  const settings = { actions: shop.actions, dataConverter: { payloadCodecs: [new Codec(OLD)] } };
  await withParley(settings, { worker: false }, async (desk) => {
    const question = await ask(desk);
    const pause = { id: 'pau_1', codes: ['other'], since: Date.now() };
    await changePauses(desk, 'pause', pause);
    const list = `pauses_${hash(desk.taskQueue)}`;
    const stray = ['--input', '"stray"', '--input-meta', 'encoding=binary/aes-256-gcm'];
    await operator(question.workflow_id).run('signal', '--name', 'cancel', ...stray);
    await operator(list).run('signal', '--name', 'resume', ...stray);
    const handle = desk.temporal.workflow.getHandle(question.workflow_id);
    await handle.signal('answer', pick('Large'));
    await desk.startWorker();
    const action = await propose(desk, 'refund', shop.order());
    await action.send('confirm', BY);

    const naming = (workflowId) => expect.stringMatching(`workflow ${workflowId}.*"A stray signal"`);
    await eventually(() =>
      expect(workerLog.map(({ meta }) => meta?.error?.message)).toContainEqual(naming(question.workflow_id)),
    );
    await eventually(() => expect(workerLog.map(({ meta }) => meta?.cause)).toContainEqual(naming(list)));
    expect(await desk.api.get('/v1/pauses')).toMatchObject({ status: 503, body: { detail: naming(list) } });

    const { events } = JSON.parse(await operator(list).run('show', '-o', 'json'));
    const signals = events.flatMap((event) => event.workflowExecutionSignaledEventAttributes ?? []);
    STRAY.push(signals.at(-1).input.payloads[0].data);
    expect((await handle.result()).status).toBe('answered');
    expect((await desk.parley.actions.get(action.id, { waitS: 30 })).status).toBe('succeeded');
    expect(await readPauses(desk)).toEqual([pause]);
  });
});
