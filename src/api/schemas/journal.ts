import { z } from 'zod';
import { KEPT_REASONS, type Erasure } from '../../domain/journal/erasure';
import type { FeedPage } from '../../domain/journal/feed';
import { jsonObjectSchema, time } from './shared';

const feedEventSchema = z
  .object({ id: z.string(), type: z.string(), timestamp: time, data: jsonObjectSchema, cursor: z.string() })
  .meta({ id: 'FeedEvent' });

export const feedSchema: z.ZodType<FeedPage> = z.object({ items: z.array(feedEventSchema), next_cursor: z.string() });

export const erasureSchema: z.ZodType<Erasure> = z
  .object({
    id: z.string(),
    status: z.enum(['running', 'done']),
    created_at: time,
    ended_at: time.nullable(),
    erased: z.number(),
    kept: z.array(z.object({ id: z.string(), reason: z.enum(KEPT_REASONS), session_id: z.string().optional() })),
  })
  .meta({ id: 'Erasure' });
