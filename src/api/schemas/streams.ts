import { z } from 'zod';
import {
  NOTIFICATION_STATUSES,
  type CardNotification,
  type ChannelState,
  type Link,
} from '../../domain/connectors/resources';
import { STREAM_STATUSES, type Stream } from '../../domain/streams/state';
import { resourceFields, time } from './shared';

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

export const channelStateSchema: z.ZodType<ChannelState> = z
  .object({
    name: z.string(),
    platform: z.string().nullable().describe('Null for a channel of hooks or a URL'),
    connected: z.boolean().nullable().describe('Null where there is no connection to judge'),
    since: time.nullable(),
    reason: z.string().nullable().describe('Why it is not connected'),
  })
  .meta({ id: 'ChannelState' });

export const channelListSchema = z.object({ items: z.array(channelStateSchema) });

export const linkSchema: z.ZodType<Link> = z.object({ url: z.string(), expires_at: time }).meta({ id: 'Link' });

export const notificationsSchema: z.ZodOptional<z.ZodType<CardNotification[]>> = z
  .array(
    z.object({
      channel: z.string(),
      subject: z.string().nullable(),
      status: z.enum(NOTIFICATION_STATUSES),
      at: time,
      reason: z.string().nullable(),
      retry_at: time.nullable(),
    }),
  )
  .optional()
  .describe('What became of each card. Only in a GET by a program, where a connector is configured');
