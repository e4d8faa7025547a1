import { Cause, Effect, Exit, Latch, Random, Schema, Scope, Logger } from "#test/effect"
import { countingFibers, exitOf, interruptLater } from "#test/fibers"
import { idle } from "#test/idle"
import { expect, it } from "#test/vitest"
import * as FastCheck from "fast-check"
import { McpError, McpHub } from "effect-mcp-client"
import * as FakeServer from "effect-mcp-client/testing/FakeServer"
import { fuzz, slowLimit } from "../../../test/fuzz.js"
import { manualClock } from "../../client/test/manualClock.js"
import { connectTo } from "./servers.js"

const harmless = ["call", "call", "call", "release", "cancel", "advance", "advance", "list", "reload"] as const
const disruptive = ["add", "add", "remove", "replace", "restart", "crash", "refuse", "logIn", "logOut"] as const

const stepsOf = (actions: ReadonlyArray<string>) =>
  FastCheck.array(
    FastCheck.record({
      action: FastCheck.constantFrom(...actions),
      name: FastCheck.constantFrom("a", "a", "a", "b"),
      pick: FastCheck.nat(47),
      turns: FastCheck.constantFrom(0, 0, 1, 2, 5, 40, 120)
    }),
    { minLength: 4, maxLength: 30, size: "max" }
  )

const scenario = FastCheck.record({
  first: FastCheck.nat(47),
  steps: FastCheck.oneof(
    { arbitrary: stepsOf([...harmless, ...disruptive]), weight: 4 },
    { arbitrary: stepsOf([...harmless, "logIn", "logOut"]), weight: 1 },
    { arbitrary: stepsOf(harmless), weight: 1 }
  ),
  closesEarly: FastCheck.boolean()
})

const turns = (count: number) => Effect.replicateEffect(Effect.yieldNow, count, { discard: true })

const isHubError = (error: unknown) =>
  Schema.is(McpError.McpError)(error) ||
  error instanceof McpHub.ServerUnavailable ||
  error instanceof McpHub.UnknownTool

