import { Effect, Fiber, Latch, Schema, Stream, TestClock } from "#test/effect"
import { HttpClient, HttpClientResponse, KeyValueStore } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import { McpClient, McpEvents, McpHub } from "effect-mcp-client"
import { FakeHttpClient, FakeServer } from "effect-mcp-client/testing"
import * as fc from "fast-check"
import { readdirSync, readFileSync } from "node:fs"
import { fuzz } from "../../../test/fuzz.js"
import {
  brief,
  collect,
  connect,
  emit,
  makeValues,
  pass,
  payloadSchema,
  protectedServer,
  range,
  settle
} from "./support.js"

const serve = (type = {}, options = {}) => FakeServer.make({ events: { tick: { payloadSchema, ...type } }, ...options })

const transports = {
  memory: connect,
  http: (server, options) => Effect.provide(McpClient.makeHttp(server.url, options), FakeHttpClient.layer([server]))
}

describe.each(["push", "poll"].flatMap((way) => Object.keys(transports).map((over) => [way, over])))(
  "by %s over %s",
  (delivery, over) => {
    const reach = transports[over]
    const ticks = (client, options = {}) => McpEvents.subscribe(client, "tick", {}, { delivery, ...options })

    it.effect("events come from now on, once each, through crashes and refused connections", () =>
      Effect.gen(function* () {
        const server = yield* serve()
        yield* emit(server, 0)
        const seen = yield* collect(ticks(yield* reach(server)))
        yield* pass(1)
        yield* emit(server, 1, 2)
        yield* pass(2)
        yield* Effect.all([server.refuse(2), server.crash, emit(server, 3), server.emit("tick", { n: 2 }, "event-3")])
        yield* pass(10)
        yield* Effect.all([emit(server, 4), server.crash, emit(server, 5)])
        yield* pass(10)
        expect(seen).toEqual([1, 2, 3, 4, 5])
      })
    )

    it.effect("no event's cursor skips a later one, and one that is too old gives a gap", () =>
      Effect.gen(function* () {
        const server = yield* serve({ retain: 250 })
        const client = yield* reach(server)
        yield* emit(server, ...range(0, 300))
        const all = yield* collect(ticks(client, { cursor: "0" }), (item) => item)
        yield* pass(1)
        expect(all.map(brief)).toEqual(["Gap", ...range(50, 300)])
        for (const at of [1, 100, 101, 249]) {
          const later = yield* collect(ticks(client, { cursor: all[at].cursor }))
          yield* pass(1)
          expect(later).toEqual(expect.arrayContaining(all.slice(at + 1).map(brief)))
        }
      })
    )

    it.effect("a bad event is reported and skipped, and a Schema decodes the rest", () =>
      Effect.gen(function* () {
        const server = yield* serve()
        const client = yield* reach(server)
        const payload = Schema.Struct({ n: Schema.NumberFromString })
        const [plain, decoded] = [yield* collect(ticks(client)), yield* collect(ticks(client, { payload }))]
        const reports = yield* collect(client.diagnostics, ({ message }) => message)
        yield* pass(1)
        yield* emit(server, 1, "2", 3)
        yield* pass(3)
        expect([plain, decoded]).toEqual([[1, 3], [2]])
        expect(reports.filter((line) => /skipped the event "event-\d" of "tick": data\.n/.test(line))).toHaveLength(3)
      })
    )

    it.effect("a slow reader holds back the server, and loses nothing", () =>
      Effect.gen(function* () {
        const server = yield* serve()
        const [client, gate] = [yield* reach(server, { limits: { maxUnread: 20 } }), yield* Latch.make()]
        const seen = yield* collect(Stream.tap(ticks(client), () => gate.await))
        for (const round of range(0, 10))
          yield* Effect.andThen(pass(1), emit(server, ...range(round * 50, round * 50 + 50)))
        expect(yield* server.subscriptions).toBe(0)
        expect((yield* server.calls("events/poll")).length).toBeLessThan(7)
        yield* gate.open
        yield* pass(20)
        expect(seen).toEqual(range(0, 500))
      })
    )

    it.effect("a consumer goes on where it was stopped, also in the middle of a batch or before any event", () =>
      Effect.gen(function* () {
        const [server, store, seen] = [yield* serve(), yield* makeValues, []]
        const run = (failsAt?) =>
          Effect.gen(function* () {
            const handler = (item) =>
              brief(item) === failsAt ? Effect.fail("no") : Effect.sync(() => seen.push(brief(item)))
            const consumer = McpEvents.consume(yield* reach(server), "tick", {}, handler, { key: "a", delivery })
            const fiber = yield* Effect.forkScoped(Effect.flip(consumer))
            yield* pass(2)
            if (failsAt) expect(yield* Fiber.join(fiber)).toBe("no")
          }).pipe(Effect.scoped, Effect.provideService(KeyValueStore.KeyValueStore, store))
        yield* run()
        yield* emit(server, 1, 2, 3, 4)
        yield* run(3)
        expect(seen).toEqual([1, 2])
        yield* Effect.all([run(), run()])
        expect(seen).toEqual([1, 2, 3, 4])
      })
    )
  }
)

