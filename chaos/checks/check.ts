/* Checks are pure functions of what clients were told and what the host's books say. */

export interface Check {
  rule: string;
  examined: number;
  violations: string[];
}

/** One part of the report. */
export interface Section {
  title: string;
  figures: Record<string, number>;
  checks: Check[];
}

/** The operator cancelled or terminated a workflow, which excuses only what the manual says it does. */
export interface Interference {
  /** Nothing was done to the workflow before this time. */
  at: number;
  terminated: boolean;
}

/** `fault` says what is wrong with an item, if anything is. */
export function check<T>(rule: string, items: readonly T[], fault: (item: T) => string | false | undefined): Check {
  return { rule, examined: items.length, violations: items.flatMap((item) => fault(item) || []) };
}

/** Gives a look-up of the items that have a key. */
export function indexBy<T>(items: readonly T[], keyOf: (item: T) => string): (key: string) => T[] {
  const groups = new Map<string, T[]>();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return (key) => groups.get(key) ?? [];
}

/** How often each name occurs, the commonest first. */
export function tally(names: readonly string[]): Record<string, number> {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return Object.fromEntries([...counts].sort(([, a], [, b]) => b - a));
}
