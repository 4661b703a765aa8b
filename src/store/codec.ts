import { createHash } from 'node:crypto';
import type { Client } from '@temporalio/client';
import type { Payload, SerializationContext } from '@temporalio/common';

/** Turns values into the text of a column and back, through Temporal's payload codecs if there are any. */
export interface Codec {
  /** The Temporal namespace whose values these are. Empty for a codec that was made with no client. */
  readonly namespace: string;
  /** True if what is stored cannot be read without the payload codecs. */
  readonly hides: boolean;
  encode(value: unknown, workflowId: string): Promise<string>;
  /** Also reads plain JSON, which is what was stored before a codec was configured. */
  decode<T>(text: string, workflowId: string): Promise<T>;
}

/** No JSON text begins with this. */
const ENCODED = 'payload:';
const JSON_ENCODING = Buffer.from('json/plain');

interface StoredPayload {
  metadata: Record<string, string>;
  data: string;
}

function mapValues<A, B>(record: Record<string, A>, convert: (value: A) => B): Record<string, B> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, convert(value)]));
}

function toText({ metadata, data }: Payload): string {
  const base64 = (bytes?: Uint8Array | null): string => Buffer.from(bytes ?? []).toString('base64');
  const stored: StoredPayload = { metadata: mapValues(metadata ?? {}, base64), data: base64(data) };
  return ENCODED + JSON.stringify(stored);
}

function fromText(text: string): Payload {
  const bytes = (base64: string): Buffer => Buffer.from(base64, 'base64');
  const { metadata, data } = JSON.parse(text.slice(ENCODED.length)) as StoredPayload;
  return { metadata: mapValues(metadata, bytes), data: bytes(data) };
}

/** The codec that stores values as privately as `client` stores them in a history. With no client, it stores JSON. */
export function codecOf(client?: Client): Codec {
  const codecs = client?.options.loadedDataConverter.payloadCodecs ?? [];
  const namespace = client?.options.namespace ?? '';
  const contextOf = (workflowId: string): SerializationContext => ({ type: 'workflow', namespace, workflowId });
  return {
    namespace,
    hides: codecs.length > 0,
    async encode(value, workflowId) {
      const json = JSON.stringify(value);
      if (codecs.length === 0) return json;
      let payloads: Payload[] = [{ metadata: { encoding: JSON_ENCODING }, data: Buffer.from(json) }];
      for (const codec of codecs) payloads = await codec.encode(payloads, contextOf(workflowId));
      return toText(payloads[0] as Payload);
    },
    async decode<T>(text: string, workflowId: string) {
      if (!text.startsWith(ENCODED)) return JSON.parse(text) as T;
      let payloads = [fromText(text)];
      for (const codec of codecs.toReversed()) payloads = await codec.decode(payloads, contextOf(workflowId));
      const { metadata, data } = payloads[0] ?? {};
      if (!JSON_ENCODING.equals(metadata?.encoding ?? Buffer.of())) {
        throw new Error('This value was stored with a payload codec that this process does not have.');
      }
      return JSON.parse(Buffer.from(data ?? []).toString()) as T;
    },
  };
}

/** What a person's rows are found by. It is a hash, because a codec does not cover the columns that are searched. */
export function authorKey(subject: string): string {
  return createHash('sha256').update(subject).digest('hex').slice(0, 32);
}
