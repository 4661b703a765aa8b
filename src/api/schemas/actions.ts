import { z } from 'zod';
import type { ActionType } from '../../client/actions';
import { ACTION_STATUSES, type Action } from '../../domain/actions/resource';
import type { Json } from '../../domain/shared/json';
import { jsonObjectSchema, metadataSchema, resourceFields, time, type Shown } from './shared';

export const actionSchema: z.ZodType<Shown<Action>> = z.object({
  ...resourceFields(ACTION_STATUSES),
  session_id: z.string(),
  code: z.string(),
  arguments: jsonObjectSchema,
  customer: z.object({ id: z.string(), type: z.string().optional() }),
  metadata: metadataSchema,
  prompt: z.string().nullable(),
  expires_at: time.nullable(),
  message: z.string().nullable(),
  data: z.unknown() as z.ZodType<Json>,
  idempotency_key: z.string(),
  attempts: z.int(),
  timeline: z.array(z.object({ at: time, event: z.enum([...ACTION_STATUSES, 'denied']), by: z.string().optional() })),
});

export const replySchema = z.object({ decision: z.enum(['confirm', 'decline', 'unclear']), action: actionSchema });

export const actionTypesSchema: z.ZodType<{ items: ActionType[] }> = z.object({
  items: z.array(z.object({ code: z.string(), description: z.string(), input_schema: jsonObjectSchema })),
});
