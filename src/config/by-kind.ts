import { z } from 'zod';
import { isRecord } from '../domain/shared/json';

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
