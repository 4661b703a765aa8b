import { ActionRefusedError } from '../../domain/shared/failures';
import { isRecord } from '../../domain/shared/json';

/** Thrown by a connector when the platform sent nothing and asked for a pause. The call is not counted as a failed try. */
export class ThrottledError extends Error {
  override readonly name = 'ThrottledError';
  readonly outcome = 'retryable_failed';

  constructor(readonly retryAfterS: number) {
    super(`The platform asked for a pause of ${retryAfterS} s`);
  }
}

/** Thrown by a connector when the platform refused a card for its size. A short one with a link is sent in its place. */
export class TooLongError extends ActionRefusedError {}

/** The codes of a connection that was never made, or whose certificate was refused. The request cannot have arrived. */
const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT|^UNABLE_TO_VERIFY_LEAF/;
/** Other codes, such as ETIMEDOUT, can also come later. Node names the system call in its message. */
const WHILE_CONNECTING = /(^|reason: )connect E[A-Z]+ /;

/** The code of a network error. Its message is left out, since that can hold the URL and with it a token. */
export function networkCode(error: unknown): string | undefined {
  if (!isRecord(error)) return undefined;
  return typeof error.code === 'string' ? error.code : networkCode(error.cause);
}

export function neverConnected(error: unknown): boolean {
  if (!isRecord(error)) return false;
  // A host with several addresses fails once for each.
  if (Array.isArray(error.errors)) return error.errors.length > 0 && error.errors.every(neverConnected);
  const { code, message, cause } = error;
  return NEVER_CONNECTED.test(String(code)) || WHILE_CONNECTING.test(String(message)) || neverConnected(cause);
}

/** Loads an optional peer dependency. */
export async function loadPackage<T>(channel: string, name: string, load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (cause) {
    if (!networkCode(cause)?.endsWith('MODULE_NOT_FOUND')) throw cause;
    throw new Error(`Channel "${channel}" needs the package ${name}. Install it with: npm install ${name}`, { cause });
  }
}
