/** One run of a hub's server: it connects, follows the server's tools and status, and closes. */
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import type { Scope } from "#effect/Scope"
import * as Stream from "#effect/Stream"
import * as Deferred from "#major/deferred"
import { Opaque } from "#base/opaque"
import { logWarning } from "#base/tracing"
import type { Trace } from "#client/features/sessionState"
import type { McpClient } from "effect-mcp-client/McpClient"
import type { Unauthorized } from "effect-mcp-client/McpError"
import { type Catalog, lists } from "./catalog.js"
import type { CatalogStore } from "./catalogStore.js"
import type { Follower } from "./output.js"
import * as Pool from "./pool.js"
import { isFinal, needsLogin } from "./retry.js"
import { type Event, type Run, runOf, type State } from "./state.js"
import type { ServerOptions, StartError } from "./types.js"

export interface Settings extends ServerOptions {
  readonly name: string
  readonly store: CatalogStore | undefined
  readonly connect: Effect.Effect<McpClient, StartError, Scope>
  readonly onChange: () => void
  readonly follower: Follower
  /** Told when the server refuses a call, before the caller is. */
  readonly onRefusal?: ((error: Unauthorized) => Effect.Effect<void>) | undefined
}

/** The server that a run belongs to. */
export interface Owner {
  readonly settings: Settings
  readonly catalog: Catalog
  readonly state: State
  /** What tools had left in connections that failed. The next connections report those losses. */
  readonly lost: Array<Trace>
  readonly dispatch: (event: Event) => void
  readonly fail: (run: Run, error: StartError) => void
  /** For how many milliseconds no call has run or waited. */
  readonly unusedFor: () => number
}

const relistDelay = "5 seconds"

/** How long the calls in flight have to end by themselves, once the server has refused the login. */
const drainLimit = "5 seconds"

/** The least time between two looks at whether a task still keeps the server awake, in milliseconds. */
const taskInterval = 1000

export const live = (owner: Owner, run: Run): Effect.Effect<void> => {
  const { catalog, settings } = owner
  const isCurrent = () => runOf(owner.state) === run
  /** Whether it has failed. One that idles, is restarted or needs a login passes no loss on to the next. */
  let isLost = false
  const ready = Effect.ignore(Deferred.await(run.ready))

  /** Notes all that the server offers, for while it is stopped. */
  const remember = ({ first }: Pool.Pool) => Effect.andThen(catalog.refresh(first, lists), catalog.save)

  /** The first list makes the run ready. After that, a listing that fails leaves the last one in place for a while. */
  const followTools = (pool: Pool.Pool): Effect.Effect<never, StartError> => {
    let isStale = false
    const follow = Stream.runForEach(pool.first.watchTools, (tools) =>
      Effect.suspend(() => {
        if (!isCurrent()) return Effect.void
        isStale = false
        catalog.setTools(pool.first, tools)
        owner.dispatch({ _tag: "Listed", run, pool })
        settings.onChange()
        return settings.store ? remember(pool) : Effect.void
      })
    )
    const keepLast = (error: StartError) => {
      const warning = isStale ? Effect.void : logWarning(`A server's tools may be out of date. ${error.message}`)
      isStale = true
      return Effect.andThen(warning, Effect.sleep(relistDelay))
    }
    // A client's status says that its connection has ended only a moment after its watch does.
    const mayRecover = (error: StartError) =>
      owner.state._tag === "Running" && pool.first[Opaque].supervisor.latest().connection.isOpen() && !isFinal(error)
    return follow.pipe(
      Effect.andThen(Effect.never),
      Effect.catch((error) => (mayRecover(error) ? keepLast(error) : Effect.fail(error))),
      Effect.forever
    )
  }

  const followStatus = ({ first }: Pool.Pool): Effect.Effect<never> => {
    const changes = Stream.runForEach(first.status.changes, (status) =>
      Effect.sync(() => status._tag !== "Down" && owner.dispatch({ _tag: "Reported", run, status }))
    )
    return ready.pipe(Effect.andThen(changes), Effect.andThen(Effect.never))
  }

  /** Ends once the server has gone unused for `idleTimeout`, and has no open task or subscription. */
  const untilUnused = (pool: Pool.Pool): Effect.Effect<void> => {
    if (settings.idleTimeout === undefined) return Effect.never
    // At least a moment, for the caller who started the server to make its call.
    const limit = Math.max(Duration.toMillis(settings.idleTimeout), 1)
    const onceUnused = (then: () => Effect.Effect<void>): Effect.Effect<void> =>
      Effect.suspend(() => {
        const left = limit - owner.unusedFor()
        if (left > 0) return Effect.delay(check, left)
        return pool.isNeeded() ? Effect.delay(check, Math.max(limit, taskInterval)) : then()
      })
    const stop = onceUnused(() => {
      owner.dispatch({ _tag: "Unused", run })
      return Effect.void
    })
    const check = onceUnused(() => Effect.andThen(remember(pool), stop))
    return Effect.andThen(ready, Effect.delay(check, limit))
  }

  const report = (error: StartError): Effect.Effect<void> =>
    Effect.suspend(() => {
      const isNews = isCurrent() && !needsLogin(error)
      isLost ||= isNews
      owner.fail(run, error)
      return isNews ? logWarning(`An MCP server failed. ${error.message}`) : Effect.void
    })

  /** A refusal leaves the connection working, so each call in flight can end with its own outcome. */
  const drain = (pool: Pool.Pool, error: StartError): Effect.Effect<unknown> =>
    error._tag === "Unauthorized" ? Effect.timeoutOption(pool.drained, drainLimit) : Effect.void

  const serve = (pool: Pool.Pool) =>
    followTools(pool).pipe(
      Effect.raceFirst(followStatus(pool)),
      Effect.raceFirst(untilUnused(pool)),
      Effect.raceFirst(Deferred.await(run.failed)),
      Effect.catch((error) => Effect.andThen(report(error), drain(pool, error)))
    )

  // When the server is gone for good, a waiting call fails as the running ones do, on a closed connection.
  const hasMovedOn = () => !isCurrent() && owner.state._tag !== "Removed"

  const connect = Effect.tap(settings.connect, ({ [Opaque]: { sessionState } }) => {
    sessionState.trace ??= owner.lost.pop()
    // While the run goes on, it is a pool that replaces one of its connections.
    return Effect.addFinalizer(() =>
      Effect.sync(() => sessionState.trace && (isLost || isCurrent()) && owner.lost.push(sessionState.trace))
    )
  })

  return Pool.make(settings.name, connect, settings.pool, hasMovedOn).pipe(
    Effect.matchEffect({ onSuccess: serve, onFailure: report }),
    Effect.asVoid,
    Effect.scoped
  )
}
