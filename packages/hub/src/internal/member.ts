/**
 * The life of one server in a hub.
 *
 * A run is one fiber that connects, follows the server's tools and status, and closes. At most one run is current. A run
 * stops being current before it closes, and the next one connects only after that, so a call never meets a closing
 * connection and two processes never hold the same files.
 */
import * as Clock from "#effect/Clock"
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as Fiber from "#effect/Fiber"
import * as Schedule from "#effect/Schedule"
import type { Scope } from "#effect/Scope"
import * as Stream from "#effect/Stream"
import { currentMillis } from "#major/clock"
import * as Deferred from "#major/deferred"
import * as Runtime from "#major/runtime"
import type { McpClient } from "effect-mcp-client/McpClient"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import { ServerUnavailable } from "./errors.js"
import { offer } from "./offeredTools.js"
import * as Pool from "./pool.js"
import type { ServerOptions, StartError, Status, Tool } from "./types.js"

export interface Settings extends ServerOptions {
  readonly name: string
  readonly connect: Effect.Effect<McpClient, StartError, Scope>
  /** Runs use this, so that they take nothing, such as a span, from the caller who happens to start them. */
  readonly runtime: Runtime.Runtime<never>
  /** Waits until the server that this one replaces has closed. */
  readonly predecessor: Effect.Effect<void>
  readonly onChange: () => void
}

interface Run {
  readonly ready: Deferred.Deferred<Pool.Pool, StartError | ServerUnavailable>
  /** The time until which a listing waits for it. */
  readonly awaitedUntil: number
}

const relistDelay = "5 seconds"

/** Trying again unasked cannot mend these, and might open one browser window after another. */
const isFinal = (error: StartError): boolean => error._tag === "InvalidEntry" || error._tag === "Unauthorized"

export class Member {
  status: Status
  /** Absent until the server has listed them, and after it has failed. */
  tools: ReadonlyMap<string, Tool> | undefined
  private run: Run | undefined
  /** Interrupts the latest run, and waits until it and those before it have closed. */
  private close: Effect.Effect<void>
  /** Where the `retry` schedule stands, since the server last worked. */
  private retries: ((error: StartError) => Effect.Effect<unknown, unknown>) | undefined
  private removed = false
  private calls = 0
  private lastUsed = 0
  private readonly clock: Clock.Clock

  constructor(readonly settings: Settings) {
    this.status = { _tag: settings.disabled ? "Disabled" : "Idle" }
    this.close = settings.predecessor
    this.clock = Runtime.runSync(settings.runtime)(Clock.clockWith(Effect.succeed))
  }

  /** Starts the server unless it runs or may not. */
  wake(startupWait: Duration.Input = this.settings.startupWait ?? "10 seconds"): Run | undefined {
    if (this.run !== undefined || this.removed || this.settings.disabled) return this.run
    const awaitedUntil = this.now() + Duration.toMillis(startupWait)
    const run: Run = { ready: Deferred.makeUnsafe(), awaitedUntil }
    this.run = run
    this.report(run, { _tag: "Starting" })
    const before = this.close
    const life = Effect.andThen(before, Effect.interruptible(this.live(run)))
    const fiber = Runtime.runFork(this.settings.runtime)(Effect.uninterruptible(life))
    this.close = Effect.asVoid(Fiber.interrupt(fiber))
    return run
  }

  /** Starts a server that has never said what tools it has. */
  ensureListed(): void {
    if (this.status._tag === "Idle" && this.tools === undefined) this.wake()
  }

  /** Waits, within `startupWait`, for a server that is about to say what tools it has. */
  readonly listed: Effect.Effect<void> = Effect.suspend(() => {
    const { run } = this
    if (run === undefined || this.tools !== undefined || run.awaitedUntil <= this.now()) return Effect.void
    return Effect.ignore(Effect.timeout(Effect.interruptible(Deferred.await(run.ready)), run.awaitedUntil - this.now()))
  })

  readonly start: Effect.Effect<Pool.Pool, StartError | ServerUnavailable> = Effect.suspend(() => {
    const run = this.wake()
    return run ? Deferred.await(run.ready) : Effect.fail(this.unavailable(this.removed ? "Stopped" : "Disabled"))
  })

  use<A, E, R>(
    f: (client: McpClient) => Effect.Effect<A, E, R>
  ): Effect.Effect<A, E | StartError | ServerUnavailable, R> {
    return Effect.acquireUseRelease(
      Effect.sync(() => this.calls++),
      () => Effect.flatMap(this.start, (pool) => pool.use(f)),
      () =>
        Effect.sync(() => {
          this.calls--
          this.lastUsed = this.now()
        })
    )
  }

