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

const retryDelay = "5 seconds"

export const make = (
  lists: Partial<Record<ListName, Watch | undefined>>,
  resource: (uri: string, use: (watch: Watch) => Effect.Effect<void, unknown>) => Effect.Effect<void, unknown>,
  announce: (change: Change) => Effect.Effect<void>
): Effect.Effect<Changes, never, Scope> =>
  Effect.gen(function* () {
    const scope = yield* Effect.scope
    const followed = new Set<ListName>()

    /** The first value is no change. After a watch has ended, its server may have restarted, and so every value is one. */
    const keep = (
      run: (use: (watch: Watch) => Effect.Effect<void, unknown>) => Effect.Effect<void, unknown>,
      change: Change
    ) => {
      const begun = Deferred.makeUnsafe<void, unknown>()
      const onValue = () => (Deferred.isDoneUnsafe(begun) ? announce(change) : Deferred.succeed(begun, undefined))
      const once = Effect.catch(
        run((watch) => Stream.runForEach(watch, onValue)),
        (error) => Effect.sync(() => Deferred.doneUnsafe(begun, Exit.fail(error)))
      )
      return {
        begun: Deferred.await(begun),
        running: Effect.interruptible(Effect.forever(Effect.andThen(once, Effect.sleep(retryDelay))))
      }
    }

    const resources = yield* RcMap.make({
      lookup: (uri: string) => {
        const { begun, running } = keep((use) => resource(uri, use), { _tag: "Resource", uri })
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
          const { begun, running } = keep((use) => use(watch), { _tag: "List", list })
          // No change can then fall between the watch and the listing that follows.
          return Effect.andThen(Effect.forkIn(running, scope), Effect.ignore(Effect.timeout(begun, "1 second")))
        })
    }
  })
