/** Tells clients of changes to lists and resources. Each is watched once, for all of them. */
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as RcMap from "#effect/RcMap"
import type { Scope } from "#effect/Scope"
import * as Stream from "#effect/Stream"
import * as Deferred from "#major/deferred"
import type { Change, ListName } from "#server/era"

type Watch = Stream.Stream<unknown, unknown>

export interface Changes {
  /** From the first time on, for as long as the gateway lives. */
  readonly follow: (list: ListName) => Effect.Effect<void>
  /** It returns once the server has agreed, and lasts until the scope closes. */
  readonly watch: (uri: string) => Effect.Effect<void, unknown, Scope>
}

export const make = (
  lists: Partial<Record<ListName, Watch | undefined>>,
  resource: (uri: string) => Watch,
  announce: (change: Change) => Effect.Effect<void>
): Effect.Effect<Changes, never, Scope> =>
  Effect.gen(function* () {
    const scope = yield* Effect.scope
    const followed = new Set<ListName>()

    /** The first value is no change. After a watch has ended, its server may have restarted, and so every value is one. */
    const keep = (watch: Watch, change: Change) => {
      const begun = Deferred.makeUnsafe<void, unknown>()
      const onValue = () => (Deferred.isDoneUnsafe(begun) ? announce(change) : Deferred.succeed(begun, undefined))
      const once = Effect.matchEffect(Stream.runForEach(watch, onValue), {
        onSuccess: () => Effect.sleep("250 millis"),
        onFailure: (error) => Effect.andThen(Deferred.done(begun, Exit.fail(error)), Effect.sleep("5 seconds"))
      })
      return { begun: Deferred.await(begun), running: Effect.interruptible(Effect.forever(once)) }
    }

    const resources = yield* RcMap.make({
      lookup: (uri: string) => {
        const { begun, running } = keep(resource(uri), { _tag: "Resource", uri })
        return Effect.andThen(Effect.forkScoped(running), begun)
      }
    })

    return {
      watch: (uri) => RcMap.get(resources, uri),
      follow: (list) =>
        Effect.suspend(() => {
          const watch = lists[list]
          if (watch === undefined || followed.has(list)) return Effect.void
          followed.add(list)
          const { begun, running } = keep(watch, { _tag: "List", list })
          // No change can then fall between the watch and the listing that follows.
          return Effect.andThen(Effect.forkIn(running, scope), Effect.ignore(Effect.timeout(begun, "1 second")))
        })
    }
  })
