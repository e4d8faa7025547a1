import { Effect, Exit, Fiber, Schedule, Scope, Stream, TestClock } from "#test/effect"
import { describe, expect } from "#test/vitest"
import * as McpConfig from "effect-mcp-client/McpConfig"
import { Unauthorized } from "effect-mcp-client/McpError"
import * as McpHub from "effect-mcp-client/McpHub"
import * as FakeProcess from "effect-mcp-client/testing/FakeProcess"
import * as FakeServer from "effect-mcp-client/testing/FakeServer"
import { connectTo, listed, open, says, serverWith, tags, test, text, until } from "./servers.js"

describe("a server in trouble", () => {
  test("fails alone when its transport has a defect", () =>
    Effect.gen(function* () {
      const hub = yield* McpHub.make({ a: { name: "a", open: () => Effect.die(new Error("a slip")) } })
      expect((yield* Effect.flip(hub.callTool("a__one"))).message).toContain("a slip")
    }))

  test("holds up no other, and a listing only once", () =>
    Effect.gen(function* () {
      const [good, refusing] = [yield* serverWith("one"), yield* serverWith("two")]
      yield* refusing.refuse(Infinity)
      const hub = yield* McpHub.make({
        hung: Effect.never,
        refusing: refusing.transport,
        dying: Effect.die(new Error("a bug")),
        off: { connect: good.transport, disabled: true },
        good: good.transport
      })
      expect(yield* text(hub, "good__one")).toBe("one")
      const listing = yield* Effect.forkChild(listed(hub))
      yield* TestClock.adjust("10 seconds")
      expect(yield* Fiber.join(listing)).toEqual(["good__one"])
      expect(yield* listed(hub)).toEqual(["good__one"])
      const status = yield* hub.status.get
      expect(tags(status)).toEqual({
        hung: "Starting",
        refusing: "Down",
        dying: "Down",
        off: "Disabled",
        good: "Connected"
      })
      expect(status.get("dying")).toHaveProperty("error.reason", "a bug")
      expect(yield* Effect.flip(hub.callTool("off__one"))).toMatchObject({ reason: "Disabled" })
      expect(yield* Effect.flip(hub.use("nope", (mcp) => mcp.ping()))).toMatchObject({ reason: "Unknown" })
    }))

  test("gives its own error to a call, which also tries it again", () =>
    Effect.gen(function* () {
      const a = yield* serverWith("one")
      yield* a.refuse(Infinity)
      const hub = yield* McpHub.make({ a: a.transport })
      yield* hub.settled
      expect((yield* Effect.flip(hub.callTool("a__one")))._tag).toBe("ConnectionFailed")
      yield* a.refuse(0)
      expect(yield* text(hub, "a__one")).toBe("one")
    }))

  test("is tried again on the retry schedule", () =>
    Effect.gen(function* () {
      const a = yield* serverWith("one")
      yield* a.refuse(Infinity)
      const hub = yield* McpHub.make({ a: a.transport }, { retry: Schedule.spaced("1 minute") })
      expect(yield* listed(hub)).toEqual([])
      yield* TestClock.adjust("150 seconds")
      expect(tags(yield* hub.settled)).toEqual({ a: "Down" })
      yield* a.refuse(0)
      yield* TestClock.adjust("1 minute")
      yield* until(hub, "a", "Connected")
      expect(yield* listed(hub)).toEqual(["a__one"])
    }))

  const refusal = new Unauthorized({ server: "a", reason: "nobody logged in" })

  test("is asked for a login again by a call, and never by the retry schedule", () =>
    Effect.gen(function* () {
      let logins = 0
      const login = Effect.failSync(() => (logins++, refusal))
      const hub = yield* McpHub.make({ a: login }, { retry: Schedule.spaced("1 minute") })
      yield* hub.settled
      yield* TestClock.adjust("10 minutes")
      expect(logins).toBe(1)
      expect(yield* Effect.flip(hub.callTool("a__one"))).toBe(refusal)
      expect(logins).toBe(2)
    }))

  test("fails when its login runs out between two listings", () =>
    Effect.gen(function* () {
      const lapsing = Effect.map(connectTo(yield* serverWith("one")), (mcp) => ({
        ...mcp,
        watchTools: Stream.concat(Stream.take(mcp.watchTools, 1), Stream.fromEffect(Effect.delay(refusal, "1 minute")))
      }))
      const hub = yield* McpHub.make({ a: lapsing })
      expect(yield* listed(hub)).toEqual(["a__one"])
      yield* TestClock.adjust("2 minutes")
      expect((yield* hub.status.get).get("a")).toEqual({ _tag: "Down", error: refusal })
    }))

  test("keeps its tools while it reconnects, and loses them once it is down", () =>
    Effect.gen(function* () {
      const a = yield* serverWith("one")
      const reconnect = Schedule.upTo(Schedule.spaced("1 second"), { times: 1 })
      const hub = yield* McpHub.make({ a: connectTo(a, { reconnect }) })
      yield* hub.settled
      yield* a.refuse(Infinity)
      yield* a.crash
      yield* until(hub, "a", "Reconnecting")
      expect(yield* listed(hub)).toEqual(["a__one"])
      yield* TestClock.adjust("1 second")
      yield* until(hub, "a", "Down")
      expect(yield* listed(hub)).toEqual([])
      yield* a.refuse(0)
      yield* hub.restart("a")
      expect(yield* listed(hub)).toEqual(["a__one"])
    }))
})

