import { inspect } from 'node:util';
import { MAX_DATA_BYTES, MAX_MESSAGE_BYTES } from '../../domain/actions/bodies';
import type { AttemptOutcome, Finding } from '../../domain/actions/work';
import { ActionRefusedError, causeOf, returnedFailure } from '../../domain/shared/failures';
import { isRecord, type Json } from '../../domain/shared/json';
import { check, json, object, optional, parse, text } from '../../domain/shared/shape';
import { KIB, oneLine } from '../../domain/shared/text';

/* A hook is the host's code, so what it returns is checked like any other input. These throw on a bad result. */

/** `value` as it will read after being stored. A BigInt becomes a string, which keeps all its digits. */
export function toStored(value: unknown, name: string, maxBytes: number): Json {
  const plain: unknown = JSON.parse(
    JSON.stringify({ [name]: value }, (_key, inner: unknown) => (typeof inner === 'bigint' ? String(inner) : inner)),
  );
  return parse(object({ [name]: optional(json(maxBytes)) }), plain)[name] ?? null;
}

function toText(value: unknown, name: string): string {
  return parse(object({ [name]: text({ maxBytes: MAX_MESSAGE_BYTES }) }), { [name]: value })[name] ?? '';
}

/** A prompt is usually too long because it quotes the arguments, so whoever proposed them is told. */
export function toPrompt(value: unknown): string {
  const bytes = typeof value === 'string' ? Buffer.byteLength(value) : 0;
  if (bytes <= MAX_MESSAGE_BYTES) return toText(value, 'prompt');
  const message = `This is too long to show for confirmation (over ${MAX_MESSAGE_BYTES / KIB} KiB). Shorten the arguments, or split it up.`;
  throw new ActionRefusedError(message, { cause: `The preview gave a prompt of ${bytes} bytes` });
}

function toResult(value: unknown): { message: string; data: Json } {
  if (!isRecord(value)) throw new TypeError('The result must be an object with a message');
  return { message: toText(value.message, 'message'), data: toStored(value.data, 'data', MAX_DATA_BYTES) };
}

/** A failure that is returned, as a URL host would send it, is still a failure. */
export function toOutcome(value: unknown): AttemptOutcome {
  const failure = returnedFailure(value);
  if (!failure) return { outcome: 'succeeded', ...toResult(value) };
  return { ...failure, cause: `The result's outcome is ${oneLine(inspect((value as { outcome: unknown }).outcome))}` };
}

export function toFinding(value: unknown): Finding {
  if (!isRecord(value)) return { outcome: 'unknown' };
  if (value.outcome === 'not_applied') return { outcome: 'not_applied', safeToRetry: value.safeToRetry === true };
  if (value.outcome !== 'applied') return { outcome: 'unknown' };
  try {
    return { outcome: 'applied', ...toResult(value) };
  } catch (error) {
    // The host has said that it happened. A result that cannot be kept does not make that less true.
    const message = check(text({ maxBytes: MAX_MESSAGE_BYTES }), value.message);
    return { outcome: 'applied', ...(message.ok && { message: message.value }), cause: causeOf(error) };
  }
}
