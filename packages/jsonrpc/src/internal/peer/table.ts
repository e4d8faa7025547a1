/**
 * A Map for entries that come and go at a high rate.
 *
 * When V8 resizes a Map, the old storage keeps its entries and a pointer to the new. Once one link of that chain has
 * reached the old generation, every later link survives the minor collections, and so does every call that was pending
 * at a resize. Moving to a fresh Map now and then ends the chain, for a constant cost on each removal.
 */
export class Table<K, V> {
  private entries = new Map<K, V>()
  private removals = 0

  get size(): number {
    return this.entries.size
  }

  get(key: K): V | undefined {
    return this.entries.get(key)
  }

  set(key: K, value: V): void {
    this.entries.set(key, value)
  }

  /** Says whether the key was there. */
  delete(key: K): boolean {
    if (!this.entries.delete(key)) return false
    if (++this.removals > 64 + 2 * this.entries.size) {
      this.entries = new Map(this.entries)
      this.removals = 0
    }
    return true
  }

  /** A copy, in the order of insertion. */
  values(): Array<V> {
    return [...this.entries.values()]
  }
}
