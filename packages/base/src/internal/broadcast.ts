/**
 * Events for any number of subscribers, published from plain code.
 *
 * `PubSub` would do, but its sliding strategy needs a fiber to publish and does not count what it drops. Here a
 * publisher never waits: a subscriber that falls behind loses its oldest events.
 */
import * as Effect from "#effect/Effect"
import * as Metric from "#effect/Metric"
import type * as Scope from "#effect/Scope"
import * as Stream from "#effect/Stream"
import * as Latch from "#major/latch"
import { type Update, updater } from "#major/metric"
import { fromBatches } from "#major/stream"

export interface Broadcast<A> {
  readonly publish: (event: A) => void
  /** Leaves a new subscriber nothing to start with. */
  readonly forget: () => void
  /** Ends every stream once it has delivered what it holds. */
  readonly end: () => void
  /** Subscribes now, so that nothing published before the stream is run is missed. */
  readonly subscribe: Effect.Effect<Stream.Stream<A>, never, Scope.Scope>
  /** Subscribes each time it is run. */
  readonly stream: Stream.Stream<A>
}

export interface Options {
  /** How many events each subscriber holds. Default 1,024. */
  readonly capacity?: number | undefined
  /** Whether a new subscriber starts with the most recent events. */
  readonly replay?: boolean | undefined
  /** For the states of one thing: each takes the place of the one before, which is then no loss. */
  readonly latestOnly?: boolean | undefined
  /** Told how many events a subscriber lost, when it next reads. */
  readonly onDropped?: ((count: number) => void) | undefined
}

interface Subscriber<A> {
  readonly queue: Array<A>
  readonly updateMetric: Update
  readonly ready: Latch.Latch
  dropped: number
}

const droppedEvents = Metric.counter("effect_mcp_client.events.dropped", {
  description: "Events that a subscriber lost by reading too slowly",
  incremental: true
})

/** Returns whether the oldest event had to make room. */
const slide = <A>(queue: Array<A>, event: A, capacity: number): boolean => {
  const isFull = queue.push(event) > capacity
  if (isFull) queue.shift()
  return isFull
}

export const make = <A>(options: Options = {}): Broadcast<A> => {
  const { latestOnly = false, capacity = latestOnly ? 1 : 1024, onDropped, replay = latestOnly } = options
  const recent: Array<A> = []
  const subscribers = new Set<Subscriber<A>>()
  let ended = false

  const take = (subscriber: Subscriber<A>): Effect.Effect<ReadonlyArray<A>> =>
    Effect.suspend(() => {
      if (subscriber.dropped > 0) onDropped?.(subscriber.dropped)
      subscriber.dropped = 0
      const events = subscriber.queue.splice(0)
      if (events.length > 0 || ended) return Effect.succeed(events)
      Latch.closeUnsafe(subscriber.ready)
      return Effect.andThen(subscriber.ready.await, take(subscriber))
    })

  const subscribe = Effect.acquireRelease(
    Effect.map(updater, (updateMetric) => {
      const subscriber = { queue: [...recent], updateMetric, ready: Latch.makeUnsafe(), dropped: 0 }
      subscribers.add(subscriber)
      return subscriber
    }),
    (subscriber) => Effect.sync(() => subscribers.delete(subscriber))
  ).pipe(Effect.map((subscriber) => fromBatches(take(subscriber))))

  return {
    publish: (event) => {
      if (ended) return
      if (replay) slide(recent, event, capacity)
      for (const subscriber of subscribers) {
        if (slide(subscriber.queue, event, capacity) && !latestOnly) {
          subscriber.dropped++
          subscriber.updateMetric(droppedEvents, 1)
        }
        Latch.openUnsafe(subscriber.ready)
      }
    },
    forget: () => void recent.splice(0),
    end: () => {
      ended = true
      for (const subscriber of subscribers) Latch.openUnsafe(subscriber.ready)
    },
    subscribe,
    stream: Stream.unwrap(subscribe)
  }
}
