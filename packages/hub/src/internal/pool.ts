/**
 * The connections of one running server.
 *
 * It is not Effect's `Pool`, because the hub chooses which connection a call gets, so that one that may have hung comes
 * last.
 */
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as Fiber from "#effect/Fiber"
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
  /** What a call fails with that was still waiting for its turn when the pool was given up. */
  readonly stopped: ServerUnavailable | undefined
  readonly use: <A, E, R>(
    f: (client: McpClient) => Effect.Effect<A, E, R>
  ) => Effect.Effect<A, E | StartError | ServerUnavailable, R>
  /** Whether a call has a connection, or is opening one. */
  readonly isInUse: () => boolean
  /** Waits until none has. */
  readonly drained: Effect.Effect<void>
  /** Whether a task is open, or an extension keeps the server awake. */
  readonly isNeeded: () => boolean
}

/**
 * With no size, all calls share one connection. The connections close side by side, with the scope. Once the server
 * `hasMovedOn` to another run, no waiting call is given one.
 */
export const make = (
  server: string,
  connect: Effect.Effect<McpClient, StartError, Scope.Scope>,
  size: number | undefined,
  hasMovedOn: () => boolean
): Effect.Effect<Pool, StartError, Scope.Scope> =>
  Effect.gen(function* () {
    const unused = Latch.makeUnsafe(true)
    let calls = 0
    const leave = <A, E>(exit: Exit.Exit<A, E>) => (--calls === 0 && Latch.openUnsafe(unused), exit)
    // Every call passes here, and `acquireUseRelease` takes twice the steps.
    const during = <A, E, R>(call: () => Effect.Effect<A, E, R>) =>
      Effect.uninterruptibleMask((restore) => {
        if (++calls === 1) Latch.closeUnsafe(unused)
        return Effect.flatMap(Effect.exit(restore(Effect.suspend(call))), leave)
      })
    const clients = new Set<McpClient>()
    const shared = {
      isInUse: () => calls > 0,
      drained: unused.await,
      isNeeded: () => [...clients].some(({ [Opaque]: it }) => it.context.keepers > 0 || it.tasks.anyOpen())
    }
    if (size === undefined) {
      const first = yield* connect
      clients.add(first)
      return { ...shared, first, stopped: undefined, use: (f) => during(() => f(first)) }
    }
    const capacity = size >= 1 ? Math.floor(size) : 1
    const turns = yield* Semaphore.make(capacity)
    const all = yield* Effect.flatMap(Effect.scope, (scope) => Scope.fork(scope, "parallel"))
    const stopped = new ServerUnavailable({ server, reason: "Stopped" })
    let isClosed = false
    yield* Effect.addFinalizer(() => Effect.sync(() => (isClosed = true)))
    const open = Effect.flatMap(Scope.fork(all), (scope) =>
      Scope.provide(connect, scope).pipe(
        Effect.map((client) => {
          clients.add(client)
          return { client, close: Effect.map(Scope.close(scope, Exit.void), () => clients.delete(client)) }
        }),
        Effect.onError((cause) => Scope.close(scope, Exit.failCause(cause)))
      )
    )
    const first = yield* open
    const free = [first]
    const refusal = Effect.fail(stopped)
    /** Opening and closing have fibers of the pool's, so that it has closed only when they have ended. */
    const fork = <A, E>(change: Effect.Effect<A, E>) =>
      Effect.suspend(() => (isClosed ? refusal : Effect.forkIn(change, all)))
    const another = Effect.flatMap(fork(Effect.interruptible(open)), (opening) => {
      const giveUp = Effect.map(
        Effect.andThen(Fiber.interrupt(opening), Fiber.await(opening)),
        (exit) => Exit.isSuccess(exit) && free.push(exit.value)
      )
      return Effect.interruptible(Fiber.await(opening)).pipe(
        Effect.onInterrupt(() => giveUp),
        Effect.flatMap((exit): Effect.Effect<typeof first, StartError | ServerUnavailable> =>
          isClosed ? refusal : exit
        )
      )
    })
    // One that is down gives way to a new one. The first stays: the server's status follows it.
    const take: typeof another = Effect.suspend(() => {
      if (hasMovedOn()) return refusal
      // One that may have hung is the last choice, after a new one.
      const healthy = free.findLastIndex(({ client }) => !client[Opaque].isSuspect())
      const [next] = healthy < 0 && calls + free.length <= capacity ? [] : free.splice(Math.max(healthy, 0), 1)
      if (next === undefined) return another
      const replace = fork(Effect.uninterruptible(next.close)).pipe(Effect.flatMap(Fiber.await), Effect.andThen(take))
      return Effect.flatMap(next.client.status.get, ({ _tag }) =>
        _tag === "Down" && next !== first ? replace : Effect.succeed(next)
      )
    })
    return {
      ...shared,
      first: first.client,
      stopped,
      use: (f) =>
        turns.withPermits(1)(
          during(() =>
            Effect.acquireUseRelease(
              take,
              ({ client }) => f(client),
              (used) => Effect.sync(() => free.push(used))
            )
          )
        )
    }
  })
