/**
 * One server in a hub: the shell that acts on the transitions of `state.ts`.
 *
 * A run stops being current before it closes, and the next one connects only after that, so a call never meets a
 * closing connection.
 *
 * - **A run holds its server's name** in `names.ts`, from before it connects until it has closed. That alone keeps two
 *   servers of one name apart, so no server knows of its predecessor.
 * - **Failures in a row share one pass through the `retry` Schedule**, which `Starting` and `Down` carry.
 * - **A start may be older than a login.** Whoever joins a start that ends in `needsLogin` therefore starts once more.
 * - **A client remembers up to 1,000 open tasks**, and beyond that forgets the one that would expire first.
 */
import * as Clock from "#effect/Clock"
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as Fiber from "#effect/Fiber"
import { currentMillis } from "#major/clock"
import * as Deferred from "#major/deferred"
import { interruptUnsafe } from "#major/fiber"
import * as Latch from "#major/latch"
import * as Runtime from "#major/runtime"
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"
import type { McpClient } from "effect-mcp-client/McpClient"
import { Unauthorized } from "effect-mcp-client/McpError"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import { Catalog, type List, type Reach } from "./catalog.js"
import { ServerUnavailable } from "./errors.js"
import type { Names } from "./names.js"
import { backoffOf, defaultSchedule, isFinal, needsLogin } from "./retry.js"
import * as Runs from "./run.js"
import { type Event, initial, type Run, runOf, type State, transition } from "./state.js"
import type { StartError, Status } from "./types.js"

export interface Settings extends Runs.Settings {
  /** Runs use this, so that they take nothing, such as a span, from the caller who happens to start them. */
  readonly runtime: Runtime.Runtime<never>
  readonly names: Names
  /** The one that `connect` uses, if the server was given as a transport. */
  readonly transport: Transport | undefined
  /** Finds the transport of any other, by running its Effect up to where it would connect. */
  readonly reach: Reach
}

/** A stopped server is asked about an unknown tool once its list is this old, in milliseconds. */
const recheckAfter = 60_000

/** How long a listing of prompts, resources or skills waits for one server, in milliseconds. */
const listWait = 1000

const nothing = Effect.succeed(undefined)

export class Member implements Runs.Owner {
  state: State
  readonly catalog: Catalog
  readonly lost: Runs.Owner["lost"] = []
  /** Waits until the stored catalog has been read. */
  readonly restored: Effect.Effect<unknown> = Effect.void
  /** The fiber of the current state: its run, or the wait for a retry. */
  private job: Fiber.Fiber<unknown, unknown> | undefined
  /** Waits until the stored catalog of a lost login has been removed. */
  private forgotten: Effect.Effect<unknown> = Effect.void
  /** Opens once something has asked for this server, or it has been removed. */
  private readonly wanted = Latch.makeUnsafe()
  private readonly usage = { calls: 0, lastEnd: -Infinity }
  /** The lists that it is slow to give. One that is `Overdue` has been asked for, and has not come. */
  private readonly paces = new Map<List, "Slow" | "Overdue">()
  private readonly clock: Clock.Clock

  constructor(readonly settings: Settings) {
    this.state = initial(settings.disabled === true, settings.store !== undefined)
    this.clock = Runtime.runSync(settings.runtime)(Clock.clockWith(Effect.succeed))
    this.catalog = new Catalog(settings, () => this.now())
    if (this.state._tag === "Restoring") {
      const done = Effect.sync(() => {
        this.dispatch({ _tag: "Restored" })
        settings.onChange()
      })
      const restoring = this.detach(Effect.all([Effect.yieldNow, this.catalog.restore(this.reach), done]))
      this.restored = Effect.andThen(this.wanted.open, restoring)
    }
  }

  get status(): Status {
    return this.state.status
  }