  /** Ends the current run and starts another, for which whoever waited for the first goes on waiting. */
  readonly restart: Effect.Effect<void, StartError | ServerUnavailable> = Effect.suspend(() => {
    const old = this.run
    this.run = undefined
    const run = this.wake()
    if (old && run) Deferred.doneUnsafe(old.ready, Deferred.await(run.ready))
    return Effect.asVoid(this.start)
  })

  /** Refuses calls from now on. The Effect closes the server, and may be run more than once. */
  remove(): Effect.Effect<void> {
    this.removed = true
    if (this.run) Deferred.doneUnsafe(this.run.ready, Exit.fail(this.unavailable("Stopped")))
    this.run = undefined
    return this.close
  }

  private now(): number {
    return currentMillis(this.clock)
  }

  private unavailable(reason: ServerUnavailable["reason"]): ServerUnavailable {
    return new ServerUnavailable({ server: this.settings.name, reason })
  }

  private report(run: Run, status: Status): void {
    if (this.run !== run) return
    this.status = status
    if (status._tag === "Down") this.tools = undefined
    if (status._tag === "Down" || status._tag === "Idle") this.run = undefined
    this.settings.onChange()
  }

  private live(run: Run): Effect.Effect<void> {
    const { connect, name, pool: size } = this.settings
    return Pool.make(name, connect, size).pipe(
      Effect.flatMap((pool) =>
        Effect.raceFirst(this.followTools(run, pool), Effect.raceFirst(this.followStatus(run, pool), this.idle(run)))
      ),
      Effect.tapError((error) => this.fail(run, error)),
      Effect.scoped,
      Effect.catch((error) => this.retry(error))
    )
  }

  private fail(run: Run, error: StartError): Effect.Effect<void> {
    if (this.run !== run) return Effect.void
    this.report(run, { _tag: "Down", error })
    Deferred.doneUnsafe(run.ready, Exit.fail(error))
    return Effect.logWarning(`An MCP server failed. ${error.message}`)
  }

  /** Starts another run when the schedule says so, unless something else does first. No listing waits for that one. */
  private retry(error: StartError): Effect.Effect<void> {
    const { retry } = this.settings
    if (retry === undefined || isFinal(error)) return Effect.void
    return (this.retries ? Effect.succeed(this.retries) : Schedule.toStepWithSleep(retry)).pipe(
      Effect.flatMap((driver) => (this.retries = driver)(error)),
      Effect.andThen(Effect.yieldNow),
      Effect.map(() => this.wake(0)),
      Effect.ignore
    )
  }

  /** The first list makes the run ready. After that, a listing that fails leaves the last one in place for a while. */
  private followTools(run: Run, pool: Pool.Pool): Effect.Effect<never, StartError> {
    let isReady = false
    let isStale = false
    const accept = (tools: ReadonlyArray<McpSchema.Tool>) => {
      if (this.run !== run) return
      this.tools = offer(this.settings.name, tools)
      this.report(run, isReady ? this.status : { _tag: "Connected" })
      isReady = true
      isStale = false
      this.retries = undefined
      Deferred.doneUnsafe(run.ready, Exit.succeed(pool))
    }
    const keepLast = (error: StartError) => {
      const warning = isStale ? Effect.void : Effect.logWarning(`A server's tools may be out of date. ${error.message}`)
      isStale = true
      return Effect.andThen(warning, Effect.sleep(relistDelay))
    }
    return Stream.runForEach(pool.first.watchTools, (tools) => Effect.sync(() => accept(tools))).pipe(
      Effect.andThen(Effect.never),
      Effect.catch((error) =>
        Effect.flatMap(pool.first.status.get, (status) =>
          isReady && status._tag !== "Down" && !isFinal(error) ? keepLast(error) : Effect.fail(error)
        )
      ),
      Effect.forever
    )
  }

  private followStatus(run: Run, pool: Pool.Pool): Effect.Effect<never> {
    const changes = Stream.runForEach(pool.first.status.changes, (status) =>
      Effect.sync(() => status._tag !== "Down" && this.report(run, status))
    )
    return Effect.ignore(Deferred.await(run.ready)).pipe(Effect.andThen(changes), Effect.andThen(Effect.never))
  }

  /** Ends once the server has gone unused for `idleTimeout`. */
  private idle(run: Run): Effect.Effect<void> {
    const { idleTimeout } = this.settings
    if (idleTimeout === undefined) return Effect.never
    // At least a moment, for the caller who started the server to make its call.
    const limit = Math.max(Duration.toMillis(idleTimeout), 1)
    const check: Effect.Effect<void> = Effect.suspend(() => {
      const left = this.calls > 0 ? limit : this.lastUsed + limit - this.now()
      if (left > 0) return Effect.andThen(Effect.sleep(left), check)
      this.report(run, { _tag: "Idle" })
      return Effect.void
    })
    return Effect.ignore(Deferred.await(run.ready)).pipe(Effect.andThen(Effect.sleep(limit)), Effect.andThen(check))
  }
}
