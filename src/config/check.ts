import { z } from 'zod';
import { faultInTypes } from '../domain/journal/feed';
import { isRecord, lookUp } from '../domain/shared/json';
import { actionSchema, wordsSchema } from './actions';
import { agentSchema, maxSubagentsSchema } from './agents';
import { approvalFields, approvalMistakes } from './approvals';
import { compileInput } from './arguments';
import { authSchema } from './auth';
import { channelSchema } from './channels';
import { connectorConflicts, connectorsFields } from './connectors';
import { limitMistakes } from './limits';
import type { ParleyConfig } from './settings';
import { durationSchema, hookSchema, secretSchema, secretsOf, urlSchema } from './shared';
import { temporalFields } from './temporal';

/** Thrown at start for a bad configuration. Its message is one line that names each mistake. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';
}

const name = z.string().regex(/^[^\p{Cc}]{1,200}$/u, 'must be 1 to 200 characters');
/** With 50 events to a delivery workflow, this keeps it under Temporal's 2,000 pending activities. */
const MAX_WEBHOOKS = 20;

const rate = z
  .union([z.int().positive(), z.literal(Infinity)], 'must be a whole number above 0, or Infinity')
  .optional();

const eventTypes = z.array(z.string()).superRefine((patterns, context) => {
  const fault = faultInTypes(patterns);
  if (fault) context.addIssue(fault);
});

const configSchema = z.strictObject({
  actions: z.array(actionSchema).optional(),
  agents: z.record(name, agentSchema).optional(),
  channels: z.record(name, channelSchema).optional(),
  taskQueue: name.regex(/^[^"\\]*$/, 'must hold no quote or backslash, which list queries cannot match').optional(),
  database: z
    .string()
    .regex(/^(postgres(ql)?:\/\/|file:.)/, 'must be postgres://… or file:PATH')
    .optional(),
  databasePoolSize: z.int('must be a whole number').min(1, 'must be at least 1').optional(),
  journal: z.boolean('must be true or false').optional(),
  journalDays: z.number('must be a number of days').positive().optional(),
  journalSweepS: durationSchema.min(0.1).optional(),
  unknownNameWaitS: durationSchema.optional(),
  ...approvalFields,
  ...connectorsFields,
  ...temporalFields,
  auth: authSchema.optional(),
  onEvent: hookSchema().optional(),
  webhooks: z
    .array(z.strictObject({ url: urlSchema, secret: secretSchema, events: eventTypes.optional() }))
    .max(MAX_WEBHOOKS)
    .optional(),
  dataConverter: z
    .custom<Record<string, unknown>>(isRecord, "must be Temporal's DataConverter object")
    .refine((converter) => !converter.externalStorage, 'must have no externalStorage, which Parley cannot read through')
    .optional(),
  console: z
    .union(
      [z.boolean(), z.strictObject({ temporalUiUrl: urlSchema.optional() })],
      'must be true, false or { temporalUiUrl }',
    )
    .optional(),
  rateLimits: z.strictObject({ person: rate, agent: rate, service: rate }).optional(),
  listCallsPerS: z.number().min(0.5).optional(),
  maxLongPolls: z.number().int().min(1).optional(),
  maxSubagents: maxSubagentsSchema.optional(),
  confirmWords: wordsSchema.optional(),
  declineWords: wordsSchema.optional(),
});

function hasRepeats(values: unknown[]): boolean {
  return new Set(values).size < values.length;
}

/** The mistakes that involve several keys, each of which is valid by itself. No message holds a secret. */
function* conflictsIn(config: ParleyConfig): Generator<string> {
  const { actions = [], agents, auth } = config;
  yield* approvalMistakes(config);
  yield* limitMistakes(config);
  for (const [index, { code, input }] of actions.entries()) {
    if (actions.findIndex((action) => action.code === code) < index)
      yield `actions.${index}.code: "${code}" is repeated`;
    try {
      compileInput(input);
    } catch (error) {
      yield `actions.${index}.input: is not a usable schema (${error instanceof Error ? error.message : 'unreadable'})`;
    }
  }

  yield* connectorConflicts(config);

  const keys = auth?.keys ?? [];
  if (hasRepeats(keys.flatMap(({ key }) => secretsOf(key)))) yield 'auth.keys: the same key is listed twice';

  const uses = keys.flatMap((key, index) =>
    (key.agents ?? []).map((agent) => [`auth.keys.${index}.agents`, agent] as const),
  );
  for (const [path, agent] of uses) {
    if (!lookUp(agents, agent)) yield `${path}: "${agent}" is not one of the configured agents`;
  }
}

/** Returns `value` unchanged, or throws a `ConfigError` that names each mistake. */
export function checkConfig(value: unknown): ParleyConfig {
  const issues = configSchema.safeParse(value).error?.issues;
  const faults = issues?.map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message)) ?? [
    ...conflictsIn(value as ParleyConfig),
  ];
  if (faults.length > 0) throw new ConfigError(`Bad configuration: ${faults.join('; ').replace(/\s+/g, ' ')}`);
  return value as ParleyConfig;
}