  dispatch(event: Event): void {
    const before = this.state
    const after = (this.state = transition(before, event))
    if (after === before) return
    Latch.openUnsafe(this.wanted)
    if (after._tag === "Down") this.forget(after.error)
    // A run that has failed or gone unused closes by itself.
    const isCutShort = event._tag === "Restart" || event._tag === "Remove"
    if (isCutShort || before._tag === "Down") interruptUnsafe(this.job)
    if (isCutShort) this.settings.names.evict(this.settings.name)
    if (isCutShort) this.lost.length = 0
    if (before._tag === "Starting") Deferred.doneUnsafe(before.run.ready, this.outcome())
    if (event._tag === "Failed") Deferred.doneUnsafe(event.run.failed, Exit.fail(event.error))
    this.settings.onChange()
    // These come last, since a new fiber runs at once and may dispatch.
    if (after._tag === "Starting") this.begin(this.live(after.run))
    if (after._tag === "Down") this.retry(after)
  }

  fail(run: Run, error: StartError): void {
    const hasWorked = this.catalog.snapshot !== undefined
    const schedule = this.settings.retry ?? (hasWorked ? defaultSchedule(this.isRunning()) : undefined)
    this.dispatch({ _tag: "Failed", run, error, backoff: schedule && backoffOf(schedule) })
  }

  /** Starts the server unless it runs or may not. */
  wake(startupWait?: Duration.Input): void {
    this.dispatch({ _tag: "Start", run: this.newRun(startupWait) })
  }

  /**
   * Starts a server that has not said what it has. With `isListing`, also one that has not said so lately, or that may
   * have a login by now. A watch does not ask for that, since each failure makes it look again.
   */
  ensureListed(isListing: boolean): void {
    Latch.openUnsafe(this.wanted)
    const { catalog, state } = this
    if (state._tag === "Idle" && (isListing ? catalog.isExpired() : catalog.snapshot === undefined)) this.wake()
    if (state._tag === "Down" && isListing && needsLogin(state.error)) this.wake()
  }

  /** Starts the server if a listing needs that. Gives the wait for its tools, within `startupWait`, if there is one. */
  list(): Effect.Effect<void> | undefined {
    const before = this.state
    this.ensureListed(true)
    const { state } = this
    if (state._tag !== "Starting" || !this.catalog.isExpired() || state.run.awaitedUntil <= this.now()) return undefined
    const started = state === before ? this.join(state.run) : Deferred.await(state.run.ready)
    return Effect.ignore(Effect.timeout(Effect.interruptible(started), state.run.awaitedUntil - this.now()))
  }

  /** Whether starting the server, or waiting for it, may show a tool that is not listed. */
  mayHaveMore(): boolean {
    return !this.isRunning() && this.catalog.age() >= recheckAfter
  }

  /** Whether its catalog may yet be read from the store, or may have outlived its login. */
  isUnsure(): boolean {
    return this.catalog.snapshot === undefined || this.catalog.owner?.hasLogin === true
  }

  isRunning(): boolean {
    return this.state._tag === "Running"
  }

  /** Whether a call would get a connection at once. */
  isConnected(): boolean {
    return this.isRunning() && this.settings.pool === undefined
  }

  unusedFor(): number {
    return this.usage.calls > 0 ? 0 : this.now() - this.usage.lastEnd
  }

  /** Brings lists up to date if the server is running. That is no use of the server. */
  refresh(lists: ReadonlyArray<List>): Effect.Effect<void> {
    return this.state._tag === "Running" ? this.catalog.refresh(this.state.pool.first, lists) : Effect.void
  }

  /**
   * `refresh` for a listing of many servers, which waits a second at most. A slower server is then asked in the
   * background, and is not waited for until it has answered in time again.
   */
  refreshBriefly(list: List): Effect.Effect<void> {
    return Effect.suspend(() => {
      const pace = this.paces.get(list)
      if (pace === "Overdue" || !this.isRunning()) return Effect.void
      const since = this.now()
      const done = Effect.sync(() => {
        if (this.now() - since < listWait) return void this.paces.delete(list)
        this.paces.set(list, "Slow")
        this.settings.onChange()
      })
      const asked = Effect.andThen(this.refresh([list]), done)
      if (pace === "Slow") {
        this.paces.set(list, "Overdue")
        return Effect.sync(() => void this.detach(asked))
      }
      return Effect.timeoutOrElse(Effect.interruptible(Effect.asVoid(this.detach(asked))), {
        duration: listWait,
        orElse: () => Effect.sync(() => void this.paces.set(list, this.paces.get(list) ?? "Overdue"))
      })
    })
  }