describe("a subscription", () => {
  it.effect("says what the server lacks", () =>
    Effect.gen(function* () {
      const failure = (server, name, options?) =>
        Effect.flatMap(connect(server), (client) =>
          Effect.flip(Stream.runDrain(McpEvents.subscribe(client, name, {}, options)))
        )
      const polled = yield* serve({ delivery: ["poll"] })
      expect((yield* failure(polled, "tock"))._tag).toBe("UnknownEventType")
      expect((yield* failure(polled, "tick", { delivery: "push" })).capability).toBe("delivery by push, only by poll")
      expect((yield* failure(yield* serve({}, { protocol: "2025-11-25" }), "tick"))._tag).toBe("CapabilityMissing")
      const paged = yield* FakeServer.make({ events: { a: {}, b: {}, c: {} }, pageSize: 2 })
      expect((yield* McpEvents.list(yield* connect(paged))).map(({ name }) => name)).toEqual(["a", "b", "c"])
    })
  )

  it.effect(
    "outlasts the client's timeouts, opens again after three missed heartbeats, and ends when it is terminated",
    () =>
      Effect.gen(function* () {
        const server = yield* serve()
        const seen = yield* collect(McpEvents.subscribe(yield* connect(server), "tick"))
        for (const _ of range(0, 130)) yield* TestClock.adjust("30 seconds")
        expect(yield* server.calls("events/stream")).toHaveLength(1)
        const saying =
          (kind, params) =>
          (_, { id, notify }) =>
            notify(`notifications/events/${kind}`, {
              ...params,
              _meta: { "io.modelcontextprotocol/subscriptionId": id }
            }).pipe(Effect.andThen(Effect.never))
        yield* server.setHandler("events/stream", saying("active", { cursor: "0", heartbeatMs: 2000 }))
        yield* Effect.andThen(server.crash, pass(5))
        expect(yield* server.calls("events/stream")).toHaveLength(2)
        const changed = { code: -32026, message: "Changed", data: { reason: "schema_changed" } }
        yield* server.setHandler("events/stream", saying("terminated", { error: changed }))
        yield* pass(4)
        yield* server.setHandler("events/stream", saying("terminated", { error: { code: -32024, message: "Revoked" } }))
        expect(seen).toEqual([])
        yield* pass(30)
        expect(seen).toMatchObject([{ _tag: "RemoteError", code: -32024, remoteMessage: "Revoked" }])
      })
  )

  it.effect.each(["push", "poll"])("by %s waits for as long as a busy server asks", (delivery) =>
    Effect.gen(function* () {
      const server = yield* serve()
      const busy = new Response(null, { status: 429, headers: { "retry-after": "300" } })
      let refusals = 0
      const web = HttpClient.transform(FakeHttpClient.make([server]), (send, request) =>
        /events\/(poll|stream)/.test(request.headers["mcp-method"]) && refusals++ === 0
          ? Effect.succeed(HttpClientResponse.fromWeb(request, busy))
          : send
      )
      const client = yield* Effect.provideService(McpClient.makeHttp(server.url), HttpClient.HttpClient, web)
      const seen = yield* collect(McpEvents.subscribe(client, "tick", {}, { delivery }))
      yield* Effect.all([pass(1), TestClock.adjust("295 seconds"), pass(1)])
      expect(refusals).toBe(1)
      yield* Effect.all([pass(5), emit(server, 1), pass(2)])
      expect(seen).toEqual([1])
    })
  )

  it.effect("shows a cut as a gap where the server cannot replay", () =>
    Effect.gen(function* () {
      const server = yield* serve({ retain: 0 })
      const seen = yield* collect(McpEvents.subscribe(yield* connect(server), "tick"))
      yield* Effect.all([
        pass(1),
        emit(server, 1),
        pass(1),
        server.crash,
        emit(server, 2),
        pass(2),
        emit(server, 3),
        pass(1)
      ])
      expect(seen).toEqual([1, "Gap", 3])
    })
  )

  it.effect.each(["push", "poll"])(
    "by %s keeps the arguments that it was given, whatever becomes of them",
    (delivery) =>
      Effect.gen(function* () {
        const server = yield* serve({ match: ({ n }, { only }) => n % 2 === only.rest })
        const [client, store, args, handled] = [yield* connect(server), yield* makeValues, { only: { rest: 0 } }, []]
        const even = McpEvents.subscribe(client, "tick", args, { delivery })
        const handler = (item) => Effect.sync(() => handled.push(brief(item)))
        const consumer = McpEvents.consume(client, "tick", args, handler, { key: "even", delivery })
        args.only.rest = 1
        const seen = yield* collect(even)
        yield* Effect.forkScoped(Effect.provideService(consumer, KeyValueStore.KeyValueStore, store))
        yield* Effect.all([pass(1), emit(server, 1, 2), server.crash, emit(server, 3, 4), pass(5)])
        expect([seen, handled]).toEqual([
          [2, 4],
          [2, 4]
        ])
      })
  )

  it.effect("blames a payload only by the schema that the server has now", () =>
    Effect.gen(function* () {
      const server = yield* serve()
      const seen = yield* collect(McpEvents.subscribe(yield* connect(server), "tick"))
      yield* Effect.andThen(settle, TestClock.adjust(1))
      expect(yield* server.subscriptions).toBe(1)
      yield* server.setHandler("events/list", () => Effect.succeed({ events: [{ name: "tick", delivery: ["push"] }] }))
      yield* Effect.all([emit(server, "text"), pass(1)])
      expect(seen).toEqual(["text"])
    })
  )

  it.effect("fails, and does not just end, when its client closes or gives up", () =>
    Effect.gen(function* () {
      const server = yield* serve()
      const closed = yield* Effect.scoped(connect(server))
      expect(
        (yield* Effect.flip(
          Stream.runDrain(McpEvents.subscribe(closed, "tick")).pipe(
            Effect.forkScoped,
            Effect.tap(pass(2)),
            Effect.flatMap(Fiber.join)
          )
        ))._tag
      ).toBe("ConnectionClosed")
      const seen = yield* collect(McpEvents.subscribe(yield* connect(server), "tick"))
      yield* Effect.all([pass(1), server.refuse(Infinity), server.crash, pass(60)])
      expect(seen).toMatchObject([{ _tag: "ConnectionFailed" }])
    })
  )

  it.effect("keeps a hub's server awake, takes no turn of its pool, and follows its restart", () =>
    Effect.gen(function* () {
      const server = yield* serve({}, { tools: { hi: () => Effect.succeed("hi") } })
      const hub = yield* McpHub.make(
        { clock: { connect: server.transport, pool: 1 } },
        { idleTimeout: "1 second", lazy: true }
      )
      const status = Effect.map(hub.status.get, (all) => all.get("clock")._tag)
      yield* Effect.gen(function* () {
        const seen = yield* collect(McpEvents.subscribe(hub.use("clock", Effect.succeed), "tick"))
        yield* pass(5)
        yield* hub.callTool("clock__hi")
        expect([yield* status, yield* server.connections]).toEqual(["Connected", 1])
        yield* Effect.all([emit(server, 1), hub.restart("clock"), emit(server, 2), pass(2)])
        expect(seen).toEqual([1, 2])
      }).pipe(Effect.scoped)
      yield* pass(5)
      expect(yield* status).toBe("Idle")
      const seen = yield* collect(McpEvents.subscribe(hub.use("clock", Effect.succeed), "tick"))
      yield* Effect.all([pass(1), hub.remove("clock"), pass(2)])
      expect(seen).toMatchObject([{ _tag: "ServerUnavailable" }])
    })
  )

  it.effect.each(["push", "poll"])("by %s outlasts its token, and ends with its login", (delivery) =>
    Effect.gen(function* () {
      const { person, server } = yield* protectedServer({ tick: {} }, { accessTokenTtl: "2 minutes" })
      const ada = yield* person
      yield* ada.logIn("ada")
      const seen = yield* collect(McpEvents.subscribe(yield* ada.client, "tick", {}, { delivery }))
      yield* Effect.all([pass(1), TestClock.setTime(240_000), server.crash, emit(server, 1), pass(3)])
      yield* Effect.all([ada.logOut, ada.logIn("eve"), emit(server, 2), pass(3)])
      expect(seen).toMatchObject([1, { _tag: "Unauthorized" }])
      expect(
        (yield* server.received).filter(({ method, user }) => user === "eve" && method.startsWith("events/"))
      ).toEqual([])
    })
  )

  it("takes anything as an event, and gives only whole ones", () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(
          fc.oneof(
            fc.jsonValue(),
            fc.record({ eventId: fc.jsonValue(), timestamp: fc.jsonValue(), data: fc.jsonValue() })
          )
        ),
        (events) =>
          Effect.gen(function* () {
            const last = { eventId: "last", timestamp: "", data: { n: -1 } }
            const handlers = { "events/poll": () => Effect.succeed({ events: [...events, last], cursor: "1" }) }
            const client = yield* connect(yield* serve({ delivery: ["poll"] }, { handlers }))
            const stream = Stream.takeUntil(McpEvents.subscribe(client, "tick"), ({ eventId }) => eventId === "last")
            yield* Stream.runForEach(stream, ({ data }) => Effect.sync(() => expect(data.n).toBeTypeOf("number")))
          }).pipe(Effect.scoped, Effect.runPromise)
      ),
      fuzz(40)
    ))

  it("uses only what a user has of a client", () => {
    const folder = new URL("../src/", import.meta.url)
    for (const file of readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".ts")))
      expect(readFileSync(new URL(file, folder), "utf8")).not.toMatch(/#client\/|#hub\/|Opaque/)
  })
})

