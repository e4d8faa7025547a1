/** The requests that were given up, and on whose behalf a server that ignores cancellation may still ask for input. */
import type { ClientContext } from "../context/context.js"

export interface Orphans {
  readonly add: (id: number, method: string) => void
  readonly remove: (id: unknown) => void
  readonly mayAsk: () => boolean
}

/** The client sends these on its own account, and often gives them up. */
const asksNothing = /^(ping|server\/discover|logging\/setLevel|subscriptions\/listen|events\/.*|.*\/list)$/

const maxOrphans = 1000

export const make = ({ now, orphanTimeout }: ClientContext): Orphans => {
  /** When each is taken to have ended, the earliest first. */
  const ends = new Map<unknown, number>()
  let forgottenUntil = -Infinity
  return {
    add: (id, method) => {
      if (asksNothing.test(method)) return
      ends.set(id, now() + orphanTimeout)
      for (const [oldest, end] of ends) {
        if (ends.size <= maxOrphans) break
        ends.delete(oldest)
        forgottenUntil = end
      }
    },
    remove: (id) => void ends.delete(id),
    mayAsk: () => now() < Math.max(forgottenUntil, ...ends.values())
  }
}
