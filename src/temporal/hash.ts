import { createHash, randomBytes } from 'node:crypto';
import { canonicalJson } from '../domain/shared/json';

/** 128 bits, in hex. Codecs do not encrypt ids, so whatever goes into one is hashed. */
export function hash(...parts: unknown[]): string {
  return createHash('sha256').update(canonicalJson(parts)).digest('hex').slice(0, 32);
}

export function randomId(): string {
  return randomBytes(16).toString('hex');
}
