/** A value that changes. Effect 4 has no interface for one. */
import type { Effect } from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { Stream } from "effect/Stream"
import * as SubscriptionRef from "effect/SubscriptionRef"

/** A value: now, and as it changes. */
export interface Subscribable<A> {
  readonly get: Effect<A>
  /** The current value, and then each later one. */
  readonly changes: Stream<A>
}

/**
 * What a user may give for a value that changes.
 * @inline
 */
export type Source<A> = Subscribable<A> | SubscriptionRef.SubscriptionRef<A>

export const make = <A>(self: Subscribable<A>): Subscribable<A> => self

const isRef = <A>(value: A | Source<A>): value is SubscriptionRef.SubscriptionRef<A> =>
  SubscriptionRef.isSubscriptionRef(value)

const isSubscribable = <A>(value: A | Source<A>): value is Subscribable<A> => Predicate.hasProperty(value, "changes")

/** Nothing for a value that is fixed. */
export const from = <A>(value: A | Source<A>): Subscribable<A> | undefined => {
  if (isRef(value)) return { get: SubscriptionRef.get(value), changes: SubscriptionRef.changes(value) }
  return isSubscribable(value) ? value : undefined
}
