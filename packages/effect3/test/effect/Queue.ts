import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"

export * from "effect/Queue"
export { unsafeOffer as offerUnsafe } from "effect/Queue"

export const clear = <A>(queue: Queue.Dequeue<A>) => Effect.map(Queue.takeAll(queue), (items) => [...items])
