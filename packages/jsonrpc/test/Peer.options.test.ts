import { assert, describe, expect, it } from "@effect/vitest"
import { Effect, Exit, Fiber, Layer, Schema, Scope, Stream, TestClock, Tracer } from "effect"
import { Method, Peer, Router, Transport } from "effect-mcp-client/jsonrpc"
import { call, makeWire, note, peerOn, refusal, reply, scripted, settle } from "./wire.js"

const waiting = Router.handle(Router.empty, Method.request("wait"), () => Effect.never)

describe("timeouts", () => {
  it.scoped("labels the error, and keeps to the millisecond at any date", () =>
    Effect.gen(function* () {
      const { rest, start } = yield* scripted({ name: "calc", timeout: "3 seconds" })
      for (let offset = 0; offset < 20; offset++) {
        yield* TestClock.setTime(1_800_000_000_000 + offset * 10_007)
        const pending = yield* start("a")
        yield* Effect.zipRight(TestClock.adjust(2999), settle)
        assert.isNull(pending.unsafePoll())
        yield* Effect.zipRight(TestClock.adjust(1), settle)
        expect(pending.unsafePoll()?.cause.error).toMatchObject({ _tag: "RequestTimeout", server: "calc" })
        yield* rest
      }
    })
  )

  it.scoped.each([Infinity, "100 days"])("waits on with a timeout of %s", (timeout) =>
    Effect.gen(function* () {
      const { send, start } = yield* scripted({ timeout })
      const pending = yield* start("a")
      yield* TestClock.adjust("99 days")
      yield* send(reply(1, "late"))
      expect(yield* pending).toBe("late")
    })
  )
})

describe("cancellation", () => {
  it.scoped('answers a cancelled request with -32800, and tells 1 from "1"', () =>
    Effect.gen(function* () {
      const { rest, send } = yield* scripted({ router: waiting })
      yield* send(call(1, "wait"), call("1", "wait"), note("$/cancelRequest", { id: "1" }), note("$/cancelRequest"))
      expect(yield* rest).toEqual([refusal("1", -32800, "Request cancelled")])
    })
  )

  it.scoped("takes another protocol's message, in both directions", () =>
    Effect.gen(function* () {
      const cancellation = { method: "stop", params: (id) => [id], idOf: (params) => params[0] }
      const { rest, send, start } = yield* scripted({
        router: waiting,
        cancellation,
        limits: { maxIncomingRequests: 1 }
      })
      yield* Fiber.interrupt(yield* start("a"))
      yield* send(call(5, "wait"), note("stop"), note("stop", [5]))
      expect(yield* rest).toEqual([note("stop", [1])])
      yield* send(call(6, "other"))
      expect(yield* rest).toMatchObject([{ id: 6, error: { code: -32601 } }])
    })
  )

  it.scoped("sends and heeds none when it is off", () =>
    Effect.gen(function* () {
      const { rest, send, start } = yield* scripted({ router: waiting, cancellation: false })
      yield* Fiber.interrupt(yield* start("a"))
      yield* send(call(1, "wait"), note("$/cancelRequest", { id: 1 }))
      expect(yield* rest).toEqual([])
    })
  )

  it.scoped("cancels only the members of a batch that are unanswered", () =>
    Effect.gen(function* () {
      const { next, peer, rest, send } = yield* scripted()
      const member = Method.call(Method.request("a"))
      const batch = yield* Effect.fork(peer.batch([member, member]))
      expect(yield* next).toEqual([call(1, "a"), call(2, "a")])
      yield* send(reply(1, null))
      yield* Fiber.interrupt(batch)
      expect(yield* rest).toEqual([note("$/cancelRequest", { id: 2 })])
    })
  )
})

describe("JSON hooks", () => {
  it.scoped("passes calls and replies through the replacer and the reviver", () =>
    Effect.gen(function* () {
      const Double = Method.request("double", {
        params: Schema.Tuple(Schema.BigIntFromSelf),
        result: Schema.BigIntFromSelf
      })
      const { next, peer, send } = yield* scripted({
        router: Router.handle(Router.empty, Double, ([n]) => Effect.succeed(2n * n)),
        replacer: (_, value) => (typeof value === "bigint" ? `${value}n` : value),
        reviver: (_, value) => (typeof value === "string" && /^\d+n$/.test(value) ? BigInt(value.slice(0, -1)) : value)
      })
      const pending = yield* Effect.fork(peer.request(Double, [4n]))
      expect((yield* next).params).toEqual(["4n"])
      yield* send(reply(1, "8n"), call(1, "double", ["5n"]))
      expect([yield* pending, yield* next]).toEqual([8n, reply(1, "10n")])
    })
  )
})

