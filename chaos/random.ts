import { createHash } from 'node:crypto';

/** Choices that depend on their names alone, so that no race in a run can change what a seed means. */
export class Random {
  private readonly name: string;
  private drawn = 0;

  constructor(...names: (string | number)[]) {
    this.name = JSON.stringify(names);
  }

  between(low: number, high: number): number {
    const bits = createHash('sha256').update(`${this.name}${this.drawn++}`).digest().readUInt32BE();
    return low + (bits / 2 ** 32) * (high - low);
  }

  chance(probability: number): boolean {
    return this.between(0, 1) < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[Math.floor(this.between(0, items.length))] as T;
  }

  /** A key, as likely as its whole-number weight. */
  weighted<K extends string>(weights: Record<K, number>): K {
    const entries = Object.entries(weights) as [K, number][];
    return this.pick(entries.flatMap(([key, weight]) => Array<K>(weight).fill(key)));
  }

  shuffled<T>(items: readonly T[]): T[] {
    const ranked = items.map((item) => ({ item, rank: this.between(0, 1) }));
    return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
  }
}
