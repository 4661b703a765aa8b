import { z } from 'zod';
import { AGENT_ERROR_KINDS } from '../../domain/subagents/agents';
import { SUBAGENT_STATUSES, type Subagent } from '../../domain/subagents/resource';
import { resourceFields } from './shared';

const error = z.object({
  kind: z.enum(AGENT_ERROR_KINDS),
  message: z.string(),
  code: z.int().optional().describe("The JSON-RPC code of a child's error"),
  exit_code: z.int().optional(),
  signal: z.string().optional(),
});

export const subagentSchema: z.ZodType<Subagent> = z.object({
  ...resourceFields(SUBAGENT_STATUSES),
  session_id: z.string(),
  agent: z.string(),
  prompt: z.string(),
  tools: z.array(z.string()).nullable(),
  attempts: z.int(),
  text: z.string().nullable(),
  truncated: z.boolean().describe('True if the text was cut at 256 KiB'),
  error: error.nullable(),
  customer: z.object({ id: z.string(), type: z.string().optional() }).optional(),
  waiting_on: z
    .string()
    .nullable()
    .optional()
    .describe('The question or action that it waits for. Absent until it first pauses'),
  waiting_text: z.string().nullable().optional().describe('The text that the agent paused with'),
});

export const agentsSchema = z.object({ items: z.array(z.object({ name: z.string() })) });
