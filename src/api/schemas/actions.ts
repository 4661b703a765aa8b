import { z } from 'zod';
import type { ActionType } from '../../client/actions';
import { ACTION_STATUSES, STATUS_TRIGGERS, TIMELINE_EVENTS, type Action } from '../../domain/actions/resource';
import type { Json } from '../../domain/shared/json';
import { clarificationSchema } from './clarifications';
import { jsonObjectSchema, metadataSchema, resourceFields, time, type Shown } from './shared';
import { notificationsSchema } from './streams';

const note = z.string().optional();

const timelineEntry = z.object({
  at: time,
  event: z.enum([...ACTION_STATUSES, ...TIMELINE_EVENTS]),
  by: note,
  operator: note,
  channel: note,
  via: z.enum(STATUS_TRIGGERS).optional(),
  stage: z.int().optional(),
  revision: z.int().optional(),
  text: note,
  reason: note,
  previous_prompt: note,
  note: note.describe('For `service` only'),
  cause: note.describe('For `service` only'),
});

const stage = z.object({
  by: z.array(z.string()),
  count: z.int(),
  votes: z.array(z.object({ by: z.string(), at: time, operator: note })),
  opened_at: time.nullable(),
  escalates_to: z.array(z.string()),
  escalates_at: time.nullable(),
  escalated: z.boolean(),
  reminders: z.int(),
});

const approval = z.object({
  revision: z.int(),
  stage: z.int().describe('The open stage, counted from 0'),
  stages: z.array(stage).describe('Empty if the policy approved the action by itself'),
  addressed_to: z.array(z.string()),
  amendable: z.boolean(),
});

export const actionSchema: z.ZodType<Shown<Action>> = z.object({
  ...resourceFields(ACTION_STATUSES),
  session_id: z.string(),
  code: z.string(),
  arguments: jsonObjectSchema,
  proposed_arguments: jsonObjectSchema,
  customer: z.object({ id: z.string(), type: z.string().optional() }),
  metadata: metadataSchema,
  prompt: z.string().nullable(),
  expires_at: time.nullable(),
  retry_until: time.nullable(),
  message: z.string().nullable(),
  data: z.unknown() as z.ZodType<Json>,
  idempotency_key: z.string(),
  attempts: z.int(),
  timeline: z.array(timelineEntry),
  approval: approval.nullable(),
  repeats: z
    .object({ id: z.string().nullable(), at: time, other_customer: z.literal(true).optional() })
    .nullish()
    .describe('The twin that took effect within `repeatWindowS`'),
  executor: z.literal('caller').optional(),
  runner: z.string().nullish().describe('The latest runner that began it'),
  lease_expires_at: time.nullish(),
  notifications: notificationsSchema,
  custom_authorization: z.literal(true).optional(),
  processing: z
    .array(z.object({ command: z.string(), by: z.string().nullable(), at: time }))
    .optional()
    .describe('Commands that are stored, and that no worker has judged yet'),
});

export const replySchema = z.object({ decision: z.enum(['confirm', 'decline', 'unclear']), action: actionSchema });

const waitingResource = z.union([actionSchema, clarificationSchema]);

export const sessionReplySchema = z.object({
  decision: z.enum(['confirm', 'decline', 'answer', 'unclear', 'none']),
  resource: waitingResource.nullable(),
  waiting: z.array(waitingResource).optional(),
});

export const actionTypeSchema: z.ZodType<ActionType> = z.object({
  code: z.string(),
  description: z.string(),
  input_schema: jsonObjectSchema,
});

export const actionTypesSchema = z.object({ items: z.array(actionTypeSchema) });
