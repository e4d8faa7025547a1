import { Cause, Effect, Exit, type Fiber, Latch, Random, Schema, Scope, Stream } from "#test/effect"
import { countingFibers, exitOf, interruptLater } from "#test/fibers"
import { idle } from "#test/idle"
import { expect, it } from "#test/vitest"
import * as FastCheck from "fast-check"
import { Opaque } from "#base/opaque"
import { McpClient, McpError } from "effect-mcp-client"
import * as FakeServer from "effect-mcp-client/testing/FakeServer"
import { fuzz, slowLimit } from "../../../test/fuzz.js"
import { manualClock } from "./manualClock.js"
import { textOf } from "./settings.js"

const kinds = ["tool", "stream", "asks", "task", "idempotent", "read"] as const
const others = ["release", "release", "cancel", "advance", "progress", "change", "watch", "crash", "refuse"] as const

const scenario = FastCheck.record({
  steps: FastCheck.array(
    FastCheck.record({
      action: FastCheck.constantFrom(...kinds, ...others, "release", "cancel"),
      pick: FastCheck.nat(11),
      turns: FastCheck.constantFrom(0, 0, 1, 2, 3, 5, 12)
    }),
    { minLength: 4, maxLength: 24, size: "max" }
  ),
  closesEarly: FastCheck.boolean()
})

/** A second passes before the last watcher's `resources/unsubscribe` has been written. */
const stallAfterLeaving = {
  closesEarly: false,
  steps: [
    { action: "watch", pick: 0, turns: 0 },
    { action: "tool", pick: 0, turns: 12 },
    { action: "watch", pick: 0, turns: 1 },
    { action: "advance", pick: 4, turns: 0 },
    ...Array(4).fill({ action: "tool", pick: 0, turns: 0 })
  ]
}

const isMcpError = Schema.is(McpError.McpError)

const turns = (count: number) => Effect.replicateEffect(Effect.yieldNow, count, { discard: true })

