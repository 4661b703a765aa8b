import { z } from 'zod';
import type { JsonObject } from '../../domain/shared/json';

/* Replies are described here for OpenAPI. Each schema is checked against its type by the compiler. */

export const time = z.string().meta({ format: 'date-time' });
export const jsonObjectSchema = z.record(z.string(), z.unknown()) as z.ZodType<JsonObject>;
/** Left out for a person. */
export const metadataSchema = jsonObjectSchema.nullable().optional();

/** A resource as some caller sees it. */
export type Shown<Resource> = Omit<Resource, 'metadata'> & { metadata?: JsonObject | null };

export function resourceFields<Status extends string>(
  statuses: readonly Status[],
): { id: z.ZodString; status: z.ZodType<Status>; workflow_id: z.ZodString; created_at: z.ZodString } {
  return { id: z.string(), status: z.enum(statuses), workflow_id: z.string(), created_at: time };
}

export function listSchema(statuses: readonly string[]): z.ZodType {
  const item = z.object({
    ...resourceFields(statuses),
    session_id: z.string().nullable(),
    text: z.string(),
    ended_at: time.nullable().optional(),
    expires_at: time.nullable().optional(),
    code: z.string().optional().describe('Of an action'),
    customer_id: z.string().optional().describe('Of a resource that has a customer'),
  });
  return z.object({
    items: z.array(item).describe('With expand=true, each item also has every field of its resource'),
    next_cursor: z.string().nullable(),
    total: z.int().optional().describe('How many match, on all pages. Only the journal gives it'),
    incomplete: z.literal(true).optional().describe('A group could not be looked up, and its items are missing'),
  });
}

export const problemSchema = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  code: z.string().describe('Stable, for programs'),
  detail: z.string().describe('The cause and the way out, for people'),
  errors: z.array(z.object({ path: z.string(), message: z.string() })).optional(),
  resource: jsonObjectSchema.optional().describe('The current state, in a conflict'),
});
