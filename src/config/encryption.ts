import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import type { Payload, PayloadCodec, SerializationContext } from '@temporalio/common';
import { temporal } from '@temporalio/proto';
import { ConfigError } from './check';

const CIPHER = 'aes-256-gcm';
const ENCODING = 'binary/aes-256-gcm';
const KEY_ID = 'encryption-key-id';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
/** 32 bytes in base64, in either alphabet. */
const BASE64_KEY = /^[\w+/-]{43}=?$/;
const HEX_KEY = /^[\da-f]{64}$/i;
const IF_STRAY = 'If it is a signal that should not count, see "A stray signal" in the encryption guide.';

const PayloadMessage = temporal.api.common.v1.Payload;

interface Key {
  /** Stored beside each payload. It is a hash, so that keys need no names. */
  id: string;
  bytes: Buffer;
}

/**
 * Encrypts payloads with AES-256-GCM. The first key encrypts, and every key decrypts. Payloads that were stored before
 * encryption was turned on stay readable.
 *
 * @example
 * // Make each key with `openssl rand -base64 32`.
 * const codec = new AesGcmCodec(process.env.PAYLOAD_KEYS?.split(','));
 * export default defineConfig({ dataConverter: { payloadCodecs: [codec] } });
 */
export class AesGcmCodec implements PayloadCodec {
  /** The ids of the keys, which are no secret. Two codecs with different keys are unequal by these. */
  readonly keyIds: readonly string[];
  // Truly private, so that logging a configuration shows no key.
  readonly #current: Key;
  readonly #keys: Key[];

  /** Takes one key or a list, each 32 bytes in base64 or hex. */
  constructor(keys: string | undefined | readonly (string | undefined)[]) {
    const [first, ...others] = [keys].flat();
    this.#current = readKey(first, 1);
    this.#keys = [this.#current, ...others.map((key, index) => readKey(key, index + 2))];
    this.keyIds = this.#keys.map(({ id }) => id);
  }

  async encode(payloads: Payload[]): Promise<Payload[]> {
    return payloads.map((payload) => this.encrypt(payload));
  }

  async decode(payloads: Payload[], context?: SerializationContext): Promise<Payload[]> {
    // The worker's own log line has no workflow id if this fails in the first task.
    const what = context?.type === 'workflow' ? `A payload of workflow ${context.workflowId}` : 'A payload';
    return payloads.map((each) => (metadataOf(each, 'encoding') === ENCODING ? this.decrypt(each, what) : each));
  }

  private encrypt(payload: Payload): Payload {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#current.bytes, nonce);
    const encrypted = [cipher.update(PayloadMessage.encode(payload).finish()), cipher.final()];
    return {
      metadata: { encoding: Buffer.from(ENCODING), [KEY_ID]: Buffer.from(this.#current.id) },
      data: Buffer.concat([nonce, ...encrypted, cipher.getAuthTag()]),
    };
  }

  private decrypt(payload: Payload, what: string): Payload {
    const id = metadataOf(payload, KEY_ID);
    const key = this.#keys.find((each) => each.id === id);
    if (!key) {
      const known = this.#keys.map((each) => each.id).join(', ');
      throw new Error(
        `${what} was encrypted with key ${id}, and this AesGcmCodec has only ${known}. Add that key. ${IF_STRAY}`,
      );
    }
    const data = payload.data ?? new Uint8Array();
    try {
      const decipher = createDecipheriv(CIPHER, key.bytes, data.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
      decipher.setAuthTag(data.subarray(-TAG_BYTES));
      const plain = [decipher.update(data.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()];
      return PayloadMessage.decode(Buffer.concat(plain));
    } catch (cause) {
      throw new Error(`${what} that was encrypted with key ${id} is damaged or has been altered. ${IF_STRAY}`, {
        cause,
      });
    }
  }
}

function readKey(given: string | undefined, position: number): Key {
  const text = typeof given === 'string' ? given.trim() : '';
  if (text === '') throw new ConfigError(`Key ${position} of AesGcmCodec is missing. Is its environment variable set?`);
  if (!BASE64_KEY.test(text) && !HEX_KEY.test(text)) {
    throw new ConfigError(
      `Key ${position} of AesGcmCodec must be 32 bytes in base64 or hex. Make one with \`openssl rand -base64 32\`.`,
    );
  }
  const bytes = Buffer.from(text, HEX_KEY.test(text) ? 'hex' : 'base64');
  return { id: createHash('sha256').update(bytes).digest('hex').slice(0, 12), bytes };
}

function metadataOf({ metadata }: Payload, name: string): string {
  return Buffer.from(metadata?.[name] ?? []).toString();
}