const run = (protocol, { closesEarly, steps }, advance: (millis: number) => Effect.Effect<void>, alive) =>
  Effect.gen(function* () {
    const calls = []
    const watches: Array<Fiber.Fiber<unknown, unknown>> = []
    const work = ({ index }, context) =>
      Effect.gen(function* () {
        const call = calls[index]
        Object.assign(call, { runs: call.runs + 1, context })
        if (call.kind === "asks") yield* context.elicit({ message: `${index}`, requestedSchema: { properties: {} } })
        yield* call.released.await
        return `answer ${index}`
      })
    const server = yield* FakeServer.make({
      protocol,
      tools: { work, task: { handler: work, execution: { taskSupport: "required" } } },
      resourceTemplates: { "call:{index}": work },
      resources: { "r:1": "" }
    })
    const scope = yield* Scope.make()
    const onElicit = ({ message }) => Effect.as(calls[message].released.await, { action: "cancel" })
    const mcp = yield* McpClient.make({ onElicit }).pipe(Effect.provide(server.layer), Scope.provide(scope))
    const listeners = mcp[Opaque].context.changeListeners.size

    const request = (kind: string, index: number, options: McpClient.CallOptions) => {
      if (kind === "read") return Effect.map(mcp.readResource(`call:${index}`, options), (it) => it.contents[0].text)
      if (kind === "stream") {
        const last = Effect.flatMap(Stream.runLast(mcp.streamTool("work", { index }, options)), Effect.fromOption)
        return Effect.map(last, ({ result }) => textOf(result))
      }
      const name = kind === "task" ? "task" : "work"
      return Effect.map(mcp.callTool(name, { index }, { ...options, idempotent: kind === "idempotent" }), textOf)
    }

    for (const { action, pick, turns: count } of steps) {
      const call = calls[pick % calls.length]
      if (kinds.includes(action)) {
        const started = { kind: action, runs: 0, ends: 0, released: Latch.makeUnsafe(pick % 4 === 0) }
        const effect = request(action, calls.push(started) - 1, { timeout: pick % 2 === 0 ? 60_000 : 1000 })
        started.fiber = yield* Effect.forkChild(effect)
        started.fiber.addObserver(() => started.ends++)
      } else if (action === "release" && call) yield* call.released.open
      else if (action === "cancel" && call) yield* interruptLater(Object.assign(call, { isCancelled: true }).fiber)
      else if (action === "progress" && call?.context) yield* call.context.progress({ progress: pick })
      else if (action === "advance") yield* advance([300, 1000, 61_000][pick % 3])
      else if (action === "change")
        yield* Effect.all([server.setTool("new", work), server.setResource("r:1", `${pick}`)])
      else if (action === "crash") yield* server.crash
      else if (action === "refuse") yield* server.refuse(pick)
      else if (action === "watch" && pick < 4 && watches[pick]) yield* interruptLater(watches[pick])
      else if (action === "watch") {
        watches.push(yield* Effect.forkChild(Stream.runDrain(pick % 2 ? mcp.watchTools : mcp.watchResource("r:1"))))
      }
      yield* turns(count)
    }

    const settle = (what: string, isDone: () => boolean) =>
      Effect.gen(function* () {
        for (let round = 0; round < 200 && !isDone(); round++) yield* Effect.andThen(turns(20), advance(500))
        expect(isDone(), what).toBe(true)
      })
    const close = Effect.flatMap(Effect.forkChild(Scope.close(scope, Exit.void)), (closing) =>
      settle("the client closes", () => exitOf(closing) !== undefined)
    )

    if (closesEarly) yield* close
    else {
      yield* Effect.forEach(calls, ({ released }) => released.open)
      yield* Effect.forEach(watches, interruptLater)
    }
    const started = [...calls.map(({ fiber }) => fiber), ...watches]
    yield* settle("every call and watch ends", () => started.every((fiber) => exitOf(fiber) !== undefined))

    calls.forEach(({ ends, fiber, isCancelled, kind, runs }, index) => {
      const exit = exitOf(fiber)
      const isRepeatable = kind === "read" || kind === "idempotent"
      expect(ends).toBe(1)
      expect(runs).toBeLessThanOrEqual(isRepeatable ? 2 : 1)
      if (Exit.isSuccess(exit)) return expect(exit.value).toBe(`answer ${index}`)
      if (isCancelled && Cause.hasInterrupts(exit.cause)) return
      const error = Cause.squash(exit.cause)
      if (!isMcpError(error)) throw error
      if (runs > 0 && error._tag !== "RemoteError") expect(error).toMatchObject({ mayHaveArrived: true })
    })
    for (const watch of watches) expect(Cause.hasDies(exitOf(watch).cause ?? Cause.empty)).toBe(false)

    if (!closesEarly) {
      yield* settle("the watches let go", () => mcp[Opaque].context.changeListeners.size === listeners)
      yield* server.refuse(0)
      const ping = yield* Effect.forkChild(Effect.retry(mcp.ping(), { times: 1 }))
      yield* settle("the client still works", () => Exit.isSuccess(exitOf(ping) ?? Exit.fail(null)))
      expect(yield* server.subscriptions).toBe(0)
      yield* expectNothingPending(mcp, server)
      yield* close
    }
    expect(yield* server.openConnections).toEqual([])
  }).pipe(
    Effect.scoped,
    Effect.andThen(turns(30)),
    Effect.andThen(Effect.map(alive, (left) => expect(left, "fibers left").toBe(0)))
  )

/** Answers every request of this connection again. An entry that was still pending would take its reply in silence. */
const expectNothingPending = (mcp: McpClient.McpClient, server: FakeServer.FakeServer) =>
  Effect.gen(function* () {
    const [{ index, send }, ...others] = yield* server.openConnections
    expect(others).toEqual([])
    const ids = (yield* server.received).flatMap(({ connection, id }) => (connection === index && id ? [id] : []))
    yield* send("start")
    yield* Effect.forEach(ids, (id) => send({ jsonrpc: "2.0", id, result: {} }))
    yield* send("end")
    const unmatched = mcp.diagnostics.pipe(
      Stream.dropUntil(({ excerpt }) => excerpt === "start"),
      Stream.takeWhile(({ excerpt }) => excerpt !== "end")
    )
    expect(yield* Stream.runCount(unmatched)).toBe(ids.length)
  })

it.each(["2025-11-25", "2026-07-28"])(
  "in any interleaving on %s, each call ends once, no tool runs twice, and nothing is left",
  (protocol) =>
    FastCheck.assert(
      FastCheck.asyncProperty(scenario, (scenario) => {
        const { advance, onClock } = manualClock()
        return countingFibers((alive) => run(protocol, scenario, advance, alive)).pipe(
          onClock,
          Random.withSeed(1),
          // A run never leaves the microtask queue, and the test runner needs the event loop now and then.
          Effect.andThen(idle),
          Effect.runPromise
        )
      }),
      { ...fuzz(1000), examples: [[stallAfterLeaving]] }
    ),
  slowLimit
)
