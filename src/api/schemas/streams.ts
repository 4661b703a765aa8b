import { z } from 'zod';
import { STREAM_STATUSES, type Stream } from '../../domain/streams/state';
import { resourceFields } from './shared';

export const streamSchema: z.ZodType<Stream> = z.object({
  ...resourceFields(STREAM_STATUSES),
  channel: z.string(),
  stream_id: z.string(),
  request_id: z.string(),
  reply_to: z.string(),
  session_id: z.string().nullable(),
  refreshes: z.int().describe('How many refreshes the channel has confirmed'),
  refresh_late_s: z.number().describe('How long after its due time the latest scheduled refresh was sent'),
  via: z.enum(['stream', 'message']).nullable().describe('How the answer or apology went, or may have gone'),
  text: z.string().nullable().describe('The answer once accepted, or the apology of an abandoned stream'),
  reason: z.string().nullable().describe('Why it ended otherwise than with its answer delivered'),
});

export const detachedSchema = z.object({ detached: z.array(z.string()) });
