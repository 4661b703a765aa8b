import { z } from 'zod';
import { CLARIFICATION_STATUSES, type Clarification } from '../../domain/clarifications/resource';
import { metadataSchema, resourceFields, time, type Shown } from './shared';
import { notificationsSchema } from './streams';

const question = z.object({
  id: z.string(),
  title: z.string().nullable(),
  prompt: z.string(),
  options: z.array(z.object({ id: z.string(), label: z.string(), description: z.string().nullable() })),
  multiple: z.boolean(),
  allow_custom_text: z.boolean(),
});

const answer = z.object({
  question_id: z.string(),
  prompt: z.string(),
  selected_options: z.array(z.string()),
  selected_labels: z.array(z.string()),
  custom_text: z.string().nullable(),
});

export const clarificationSchema: z.ZodType<Shown<Clarification>> = z.object({
  ...resourceFields(CLARIFICATION_STATUSES),
  session_id: z.string(),
  customer: z.object({ id: z.string(), type: z.string().optional() }).optional(),
  questions: z.array(question),
  context: z.string().nullable(),
  to: z.array(z.string()).nullable(),
  metadata: metadataSchema,
  timeout_s: z.number(),
  remind_after_s: z.array(z.number()),
  require_ack: z.boolean(),
  ack_timeout_s: z.number(),
  expires_at: time,
  response: z
    .object({
      answers: z.array(answer),
      reason: z.string().nullable(),
      by: z.string().nullable(),
      operator: z.string().optional(),
      channel: z.string().optional(),
      responded_at: time,
    })
    .nullable(),
  cancel_reason: z.string().nullable(),
  cancelled_by: z.string().nullable(),
  cancel_operator: z.string().nullable(),
  delivery: z.enum(['pending', 'started', 'confirmed', 'failed', 'abandoned']).nullable(),
  notifications: notificationsSchema,
});
