import { randomBytes } from 'node:crypto';
import { AesGcmCodec } from '../../src/config/encryption';
import { eventsOf } from '../support/history';
import { unique, withParley } from '../support/parley';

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