describe("tracing", () => {
  const spansOf = (tracing, inside = (effect) => effect) =>
    Effect.gen(function* () {
      const spans = []
      const native = yield* Effect.tracer
      const tracer = Tracer.make({
        context: (run) => run(),
        span: (...args) => spans[spans.push(native.span(...args)) - 1]
      })
      yield* Effect.gen(function* () {
        const { next, peer, send } = yield* scripted({ tracing, router: waiting })
        const pending = yield* Effect.fork(inside(peer.request("add", ["secret"])))
        yield* Effect.zipRight(next, send(call(1, "wait"), reply(1, "secret")))
        yield* pending
      }).pipe(Effect.scoped, Effect.withTracer(tracer))
      expect(JSON.stringify(spans.map((span) => [...span.attributes]))).not.toContain("secret")
      return spans.map(({ kind, name }) => `${kind} ${name}`)
    })

  it.effect("makes spans inside a span, always or never", () =>
    Effect.gen(function* () {
      expect(yield* spansOf(undefined)).toEqual([])
      expect(yield* spansOf(undefined, Effect.withSpan("outer"))).toEqual(["internal outer", "client add"])
      expect(yield* spansOf(false, Effect.withSpan("outer"))).toEqual(["internal outer"])
      expect(yield* spansOf(true)).toEqual(["client add", "server wait"])
    })
  )
})

describe("the end of a connection", () => {
  it.scoped("comes with the first malformed frame under `closeOnMalformed`, and not with noise", () =>
    Effect.gen(function* () {
      let handled = 0
      const router = Router.handle(Router.empty, Method.request("count"), () => Effect.sync(() => handled++))
      const { closed, peer, send, start } = yield* scripted({ router, closeOnMalformed: true })
      const pending = yield* start("a")
      yield* send("banner")
      expect(yield* peer.isConnected).toBe(true)
      yield* send([{ jsonrpc: "3.0" }, call(1, "count")], call(2, "count"))
      expect(yield* Effect.flip(pending)).toMatchObject({ _tag: "MalformedFrame", mayHaveArrived: true })
      yield* closed
      expect([yield* peer.isConnected, handled]).toEqual([false, 0])
    })
  )

  it.scoped("ends streams after what they hold, those begun later too", () =>
    Effect.gen(function* () {
      const { hangUp, peer, send } = yield* scripted()
      const all = yield* Effect.zipLeft(Effect.fork(Stream.runCollect(peer.notifications)), settle)
      yield* send(note("a", [1]), note("b"))
      yield* hangUp
      expect([...(yield* all)]).toEqual([note("a", [1]), note("b")])
      expect(yield* Stream.runCount(yield* peer.subscribe(Method.notification("a")))).toBe(0)
      expect((yield* Effect.flip(peer.notify("a")))._tag).toBe("ConnectionClosed")
    })
  )

  it.scoped("is not passed off to callers as a cancellation", () =>
    Effect.gen(function* () {
      const { rest, send, transport } = yield* makeWire
      yield* Effect.scoped(Effect.zipRight(peerOn(transport, { router: waiting }), send(call(1, "wait"))))
      expect(yield* rest).toEqual([])
    })
  )

  it.scoped("does not wait for ever on a handler that cannot be interrupted", () =>
    Effect.gen(function* () {
      const { closed, send, transport } = yield* makeWire
      const stuck = yield* Effect.makeLatch()
      const router = Router.handle(Router.empty, Method.request("a"), () => Effect.uninterruptible(stuck.await)).pipe(
        Router.handle(Method.notification("b"), () => Effect.uninterruptible(stuck.await))
      )
      const scope = yield* Scope.make()
      yield* Scope.extend(peerOn(transport, { router }), scope)
      yield* send(call(1, "a"), note("b"))
      const closing = yield* Effect.forkDaemon(Scope.close(scope, Exit.void))
      yield* Effect.zipRight(settle, TestClock.adjust("10 seconds"))
      expect(yield* Fiber.await(closing)).toEqual(Exit.void)
      yield* closed
    })
  )

  it.scoped("comes with the release of `Peer.layer`", () =>
    Effect.gen(function* () {
      const { transport } = yield* makeWire
      const layer = Layer.provide(Peer.layer(), Layer.succeed(Transport.Transport, transport))
      const peer = yield* Effect.provide(Peer.Peer, layer)
      expect((yield* peer.closed).message).toBe("memory: the connection closed: its scope was closed.")
    })
  )
})