describe("starting and stopping", () => {
  test("a lazy server starts once, when it is first used", () =>
    Effect.gen(function* () {
      const [a, b] = [yield* serverWith("one"), yield* serverWith("two")]
      const hub = yield* McpHub.make({ a: a.transport, b: b.transport }, { lazy: true })
      expect(tags(yield* hub.settled)).toEqual({ a: "Idle", b: "Idle" })
      yield* Effect.replicateEffect(hub.callTool("a__one"), 5, { concurrency: "unbounded" })
      expect([yield* a.connections, yield* b.connections]).toEqual([1, 0])
      expect(yield* listed(hub)).toEqual(["a__one", "b__two"])
    }))

  test("an idle server stops, never during a call, and stays listed", () =>
    Effect.gen(function* () {
      const a = yield* FakeServer.make({ tools: { one: says("one"), slow: () => Effect.sleep("50 seconds") } })
      const hub = yield* McpHub.make({ a: a.transport }, { idleTimeout: "10 seconds" })
      const slow = yield* Effect.forkChild(hub.callTool("a__slow"))
      yield* a.awaitCall("tools/call")
      yield* TestClock.adjust("50 seconds")
      yield* Fiber.join(slow)
      yield* TestClock.adjust("9 seconds")
      expect(yield* open(a)).toBe(1)
      yield* TestClock.adjust("2 seconds")
      yield* until(hub, "a", "Idle")
      expect(yield* listed(hub)).toEqual(["a__one", "a__slow"])
      expect(yield* a.connections).toBe(1)
      expect(yield* text(hub, "a__one")).toBe("one")
      expect([yield* a.connections, yield* open(a)]).toEqual([2, 1])
    }))

  test("a caller who gives up does not stop the start", () =>
    Effect.gen(function* () {
      const a = yield* serverWith("one")
      const hub = yield* McpHub.make({ a: Effect.delay(connectTo(a), "1 second") }, { lazy: true })
      const call = yield* Effect.forkChild(hub.callTool("a__one"))
      yield* until(hub, "a", "Starting")
      yield* Fiber.interrupt(call)
      yield* TestClock.adjust("1 second")
      expect(tags(yield* hub.settled)).toEqual({ a: "Connected" })
    }))

  test("removing a server ends the calls that run on it or wait for it", () =>
    Effect.gen(function* () {
      const a = yield* FakeServer.make({ tools: { hang: () => Effect.never } })
      const hub = yield* McpHub.make({ a: { connect: a.transport, pool: 1 }, b: Effect.never })
      const calls = yield* Effect.forEach(["a__hang", "a__hang", "b__any"], (name) =>
        Effect.forkChild(Effect.flip(hub.callTool(name)))
      )
      yield* a.awaitCall("tools/call")
      yield* hub.replace({})
      const errors = yield* Fiber.joinAll(calls)
      expect(errors.map((error) => error._tag)).toEqual(["ConnectionClosed", "ConnectionClosed", "ServerUnavailable"])
      expect(yield* open(a)).toBe(0)
    }))

  test("replacing leaves unchanged servers alone, and closes a changed one before its successor starts", () =>
    Effect.gen(function* () {
      const [a, b] = [yield* serverWith("one"), yield* serverWith("two", "three")]
      const hub = yield* McpHub.make({ a: { connect: a.transport, idleTimeout: "1 hour" }, b: b.transport })
      yield* hub.settled
      const found: Array<number> = []
      const successor = Effect.andThen(
        Effect.map(open(b), (count) => found.push(count)),
        connectTo(b)
      )
      yield* hub.replace({
        a: { connect: a.transport, idleTimeout: "1 hour" },
        b: { connect: successor, deny: ["two"] }
      })
      expect(yield* listed(hub)).toEqual(["a__one", "b__three"])
      expect([yield* a.connections, found]).toEqual([1, [0]])
      yield* hub.restart("a")
      expect([yield* a.connections, yield* open(a)]).toEqual([2, 1])
    }))

  test("replacing tells ways to connect apart by identity, however alike they look", () =>
    Effect.gen(function* () {
      const a = yield* serverWith("one")
      const hub = yield* McpHub.make({ a: a.transport })
      yield* hub.settled
      yield* hub.replace({ a: { ...a.transport } })
      yield* hub.settled
      expect([yield* a.connections, yield* open(a)]).toEqual([2, 1])
    }))

  test("servers close side by side", () =>
    Effect.gen(function* () {
      const server = yield* serverWith("one")
      const slowToClose = Effect.tap(
        connectTo(server),
        Effect.addFinalizer(() => Effect.sleep("1 second"))
      )
      const life = Effect.scoped(Effect.flatMap(McpHub.make({ a: slowToClose, b: slowToClose }), (hub) => hub.settled))
      const fiber = yield* Effect.forkChild(life)
      yield* server.awaitCall("tools/list", 2)
      yield* TestClock.adjust("1 second")
      expect(tags(yield* Fiber.join(fiber))).toEqual({ a: "Connected", b: "Connected" })
      expect(yield* open(server)).toBe(0)
    }))

  test("100 processes are gone once the hub is, and its streams end", () =>
    Effect.gen(function* () {
      const server = yield* serverWith("one")
      const processes = yield* FakeProcess.make({ serve: server.transport })
      const entries = Array.from({ length: 100 }, (_, index) => [`s${index}`, { command: "server" }])
      const config = yield* McpConfig.parse(JSON.stringify({ mcpServers: Object.fromEntries(entries) }))
      const scope = yield* Scope.make()
      const hub = yield* McpHub.make(McpHub.serversOf(config)).pipe(
        Scope.provide(scope),
        Effect.provide(processes.layer)
      )
      expect(yield* listed(hub)).toHaveLength(100)
      const watchers = yield* Effect.forkChild(Stream.runDrain(Stream.merge(hub.watchTools, hub.status.changes)))
      expect(yield* processes.alive).toBe(100)
      yield* Scope.close(scope, Exit.void)
      yield* Fiber.join(watchers)
      expect([yield* processes.alive, yield* open(server)]).toEqual([0, 0])
      yield* hub.add("late", server.transport)
      expect((yield* hub.settled).size).toBe(0)
    }))
})

