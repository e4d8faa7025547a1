/** A Queue that can end is a Mailbox here. */
import { type Effect, orDie } from "effect/Effect"
import * as Mailbox from "effect/Mailbox"

export type Queue<A, E = never> = Mailbox.Mailbox<A, E>

export const unbounded = <A, E = never>(): Effect<Queue<A, E>> => Mailbox.make()

export const bounded = <A, E = never>(capacity: number): Effect<Queue<A, E>> => Mailbox.make(capacity)

export const offer = <A, E>(queue: Queue<A, E>, item: A): Effect<boolean> => queue.offer(item)

export const offerUnsafe = <A, E>(queue: Queue<A, E>, item: A): boolean => queue.unsafeOffer(item)

export const end = <A, E>(queue: Queue<A, E>): Effect<boolean> => queue.end

/** Taking from a queue that has ended is a defect. */
export const take = <A>(queue: Queue<A>): Effect<A> => orDie(queue.take)
