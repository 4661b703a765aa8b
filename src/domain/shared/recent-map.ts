/** A map that forgets the entries written longest ago. */
export class RecentMap<V> extends Map<string, V> {
  constructor(private readonly capacity = 10_000) {
    super();
  }

  override set(key: string, value: V): this {
    this.delete(key);
    const [oldest] = this.keys();
    if (this.size >= this.capacity && oldest !== undefined) this.delete(oldest);
    return super.set(key, value);
  }
}