describe("a pool", () => {
  test("replaces a connection that is down for good", () =>
    Effect.gen(function* () {
      const a = yield* FakeServer.make({
        tools: { hang: () => Effect.never, dies: (_, { crash }) => crash, one: says("one") }
      })
      const hub = yield* McpHub.make({ a: { connect: connectTo(a, { reconnect: false }), pool: 2 } })
      yield* Effect.forkChild(hub.callTool("a__hang"))
      yield* a.awaitCall("tools/call")
      expect((yield* Effect.flip(hub.callTool("a__dies")))._tag).toBe("ConnectionClosed")
      yield* TestClock.adjust("1 second")
      expect(yield* text(hub, "a__one")).toBe("one")
    }))

  test("opens connections as needed, and runs one call on each", () =>
    Effect.gen(function* () {
      const a = yield* FakeServer.make({ tools: { work: () => Effect.sleep("1 second") } })
      const hub = yield* McpHub.make({ a: { connect: a.transport, pool: 3 } })
      yield* hub.settled
      expect(yield* a.connections).toBe(1)
      const calls = yield* Effect.forkChild(
        Effect.replicateEffect(hub.callTool("a__work"), 6, { concurrency: "unbounded" })
      )
      const used = Effect.map(a.received, (all) =>
        all.filter((m) => m.method === "tools/call").map((m) => m.connection)
      )
      for (const count of [3, 6]) {
        yield* a.awaitCall("tools/call", count)
        yield* TestClock.adjust("999 millis")
        expect((yield* used).slice(count - 3).toSorted((x, y) => x - y)).toEqual([0, 1, 2])
        yield* TestClock.adjust("1 millis")
      }
      expect(yield* Fiber.join(calls)).toHaveLength(6)
      yield* hub.remove("a")
      expect(yield* open(a)).toBe(0)
    }))

  test("loses no place to a connection that fails or a call that is interrupted", () =>
    Effect.gen(function* () {
      const a = yield* FakeServer.make({ tools: { hang: () => Effect.never, one: says("one") } })
      const hub = yield* McpHub.make({ a: { connect: a.transport, pool: 2 } })
      const first = yield* Effect.forkChild(hub.callTool("a__hang"))
      yield* a.awaitCall("tools/call")
      yield* a.refuse(Infinity)
      expect((yield* Effect.flip(hub.callTool("a__one")))._tag).toBe("ConnectionFailed")
      yield* a.refuse(0)
      yield* Effect.forkChild(hub.callTool("a__hang"))
      yield* a.awaitCall("tools/call", 2)
      yield* Fiber.interrupt(first)
      expect(yield* text(hub, "a__one")).toBe("one")
      expect(yield* a.connections).toBe(2)
    }))
})
