import { createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { inspect } from 'node:util';
import { temporal } from '@temporalio/proto';
import fc from 'fast-check';
import { mergeConverters } from '../../src/config/converter';
import { AesGcmCodec } from '../../src/config/encryption';

const [OLD, NEW] = [randomBytes(32), randomBytes(32)].map((bytes) => bytes.toString('base64'));
const payload = (data) => ({ metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from(data) });
const plainly = ({ metadata, data }) => [String(Buffer.from(metadata.encoding)), [...data]];
const encrypt = async (keys, data) => (await new AesGcmCodec(keys).encode([payload(data)]))[0];

test('any payload comes back as it was, at each step of a rotation, and never looks the same twice', () =>
  fc.assert(
    fc.asyncProperty(fc.uint8Array({ maxLength: 2000 }), async (data) => {
      const steps = [[OLD], [OLD, NEW], [NEW, OLD], [NEW]];
      // During a deploy, processes of two neighbouring steps read what each other write.
      for (const [index, keys] of steps.slice(1).entries()) {
        for (const [writer, reader] of [
          [keys, steps[index]],
          [steps[index], keys],
        ]) {
          const [read] = await new AesGcmCodec(reader).decode([await encrypt(writer, data)]);
          expect(plainly(read)).toEqual(plainly(payload(data)));
        }
      }
      expect((await encrypt(OLD, data)).data).not.toEqual((await encrypt(OLD, data)).data);
    }),
    { seed: 1, numRuns: 30 },
  ));

test('a payload that was altered or cut short is refused', () =>
  fc.assert(
    fc.asyncProperty(fc.nat(), fc.boolean(), async (position, cut) => {
      const stored = await encrypt(OLD, '"rosebud"');
      const at = position % stored.data.length;
      if (cut) stored.data = stored.data.subarray(0, at);
      else stored.data[at] ^= 1;
      await expect(new AesGcmCodec(OLD).decode([stored])).rejects.toThrow('damaged or has been altered');
    }),
    { seed: 1 },
  ));

test('the stored form is the one that the manual gives', async () => {
  const key = Buffer.from(OLD, 'base64');
  const { metadata, data } = await encrypt(OLD, '"rosebud"');
  expect(String(metadata.encoding)).toBe('binary/aes-256-gcm');
  expect(String(metadata['encryption-key-id'])).toBe(createHash('sha256').update(key).digest('hex').slice(0, 12));
  const decipher = createDecipheriv('aes-256-gcm', key, data.subarray(0, 12)).setAuthTag(data.subarray(-16));
  const message = Buffer.concat([decipher.update(data.subarray(12, -16)), decipher.final()]);
  expect(String(temporal.api.common.v1.Payload.decode(message).data)).toBe('"rosebud"');
});

test('a missing key is named by its id, and an unencrypted payload passes through', async () => {
  const stored = await encrypt(OLD, '1');
  await expect(new AesGcmCodec(NEW).decode([stored])).rejects.toThrow(`key ${stored.metadata['encryption-key-id']}`);
  expect(await new AesGcmCodec(NEW).decode([payload('1'), {}])).toEqual([payload('1'), {}]);
});

test('a key is the same in hex, in URL-safe base64, and with a line break after it', async () => {
  const bytes = Buffer.from(OLD, 'base64');
  for (const key of [bytes.toString('hex'), bytes.toString('base64url'), ` ${OLD}\n`]) {
    expect(String((await new AesGcmCodec(key).decode([await encrypt(OLD, '1')]))[0].data)).toBe('1');
  }
});

test.each([
  [undefined, /Key 1 .* missing/],
  [[], /Key 1 .* missing/],
  [[OLD, ''], /Key 2 .* missing/],
  ['correct horse battery staple', /Key 1 .* 32 bytes/],
  [randomBytes(16).toString('base64'), /Key 1 .* 32 bytes/],
])('bad keys are refused at start (%#)', (keys, reason) => {
  expect(() => new AesGcmCodec(keys)).toThrow(reason);
});

test('printing the codec shows no key', () => {
  expect(inspect(new AesGcmCodec([OLD, NEW]), { depth: null })).toMatch(
    /^AesGcmCodec \{ keyIds: \[ '\w{12}', '\w{12}' \] \}$/,
  );
});

test("a codec with other keys does not replace the host's", () => {
  const converter = (key) => ({ payloadCodecs: [new AesGcmCodec(key)] });
  expect(mergeConverters(converter(OLD), converter(OLD)).payloadCodecs).toHaveLength(1);
  expect(() => mergeConverters(converter(OLD), converter(NEW))).toThrow('would replace');
});
