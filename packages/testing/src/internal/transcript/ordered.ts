/** A queue in the order of the recording. Adding what comes last, and taking what comes first, cost one step each. */

export interface Ordered<A> {
  readonly add: (item: A) => void
  /** The first item that is not done and that fits. */
  readonly find: (fits?: (item: A) => boolean) => A | undefined
  /** The items that are done as well. */
  readonly all: ReadonlyArray<A>
}

/** An item that `isDone` must stay so. */
export const make = <A extends { readonly at: number }>(isDone: (item: A) => boolean): Ordered<A> => {
  const all: Array<A> = []
  let start = 0
  return {
    all,
    add: (item) => void all.splice(all.findLastIndex(({ at }, index) => index < start || at <= item.at) + 1, 0, item),
    find: (fits = () => true) => {
      for (let index = start, item; (item = all[index]) !== undefined; index++) {
        if (!isDone(item) && fits(item)) return item
        if (index === start && isDone(item)) start++
      }
      return undefined
    }
  }
}
