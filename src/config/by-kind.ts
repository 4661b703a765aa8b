import { z } from 'zod';
import { isRecord } from '../domain/shared/json';

/**
 * An object of one of several kinds. A mistake is reported against its own kind alone, and the object comes through as
 * it is, so that its hooks keep their `this`.
 */
export function byKind<T>(expected: string, schemaFor: (value: object) => z.ZodType | undefined): z.ZodType<T> {
  return z.custom<T>().superRefine((value, ctx) => {
    const schema = isRecord(value) ? schemaFor(value) : undefined;
    if (!schema) ctx.addIssue(expected);
    for (const issue of schema?.safeParse(value).error?.issues ?? []) ctx.addIssue({ ...issue });
  });
}
