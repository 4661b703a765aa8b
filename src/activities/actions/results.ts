import { inspect } from 'node:util';
import { MAX_DATA_BYTES, MAX_MESSAGE_BYTES } from '../../domain/actions/bodies';
import type { AttemptOutcome, Finding, Told } from '../../domain/actions/work';
import { ActionRefusedError, causeOf, classify, returnedFailure, statementIn } from '../../domain/shared/failures';
import { isRecord, type Json } from '../../domain/shared/json';
import { identifier, json, object, optional, parse, text } from '../../domain/shared/shape';
import { isUnfinished, signOfFailure } from '../../domain/shared/signs';
import { KIB, oneLine } from '../../domain/shared/text';

/* A hook is the host's code, so what it returns is checked like any other input. These throw on a bad result. */

const ACCEPTED = 202;
const MULTI_STATUS = 207;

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

/** The host has said what happened. A part of that which cannot be kept is left out, and does not make it less true. */
function toTold(value: Record<string, unknown>): Told & { cause?: string } {
  const causes: string[] = [];
  function kept<T>(name: string, read: (given: unknown) => T): T | undefined {
    try {
      return (value[name] ?? null) === null ? undefined : read(value[name]);
    } catch (error) {
      return void causes.push(causeOf(error));
    }
  }
  const told = {
    message: kept('message', (message) => toText(message, 'message')),
    data: kept('data', (data) => toStored(data, 'data', MAX_DATA_BYTES)),
    ref: kept('ref', (ref) => {
      const isNumber = typeof ref === 'bigint' || Number.isSafeInteger(ref);
      return parse(object({ ref: identifier }), { ref: isNumber ? (ref as number).toString() : ref }).ref;
    }),
  };
  return { ...told, ...(causes.length > 0 && { cause: causes.join(' ') }) };
}

/** What `execute` means by a throw. */
export function thrownOutcome(error: unknown): AttemptOutcome {
  const stated = statementIn(error);
  const cause = causeOf(error);
  if (isRecord(stated) && stated.outcome === 'errored') return { outcome: 'errored', ...toTold(stated), cause };
  return { outcome: 'unknown_outcome', ...classify(error), cause };
}

/**
 * The outcome of a result that has no `outcome`, and says in another way that it is no success. `httpStatus` is that of
 * the reply which it came in.
 */
export function impliedOutcome(value: unknown, httpStatus?: number): AttemptOutcome | undefined {
  if (!isRecord(value) || (value.outcome ?? null) !== null) return undefined;
  const sign = httpStatus === MULTI_STATUS ? `HTTP status ${MULTI_STATUS}` : signOfFailure(value);
  if (sign) {
    const said = typeof value.message === 'string' ? ` (${oneLine(value.message, 500)})` : '';
    const cause = `The result's ${sign} tells of a failure${said}. Give an outcome, such as 'refused' or 'succeeded'`;
    return { outcome: 'unknown_outcome', cause };
  }
  return httpStatus === ACCEPTED || isUnfinished(value) ? { outcome: 'pending', ...toTold(value) } : undefined;
}

/** A failure that is returned, as a URL host would send it, is still a failure. */
export function toOutcome(value: unknown): AttemptOutcome {
  if (isRecord(value) && (value.outcome === 'pending' || value.outcome === 'errored'))
    return { outcome: value.outcome, ...toTold(value) };
  const failure = returnedFailure(value);
  if (!failure) return impliedOutcome(value) ?? { outcome: 'succeeded', ...toResult(value) };
  const { outcome } = value as { outcome: unknown };
  const hint = failure.outcome === outcome ? '' : ". Leave it out for a success, or say 'pending' if it finishes later";
  return { ...failure, cause: `The result's outcome is ${oneLine(inspect(outcome))}${hint}` };
}

export function toFinding(value: unknown): Finding {
  if (!isRecord(value)) return { outcome: 'unknown' };
  if (value.outcome === 'not_applied') return { outcome: 'not_applied', safeToRetry: value.safeToRetry === true };
  const outcome = (['applied', 'pending', 'refused', 'errored'] as const).find((each) => each === value.outcome);
  return outcome ? { outcome, ...toTold(value) } : { outcome: 'unknown' };
}
