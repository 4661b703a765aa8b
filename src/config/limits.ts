import { z } from 'zod';
import { DEFAULT_SETTINGS } from '../domain/actions/state';
import { isRecord } from '../domain/shared/json';
import { findAction } from './action-form';
import { guardedRule, mistakesIn } from './approvals';
import type { Limit } from './actions';
import { databaseUrl, type ParleyConfig } from './settings';
import { durationSchema, hookSchema } from './shared';

const MAX = 'must be a finite number of 0 or more';

const limitSchema = z.strictObject(
  {
    name: z.string('must be a name').regex(/^(?!\s)[^\p{Cc}]{1,100}(?<!\s)$/u, 'must be 1 to 100 characters'),
    sum: hookSchema<NonNullable<Limit['sum']>>()
      .refine((sum) => typeof sum !== 'function' || sum.length < 2, 'must take only the arguments, with no ctx')
      .optional(),
    per: z.enum(['customer', 'session'], 'must be "customer" or "session", or left out for everybody').optional(),
    windowS: durationSchema,
    max: z.number(MAX).min(0, MAX),
    over: z.custom(
      (over) => over === 'refuse' || (Array.isArray(over) && over.length > 0),
      'must be "refuse", or a list of at least one stage',
    ),
  },
  {
    error: ({ code }) => (code === 'invalid_type' ? 'must be an object with a name, windowS, max and over' : undefined),
  },
);

export function limitsOf(config: ParleyConfig, code: string): readonly Limit[] {
  const action = findAction(config, code);
  return (action ? action.limits : guardedRule(config, code, 'limits')) ?? [];
}

export function limitNamesOf(config: ParleyConfig, code: string): string[] | undefined {
  const names = limitsOf(config, code).map(({ name }) => name);
  return names.length > 0 ? names : undefined;
}

function listsIn({ actions = [], guards = {} }: ParleyConfig) {
  return [
    ...actions.map(({ limits = [], confirmTtlS }, index) => ({ path: `actions.${index}`, limits, confirmTtlS })),
    ...Object.entries(guards).map(([code, { limits = [] }]) => ({
      path: `guards.${code}`,
      limits,
      confirmTtlS: undefined,
    })),
  ];
}

/** One for each name. */
export function allLimits(config: ParleyConfig): Limit[] {
  return [...new Map(listsIn(config).flatMap(({ limits }) => limits.map((limit) => [limit.name, limit]))).values()];
}

export function* limitMistakes(config: ParleyConfig): Generator<string> {
  const firsts = new Map<string, { limit: Limit; path: string }>();
  for (const { path: listPath, limits, confirmTtlS = DEFAULT_SETTINGS.confirmTtlS } of listsIn(config)) {
    for (const [index, limit] of limits.entries()) {
      const path = `${listPath}.limits.${index}`;
      const called = isRecord(limit) && typeof limit.name === 'string' ? ` (the limit "${limit.name}")` : '';
      const mistake = (key: PropertyKey[], text: string): string => `${[path, ...key].join('.')}${called}: ${text}`;
      const issues = limitSchema.safeParse(limit).error?.issues ?? [];
      yield* issues.map((issue) => mistake(issue.path, issue.message));
      if (issues.length > 0) continue;

      for (const wrong of limit.over === 'refuse' ? [] : mistakesIn(config, limit.over, confirmTtlS)) {
        const [key = '', ...words] = wrong.replace(/^approval/, 'over').split(': ');
        yield mistake([key], words.join(': '));
      }
      const first = firsts.get(limit.name) ?? { limit, path };
      firsts.set(limit.name, first);
      if (limits.slice(0, index).some((other) => other?.name === limit.name))
        yield mistake(['name'], 'is in this list twice. Give each limit a name of its own');
      for (const key of (['per', 'windowS', 'max'] as const).filter((each) => limit[each] !== first.limit[each]))
        yield mistake([key], `must be as in ${first.path}, since limits with one name are one budget`);
      if (!limit.sum !== !first.limit.sum)
        yield mistake(
          ['sum'],
          `must be in both this and ${first.path}, or in neither. To count one for each action, give () => 1`,
        );
    }
  }
}

/** Only a process that starts asks this, since `parley dev` adds its database to a configuration that it has checked. */
export function whyNoLedger(config: ParleyConfig): string | undefined {
  const [limit] = allLimits(config);
  if (!limit || databaseUrl(config) !== undefined) return undefined;
  return `Bad configuration: the limit "${limit.name}" needs a database. Set \`database\`, or PARLEY_DATABASE_URL.`;
}
