/** The connections of one running server. */
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as Scope from "#effect/Scope"
import * as Semaphore from "#effect/Semaphore"
import * as Latch from "#major/latch"
import { Opaque } from "#base/opaque"
import type { McpClient } from "effect-mcp-client/McpClient"
import { ServerUnavailable } from "./errors.js"
import type { StartError } from "./types.js"

export interface Pool {
  /** The connection that is opened first and watched. */
  readonly first: McpClient
  /** What a call fails with that was still waiting for its turn when the pool closed. */
  readonly stopped: ServerUnavailable | undefined
  readonly use: <A, E, R>(
    f: (client: McpClient) => Effect.Effect<A, E, R>
  ) => Effect.Effect<A, E | StartError | ServerUnavailable, R>
}

/** With no size, all calls share one connection. The connections close side by side, with the scope. */
export const make = (
  server: string,
  connect: Effect.Effect<McpClient, StartError, Scope.Scope>,
  size: number | undefined,
  isRemoved: () => boolean
): Effect.Effect<Pool, StartError, Scope.Scope> =>
  Effect.gen(function* () {
    if (size === undefined) {
      const first = yield* connect
      return { first, stopped: undefined, use: (f) => f(first) }
    }
    const all = yield* Effect.flatMap(Effect.scope, (scope) => Scope.fork(scope, "parallel"))
    const closed = yield* Latch.make()
    const stopped = new ServerUnavailable({ server, reason: "Stopped" })
    let isClosed = false
    yield* Effect.addFinalizer(() => {
      isClosed = true
      return closed.open
    })
    const open = Effect.flatMap(Scope.fork(all), (scope) =>
      Scope.provide(connect, scope).pipe(
        Effect.map((client) => ({ client, close: Scope.close(scope, Exit.void) })),
        Effect.onError((cause) => Scope.close(scope, Exit.failCause(cause)))
      )
    )
    const first = yield* open
    const free = [first]
    const capacity = size >= 1 ? Math.floor(size) : 1
    const turns = yield* Semaphore.make(capacity)
    let inUse = 0
    const another = Effect.interruptible(Effect.raceFirst(Effect.andThen(closed.await, Effect.fail(stopped)), open))
    // One that is down gives way to a new one. The first stays: the server's status follows it.
    const take: typeof another = Effect.suspend(() => {
      // When the server is gone for good, a waiting call fails as the running ones do, on a closed connection.
      if (isClosed && !isRemoved()) return Effect.fail(stopped)
      // One that may have hung is the last choice, after a new one.
      const healthy = free.findLastIndex(({ client }) => !client[Opaque].isSuspect())
      const [next] = healthy < 0 && inUse + free.length <= capacity ? [] : free.splice(Math.max(healthy, 0), 1)
      if (next === undefined) return another
      return Effect.flatMap(next.client.status.get, ({ _tag }) =>
        _tag === "Down" && next !== first ? Effect.andThen(next.close, take) : Effect.succeed(next)
      )
    })
    return {
      first: first.client,
      stopped,
      use: (f) =>
        turns.withPermits(1)(
          Effect.acquireUseRelease(
            Effect.sync(() => inUse++),
            () =>
              Effect.acquireUseRelease(
                take,
                ({ client }) => f(client),
                (used) => Effect.sync(() => free.push(used))
              ),
            () => Effect.sync(() => inUse--)
          )
        )
    }
  })
