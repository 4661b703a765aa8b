import { BlockList, isIP } from 'node:net';
import { z } from 'zod';
import { isRecord } from '../domain/shared/json';
import { DAY_S } from '../domain/shared/time';

/**
 * * One secret, or several while rotating, newest first. The type takes `undefined` so that `process.env.NAME` can be
 * written as it is. The configuration's check refuses a secret that is unset.
 */
export type Secret = string | undefined | readonly (string | undefined)[];

export function secretsOf(secret: Secret): string[] {
  return [secret].flat().filter((each) => each !== undefined);
}

const BASE64 = /^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}(?:==)?|[A-Za-z0-9+/]{3}=?)?$/;

/**
 * The key that a secret signs with. Base64, with or without `whsec_`, is decoded, as Standard Webhooks libraries do.
 * Any other text is used as UTF-8 bytes, which those libraries call raw. Undefined if `whsec_` is not followed by base64.
 */
export function signingKeyOf(secret: string): Buffer | undefined {
  const encoded = secret.trim().replace(/^whsec_/, '');
  if (encoded !== '' && BASE64.test(encoded)) return Buffer.from(encoded, 'base64');
  return secret.trim().startsWith('whsec_') ? undefined : Buffer.from(secret);
}

function isSecret(value: unknown): value is Secret {
  const secrets: unknown[] = Array.isArray(value) ? value : [value];
  return secrets.length > 0 && secrets.every((secret) => typeof secret === 'string' && secret.trim() !== '');
}

export const secretSchema = z
  .custom<Secret>(isSecret, 'must be a string that is not blank, or a list of them; is its environment variable set?')
  .refine((secret) => secretsOf(secret).every(signingKeyOf), 'must be base64 after "whsec_"');

/** True for a URL of this scheme, with or without TLS. */
export function isUrl(value: unknown, scheme: 'http' | 'ws' | 'smtp'): boolean {
  return typeof value === 'string' && new RegExp(`^${scheme}s?://`, 'i').test(value) && URL.canParse(value);
}

export const urlSchema = z.custom<string>((value) => isUrl(value, 'http'), {
  error: ({ input }) => `must be an http:// or https:// URL${input ? '' : '; is its environment variable set?'}`,
});

/** Far beyond any sensible setting, and well within what Temporal's timers hold. */
const LONGEST_S = 3650 * DAY_S;
const DURATION = 'must be a number of seconds above 0';

export const durationSchema = z.number(DURATION).positive(DURATION).max(LONGEST_S, 'must be at most ten years');

/** `limitMistakes` checks each one, so that a message can name it. */
export const limitsSchema = z.array(z.unknown(), 'must be a list of limits').max(10, 'must have at most 10 limits');

/** Accepts any function and keeps it unchanged, where `z.function` would wrap it. */
export function hookSchema<F>(): z.ZodType<F, F> {
  return z.custom<F>((value) => typeof value === 'function', 'must be a function');
}

/**
 * The schema of an object that is one of several kinds. Unlike a zod union, it reports only the mistakes of the kind
 * that `schemaFor` picks, and returns the object itself and not a copy, so that its hooks keep their `this`.
 */
export function byKind<T>(expected: string, schemaFor: (value: object) => z.ZodType | undefined): z.ZodType<T> {
  return z.custom<T>().superRefine((value, ctx) => {
    const schema = isRecord(value) ? schemaFor(value) : undefined;
    if (!schema) ctx.addIssue(expected);
    for (const issue of schema?.safeParse(value).error?.issues ?? []) ctx.addIssue({ ...issue });
  });
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

/** Takes a host name or an address, with or without the brackets of a URL. */
export function isLoopback(host: string): boolean {
  const name = host.toLowerCase().replace(/^\[|\]$/g, '');
  const family = isIP(name);
  return name === 'localhost' || (family !== 0 && LOOPBACK.check(name, family === 4 ? 'ipv4' : 'ipv6'));
}
