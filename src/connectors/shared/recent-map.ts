/** Far more chats and slots than a bot has in use at once. */
const CAPACITY = 10_000;

/** A map that forgets the entries written longest ago. */
export class RecentMap<V> extends Map<string, V> {
  override set(key: string, value: V): this {
    this.delete(key);
    const [oldest] = this.keys();
    if (this.size >= CAPACITY && oldest !== undefined) this.delete(oldest);
    return super.set(key, value);
  }
}
