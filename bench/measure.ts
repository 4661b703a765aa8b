/** One line of the report. */
export interface Figure {
  work: string;
  measured: string;
  /** Absent, with `met`, from a figure that is only reported. */
  target?: string;
  met?: boolean;
}

export function quantile(values: number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(Math.floor(share * sorted.length), sorted.length - 1)] ?? NaN;
}

export const median = (values: number[]): number => quantile(values, 0.5);

export function show(value: number): string {
  return value >= 100 ? value.toFixed(0) : value.toPrecision(value >= 10 || value < 1 ? 2 : 3);
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Does `work` `count` times, `atOnce` at a time. */
export async function repeat<T>(count: number, atOnce: number, work: (index: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  let next = 0;
  const lane = async (): Promise<void> => {
    while (next < count) results.push(await work(next++));
  };
  await Promise.all(Array.from({ length: atOnce }, lane));
  return results;
}

export async function perSecond(count: number, atOnce: number, work: () => Promise<unknown>): Promise<number> {
  return (count * 1000) / (await timed(() => repeat(count, atOnce, work)));
}

export interface Comparison {
  ratio: number;
  text: string;
}

const ROUNDS = 5;
/** Node's compiler takes some 2,000 requests to settle. Until then the API uses up to 70% more CPU time. */
const WARM_UP_ROUNDS = 6;

/** Takes turns, after warming both up, and swaps who goes first. Gives the median of the rounds' ratios. */
export async function compare(
  unit: string,
  ours: () => Promise<number>,
  theirs: () => Promise<number>,
  warmUpRounds = WARM_UP_ROUNDS,
): Promise<Comparison> {
  await repeat(warmUpRounds, 1, () => ours().then(theirs));
  const rounds: { ours: number; theirs: number }[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    rounds.push(
      round % 2 ? { theirs: await theirs(), ours: await ours() } : { ours: await ours(), theirs: await theirs() },
    );
  }
  const ratios = rounds.map((round) => round.ours / round.theirs);
  const spread = `${show(Math.min(...ratios))} to ${show(Math.max(...ratios))}`;
  const sides = `${show(median(rounds.map((round) => round.ours)))} against ${show(median(rounds.map((round) => round.theirs)))} ${unit}`;
  return { ratio: median(ratios), text: `${show(median(ratios))}× (${spread}); ${sides}` };
}

export function atLeast(work: string, limit: number, { ratio, text }: Comparison): Figure {
  return { work, measured: text, target: `at least ${limit}×`, met: ratio >= limit };
}

export function atMost(work: string, limit: number, { ratio, text }: Comparison): Figure {
  return { work, measured: text, target: `at most ${limit}×`, met: ratio <= limit };
}

export function noTarget(work: string, measured: string): Figure {
  return { work, measured };
}

export function growth(after: number, before: number, unit: string): Comparison {
  return { ratio: after / before, text: `${show(after / before)}×; ${show(after)} against ${show(before)} ${unit}` };
}

export function expectStatus({ status }: { status: string }, expected: string): void {
  if (status !== expected) throw new Error(`Expected ${expected}, but it is ${status}`);
}