const run = ({ closesEarly, first, steps }, advance: (millis: number) => Effect.Effect<void>, alive) =>
  Effect.gen(function* () {
    const calls = []
    const others = []
    const faults: Array<string> = []
    const open = new Set<{ readonly name: string; readonly version: number }>()
    const login = { isValid: true, changes: 0 }
    let versions = 0

    const work = ({ index }) => Effect.as((calls[index].runs++, calls[index].released.await), `answer ${index}`)
    const server = yield* FakeServer.make({ tools: { work } })
    const refusal = new McpError.Unauthorized({ server: "a", reason: "no", needsLogin: true })
    // Like a store, it answers some time after it has looked.
    const authorize = Effect.suspend(() =>
      Effect.andThen(turns(10), login.isValid ? Effect.void : Effect.fail(refusal))
    )

    const define = (name: string, pick: number) => {
      const version = ++versions
      const pool = [undefined, 1, 2][pick % 3]
      const pause = pick & 4 ? Effect.sleep(200) : turns(pick % 7)
      const acquire = Effect.sync(() => {
        const rivals = [...open].filter((other) => other.name === name)
        if (rivals.length >= (pool ?? 1) || rivals.some((other) => other.version !== version))
          faults.push(`two servers named ${name} overlap`)
        const process = { name, version }
        open.add(process)
        return process
      })
      const connect = Effect.acquireRelease(Effect.tap(acquire, pause), (process) =>
        Effect.map(pause, () => open.delete(process))
      ).pipe(
        Effect.andThen(authorize),
        Effect.andThen(connectTo(server, pick & 8 ? { reconnect: false } : {})),
        Effect.map((mcp) => ({ ...mcp, callTool: (...args) => Effect.andThen(authorize, mcp.callTool(...args)) }))
      )
      return { connect, pool, lazy: pick % 2 === 0, idleTimeout: pick & 16 ? undefined : 1000 }
    }

    const scope = yield* Scope.make()
    const hub = yield* Scope.provide(McpHub.make({ a: define("a", first), b: define("b", 0) }), scope)
    const start = (effect) => Effect.map(Effect.forkChild(effect), (fiber) => others.push(fiber))
    /** Once a change has returned, the servers that it put out have closed. */
    const change = (name: string, make: () => Effect.Effect<void>) =>
      start(
        Effect.suspend(() => {
          const before = [...open].filter((process) => process.name === name)
          return Effect.map(make(), () => before.some((it) => open.has(it)) && faults.push(`${name} is still open`))
        })
      )
    const call = (name: string, isHeld: boolean) =>
      Effect.gen(function* () {
        const made = { runs: 0, released: Latch.makeUnsafe(!isHeld), login: { ...login } }
        made.fiber = yield* Effect.forkChild(hub.callTool(`${name}__work`, { index: calls.push(made) - 1 }))
        made.fiber.addObserver(() => (made.keptLogin = made.login.changes === login.changes))
        return made
      })

    for (const { action, name, pick, turns: count } of steps) {
      const earlier = calls[pick % calls.length]
      if (action === "call") yield* call(name, pick % 2 === 0)
      else if (action === "release" && earlier) yield* earlier.released.open
      else if (action === "cancel" && pick < 12 && others.length > 0) yield* interruptLater(others.at(-1))
      else if (action === "cancel" && earlier)
        yield* interruptLater(Object.assign(earlier, { isCancelled: true }).fiber)
      else if (action === "advance") yield* advance([200, 1000, 1500][pick % 3])
      else if (action === "list") yield* start(hub.listTools())
      else if (action === "reload") yield* start(hub.reload)
      else if (action === "add") yield* change(name, () => hub.add(name, define(name, pick)))
      else if (action === "remove") yield* change(name, () => hub.remove(name))
      else if (action === "replace") yield* change(name, () => hub.replace({ [name]: define(name, pick) }))
      else if (action === "restart") yield* start(Effect.ignore(hub.restart(name)))
      else if (action === "crash") yield* server.crash
      else if (action === "refuse") yield* server.refuse(pick % 4)
      else if (action.startsWith("log"))
        Object.assign(login, { isValid: action === "logIn", changes: login.changes + 1 })
      yield* turns(count)
    }

    const settle = (what: string, fibers) =>
      Effect.gen(function* () {
        const isDone = () => fibers.every((fiber) => exitOf(fiber) !== undefined)
        for (let round = 0; round < 300 && !isDone(); round++) yield* Effect.andThen(turns(40), advance(200))
        expect(isDone(), what).toBe(true)
      })
    const close = Effect.flatMap(Effect.forkChild(Scope.close(scope, Exit.void)), (closing) => {
      closing.addObserver(() => open.size > 0 && faults.push("a server outlives the hub"))
      return settle("the hub closes", [closing])
    })

    if (closesEarly) yield* close
    else yield* Effect.forEach(calls, ({ released }) => released.open)
    yield* settle("every call and change ends", [...calls.map(({ fiber }) => fiber), ...others])

    const isCalm = !closesEarly && steps.every(({ action }) => harmless.includes(action))
    calls.forEach(({ fiber, isCancelled, keptLogin, login: { isValid }, runs }, index) => {
      const exit = exitOf(fiber)
      expect(runs).toBeLessThanOrEqual(keptLogin && !isValid ? 0 : 1)
      if (Exit.isSuccess(exit)) return expect(exit.value.content).toEqual([{ type: "text", text: `answer ${index}` }])
      if (isCancelled && Cause.hasInterrupts(exit.cause)) return
      const error = Cause.squash(exit.cause)
      if (isCalm || !isHubError(error)) throw error
      if (keptLogin && isValid) expect(error, "a call after a login").not.toBe(refusal)
      if (runs > 0) expect(error).toMatchObject({ mayHaveArrived: true })
    })
    for (const fiber of others) expect(Cause.hasDies(exitOf(fiber).cause ?? Cause.empty)).toBe(false)

    if (!closesEarly) {
      login.isValid = true
      yield* server.refuse(0)
      for (const name of (yield* hub.status.get).keys()) {
        const restart = yield* Effect.forkChild(hub.restart(name))
        yield* settle("a restart ends", [restart])
        const { fiber } = yield* call(name, false)
        yield* settle("a later call ends", [fiber])
        expect([exitOf(restart)._tag, exitOf(fiber)._tag]).toEqual(["Success", "Success"])
      }
      yield* close
    }
    expect([faults, yield* server.openConnections]).toEqual([[], []])
  }).pipe(
    Effect.scoped,
    Effect.andThen(turns(30)),
    Effect.andThen(Effect.map(alive, (left) => expect(left, "fibers left").toBe(0)))
  )

it(
  "in any interleaving, servers of one name never overlap, each call ends and sees the login, and nothing is left",
  () =>
    FastCheck.assert(
      FastCheck.asyncProperty(scenario, (scenario) => {
        const { advance, onClock } = manualClock()
        return countingFibers((alive) => run(scenario, advance, alive)).pipe(
          onClock,
          Random.withSeed(1),
          Effect.provide(Logger.layer([])),
          // A run never leaves the microtask queue, and the test runner needs the event loop now and then.
          Effect.andThen(idle),
          Effect.runPromise
        )
      }),
      fuzz(200)
    ),
  slowLimit
)