  /**
   * Lists the tools again, after a call has found a change that the server has not announced, or not yet. A list that
   * arrives meanwhile may be the newer one, and is kept.
   */
  relist(client: McpClient, timeout: Duration.Input | undefined): Effect.Effect<void> {
    const { catalog } = this
    const before = catalog.tools
    const accept = (tools: ReadonlyArray<McpSchema.Tool>) => {
      if (before === undefined || catalog.tools !== before) return Effect.void
      catalog.setTools(client, tools)
      this.settings.onChange()
      return catalog.save
    }
    return Effect.ignore(Effect.flatMap(client.listTools({ cache: false, timeout }), accept))
  }

  /** Drops what was listed under a login that has ended. A running server is asked again, and a stopped one is not. */
  readonly dropOrphan: Effect.Effect<void> = Effect.suspend(() => {
    const { catalog, settings, state } = this
    const isBlank = state._tag === "Running" && catalog.snapshot === undefined
    return Effect.flatMap(isBlank ? Effect.succeed(true) : catalog.isOrphaned, (isOrphaned) => {
      if (!isOrphaned) return Effect.void
      const { owner } = catalog
      const listed: Effect.Effect<unknown, unknown> =
        state._tag === "Running"
          ? Effect.map(state.pool.first.listTools({ cache: false }), (tools) => {
              if (runOf(this.state) === state.run) catalog.setTools(state.pool.first, tools)
            })
          : Effect.void
      const wait = Effect.timeout(Effect.interruptible(listed), settings.startupWait ?? "10 seconds")
      return Effect.flatMap(Effect.ignore(wait), () => {
        if (catalog.owner === owner) catalog.set(undefined)
        settings.onChange()
        return catalog.save
      })
    })
  })

  /** The server's own Effect may do anything before it connects, so it runs only when, and as, a start would. */
  private readonly reach: Reach = (use) => {
    const { name, names, reach, transport } = this.settings
    if (transport !== undefined) return use(transport)
    const look = Effect.suspend(() =>
      this.state._tag === "Restoring"
        ? Effect.timeoutOrElse(reach(use), { duration: "5 seconds", orElse: () => nothing })
        : nothing
    )
    const inTurn = Effect.suspend(() =>
      this.state._tag === "Restoring" ? Effect.andThen(names.hold(name), look) : nothing
    )
    return Effect.flatMap(Effect.forkChild(Effect.interruptible(Effect.andThen(this.wanted.await, inTurn))), (fiber) =>
      Effect.map(Fiber.await(fiber), (exit) => (Exit.isSuccess(exit) ? exit.value : undefined))
    )
  }

  /** Starts the server unless it runs, and waits for the outcome. */
  readonly start: Effect.Effect<void, StartError | ServerUnavailable> = Effect.suspend(() =>
    this.state._tag === "Starting" ? this.join(this.state.run) : this.startNow()
  )

  /** Ends the current run and starts another, for which whoever waited for the first goes on waiting. */
  readonly restart: Effect.Effect<void, StartError | ServerUnavailable> = Effect.suspend(() => {
    this.dispatch({ _tag: "Restart", run: this.newRun() })
    return this.outcome()
  })