describe("a consumer's place", () => {
  const consumer = (client, store, seen) =>
    Effect.flatMap(client, (mcp) =>
      McpEvents.consume(mcp, "tick", {}, (item) => Effect.sync(() => seen.push(brief(item))), { key: "a" })
    ).pipe(
      Effect.catch((error) => Effect.sync(() => seen.push(error.message))),
      Effect.provideService(KeyValueStore.KeyValueStore, store),
      Effect.forkScoped,
      Effect.andThen(pass(1)),
      Effect.scoped
    )

  it.effect("is one login's, and a new login is told of its gap", () =>
    Effect.gen(function* () {
      const [{ person, server }, store] = [yield* protectedServer({ tick: {} }), yield* makeValues]
      const [ada, bob, ofAda, ofBob] = [yield* person, yield* person, [], []]
      yield* Effect.all([ada.logIn("ada"), bob.logIn("bob"), consumer(ada.client, store, ofAda), emit(server, 1)])
      yield* Effect.all([consumer(bob.client, store, ofBob), emit(server, 2)])
      yield* Effect.all([consumer(bob.client, store, ofBob), consumer(ada.client, store, ofAda)])
      expect([ofAda, ofBob]).toEqual([
        [1, 2],
        ["Gap", 2]
      ])
    })
  )

  it.effect("outlasts a write that was cut short, and a later version is left alone", () =>
    Effect.gen(function* () {
      const [server, memory, seen] = [yield* serve(), yield* makeValues, []]
      let last
      const store = { ...memory, set: (key, text) => memory.set((last = key), text) }
      const run = consumer(connect(server), store, seen)
      yield* Effect.all([run, emit(server, 1, 2), run])
      yield* Effect.all([memory.set(last, '{"vers'), emit(server, 3), run])
      expect(seen).toEqual([1, 2, 2, 3])
      yield* Effect.all([memory.set(last, '{"version":2}'), run])
      expect(seen.at(-1)).toMatch(/has version 2, not 1/)
    })
  )
})
