/** A value that changes. */
import { isSubscribable, type Subscribable as Source } from "effect/Subscribable"

export { make, type Subscribable as Source } from "effect/Subscribable"

/** A value: now, and as it changes. It is Effect's own `Subscribable`. */
export type Subscribable<A> = Source<A>

/** Nothing for a value that is fixed. A `SubscriptionRef` is a `Subscribable`. */
export const from = <A>(value: A | Subscribable<A>): Subscribable<A> | undefined =>
  // `A` is plain data, so only the second member of the union passes.
  isSubscribable(value) ? (value as Subscribable<A>) : undefined