  use<A, E, R>(
    f: (client: McpClient) => Effect.Effect<A, E, R>
  ): Effect.Effect<A, E | StartError | ServerUnavailable, R> {
    // A call that is still waiting when its run ends waits for the next. Each time takes another run that has started.
    const attempt: Effect.Effect<A, E | StartError | ServerUnavailable, R> = Effect.suspend(() => {
      const { state } = this
      if (state._tag !== "Running")
        return Effect.flatMap(this.start, () => (this.state._tag === "Down" ? Effect.fail(this.state.error) : attempt))
      const { pool, run } = state
      return Effect.catch(pool.use(f), (error) => {
        if (pool.stopped !== undefined && error === pool.stopped) return attempt
        // A 403 asks for more scopes for one call. The login still serves the others.
        if (!(error instanceof Unauthorized && needsLogin(error) && error.status !== 403)) return Effect.fail(error)
        const isLast = runOf(this.state) === run && !pool.isInUse()
        const closed = isLast ? this.settings.names.released(this.settings.name) : Effect.void
        this.fail(run, error)
        return Effect.andThen(closed, Effect.fail(error))
      })
    })
    const { onRefusal } = this.settings
    const told = onRefusal
      ? Effect.tapError(attempt, (error) => (error instanceof Unauthorized ? onRefusal(error) : Effect.void))
      : attempt
    if (this.settings.idleTimeout === undefined) return told
    return Effect.acquireUseRelease(
      Effect.sync(() => this.usage.calls++),
      () => told,
      () =>
        Effect.sync(() => {
          this.usage.calls--
          this.usage.lastEnd = this.now()
        })
    )
  }

  /** Refuses calls from now on, and begins to close the server. */
  remove(): void {
    this.dispatch({ _tag: "Remove" })
    this.settings.follower.end()
  }

  private now(): number {
    return currentMillis(this.clock)
  }

  private newRun(startupWait: Duration.Input = this.settings.startupWait ?? "10 seconds"): Run {
    const awaitedUntil = this.now() + Duration.toMillis(startupWait)
    return { ready: Deferred.makeUnsafe(), failed: Deferred.makeUnsafe(), awaitedUntil }
  }

  /** What has come, or will come, of the latest start. */
  private outcome(): Effect.Effect<void, StartError | ServerUnavailable> {
    const { state } = this
    if (state._tag === "Starting") return Deferred.await(state.run.ready)
    if (state._tag === "Down") return Effect.fail(state.error)
    if (state._tag !== "Disabled" && state._tag !== "Removed") return Effect.void
    const reason = state._tag === "Removed" ? "Stopped" : "Disabled"
    return Effect.fail(new ServerUnavailable({ server: this.settings.name, reason }))
  }

  private startNow(): Effect.Effect<void, StartError | ServerUnavailable> {
    this.wake()
    return this.outcome()
  }

  /** Waits for a start that is under way. That may have looked for a login before there was one, so one more follows. */
  private join({ ready }: Run): Effect.Effect<void, StartError | ServerUnavailable> {
    return Effect.catch(Deferred.await(ready), (error) => (needsLogin(error) ? this.startNow() : Effect.fail(error)))
  }

  /** Runs an Effect that nothing interrupts, and gives the wait for its end. */
  private detach(effect: Effect.Effect<unknown>): Effect.Effect<unknown> {
    return Fiber.await(Runtime.runFork(this.settings.runtime)(effect))
  }

  private begin(job: Effect.Effect<unknown>): void {
    Runtime.runFork(this.settings.runtime)(
      Effect.withFiber((fiber) => {
        this.job = fiber
        return Effect.interruptible(job)
      })
    )
  }

  private live(run: Run): Effect.Effect<void> {
    const life = Effect.ensuring(
      Runs.live(this, run),
      Effect.suspend(() => this.forgotten)
    )
    return Effect.flatMap(this.settings.names.hold(this.settings.name), () =>
      runOf(this.state) === run ? life : Effect.void
    )
  }

  /** A failed server lists nothing. What it offered one login is also removed from the store, within its time limit. */
  private forget(error: StartError): void {
    this.catalog.set(undefined)
    if (needsLogin(error) && this.settings.store) this.forgotten = this.detach(this.catalog.save)
  }

  /** Starts another run when the Schedule says so, unless something else does first. No listing waits for that one. */
  private retry(down: State & { readonly _tag: "Down" }): void {
    this.job = undefined
    if (down.backoff === undefined || isFinal(down.error)) return
    const due = Effect.andThen(down.backoff(down.error), Effect.yieldNow)
    this.begin(Effect.ignore(Effect.map(due, () => this.state === down && this.wake(0))))
  }
}
