import { Deferred, Effect, Fiber, Schema, Sink, Stream, TestClock } from "#test/effect"
import { idle } from "#test/idle"
import { describe, expect, it } from "#test/vitest"
import { Method, Router, RpcServer, StreamTransport, Transport } from "effect-mcp-client/jsonrpc"
import { call, makeOtherSide, note, refusal, reply, withLogs } from "./otherSide.js"

const Pair = Schema.Union([
  Schema.Tuple([Schema.Number, Schema.Number]),
  Schema.Struct({ a: Schema.Number, b: Schema.Number })
])
const router = Router.empty.pipe(
  Router.handle(Method.request("minus", { params: Pair, result: Schema.Number }), (pair) =>
    Effect.succeed("a" in pair ? pair.a - pair.b : pair[0] - pair[1])
  ),
  Router.handle(Method.request("nap"), () => Effect.sleep("1 second")),
  Router.handle(Method.notification("tick", { params: Schema.Tuple([Schema.Number]) }), () => Effect.void)
)

const serving = (options?, served = router) =>
  Effect.gen(function* () {
    const wire = yield* makeOtherSide
    const server = yield* RpcServer.serve(served, options).pipe(
      Effect.provideService(Transport.Transport, wire.transport),
      Effect.forkScoped
    )
    return { ...wire, server }
  })

const failed = (id, code) => ({ jsonrpc: "2.0", id, error: { code } })

describe("JSON-RPC 2.0 to the letter", () => {
  it.effect.each([
    ["params by position", call(1, "minus", [5, 3]), [reply(1, 2)]],
    ["params by name", call("a", "minus", { b: 5, a: 3 }), [reply("a", -2)]],
    ["a null id", call(null, "minus", [1, 1]), [reply(null, 0)]],
    ["a fractional id", call(1.5, "minus", [1, 1]), [reply(1.5, 0)]],
    ["bad JSON", '{"jsonrpc":"2.0","id":1,"method', [failed(null, -32700)]],
    ["bad JSON around a request", `x${JSON.stringify(call(1, "minus", [1, 1]))}`, [failed(null, -32700)]],
    ["a value that is no object", "1", [failed(null, -32600)]],
    ["no version", { id: 1, method: "minus" }, [failed(1, -32600)]],
    ["no method", { jsonrpc: "2.0", id: 1 }, [failed(1, -32600)]],
    ["a method that is no string", note(1, "x"), [failed(null, -32600)]],
    ["an id that is no id", call([1], "minus"), [failed(null, -32600)]],
    ["null params", call(1, "minus", null), [failed(1, -32600)]],
    ["an unknown method", call(1, "plus"), [failed(1, -32601)]],
    [
      "params that do not fit",
      call(1, "minus", { a: 1, b: "2" }),
      [{ error: { code: -32602, data: { path: ["b"] } } }]
    ],
    ["a notification", note("tick", [1]), []],
    ["an unknown notification", note("tock"), []],
    ["a notification that does not fit", note("tick", ["x"]), []],
    ["a reply that nobody asked for", reply(1, 1), []],
    ["its own kind of error", refusal(null, -32700), []],
    ["an empty batch", [], [failed(null, -32600)]],
    ["a batch of one", [call(1, "minus", [1, 1])], [[reply(1, 0)]]],
    ["a batch of values", [1, []], [[failed(null, -32600), failed(null, -32600)]]],
    ["a batch of notifications", [note("tick", [1]), note("tock")], []],
    [
      "a mixed batch",
      [call(1, "minus", [2, 1]), note("tick", [1]), { a: 1 }, call(2, "plus")],
      [[reply(1, 1), failed(null, -32600), failed(2, -32601)]]
    ],
    ["a frame over the limit", call(1, "x".repeat(1000)), [failed(null, -32600)]]
  ])("takes %s, and goes on", ([, frame, expected]) =>
    Effect.gen(function* () {
      const { rest, send } = yield* serving({ limits: { maxFrameBytes: 1000 } })
      yield* send(frame)
      expect(yield* rest).toMatchObject(expected)
      yield* send(call(9, "minus", [9, 1]))
      expect(yield* rest).toEqual([reply(9, 8)])
    })
  )

  it.effect("answers a batch once its slowest member has ended or been cancelled", () =>
    Effect.gen(function* () {
      const { rest, send } = yield* serving()
      yield* send([call(1, "nap"), call(2, "nap"), call(3, "minus", [1, 1])], note("$/cancelRequest", { id: 2 }))
      expect(yield* rest).toEqual([])
      yield* TestClock.adjust("1 second")
      expect(yield* rest).toMatchObject([[reply(3, 0), failed(2, -32800), reply(1, null)]])
    })
  )

  it.effect("says why before it hangs up under `closeOnMalformed`", () =>
    Effect.gen(function* () {
      const { rest, send, server } = yield* serving({ closeOnMalformed: true })
      yield* Effect.all([send("{"), Fiber.join(server)])
      expect(yield* rest).toMatchObject([failed(null, -32700)])
    })
  )
})

describe("a connection's life", () => {
  it.effect("interrupts handlers and releases what they acquired when the client leaves", () =>
    Effect.gen(function* () {
      const events = []
      const record = (event) => () => Effect.sync(() => events.push(event))
      const holding = Router.empty.pipe(
        Router.handle(Method.request("hold"), () => Effect.addFinalizer(record("released"))),
        Router.handle(Method.request("wait"), () => Effect.onInterrupt(Effect.never, record("interrupted")))
      )
      const { hangUp, rest, send, server } = yield* serving({}, holding)
      yield* send(call(1, "hold"), call(2, "wait"))
      expect([yield* rest, events]).toEqual([[reply(1, null)], []])
      yield* Effect.all([hangUp, Fiber.join(server)])
      expect(events).toEqual(["interrupted", "released"])
    })
  )

  it.effect("lets the notifications of a client that has left be handled, for a second", () =>
    Effect.gen(function* () {
      const handled = []
      const Save = Method.notification("save", { params: Schema.Tuple([Schema.Number]) })
      const saving = Router.handle(Router.empty, Save, ([n]) =>
        Effect.delay(
          Effect.sync(() => handled.push(n)),
          400
        )
      )
      const { hangUp, send, server } = yield* serving({}, saving)
      yield* Effect.all([send(note("save", [1]), note("save", [2]), note("save", [3])), hangUp, idle])
      yield* Effect.all([TestClock.adjust("1 second"), Fiber.join(server), TestClock.adjust("1 second")])
      expect(handled).toEqual([1, 2])
    })
  )

  it.effect("runs `onConnect` beside the handlers, and keeps its scope until the client leaves", () =>
    Effect.gen(function* () {
      const left = yield* Deferred.make<void>()
      const onConnect = (peer) => Effect.acquireRelease(peer.notify("hello"), () => Deferred.succeed(left, undefined))
      const { hangUp, next, send } = yield* serving({ onConnect })
      expect(yield* next).toEqual(note("hello"))
      yield* Effect.andThen(idle, send(call(1, "minus", [1, 1])))
      expect([yield* next, yield* Deferred.isDone(left)]).toEqual([reply(1, 0), false])
      yield* Effect.all([hangUp, Deferred.await(left)])
    })
  )

  it.effect("logs a failure of `onConnect` and hangs up, unless the client left first", () =>
    withLogs((logs) =>
      Effect.gen(function* () {
        const asking = yield* serving({ onConnect: (peer) => peer.request("who") })
        yield* Effect.all([asking.next, asking.hangUp, Fiber.join(asking.server)])
        const stopped = yield* serving({ onConnect: () => Effect.never })
        yield* Effect.all([idle, Fiber.interrupt(stopped.server)])
        expect(logs).toEqual([])
        yield* (yield* serving({ onConnect: () => Effect.fail("banned") })).closed
        expect(logs).toEqual([expect.stringContaining("banned")])
      })
    )
  )
})

describe("a server whose input has ended", () => {
  const piped = (frames, served, options?) =>
    Effect.gen(function* () {
      const written = []
      const input = Stream.make(new TextEncoder().encode(frames.map((frame) => JSON.stringify(frame)).join("\n")))
      const output = Sink.forEach((bytes: Uint8Array) => Effect.sync(() => written.push(Buffer.from(bytes))))
      const server = yield* RpcServer.serve(served, options).pipe(
        Effect.provide(StreamTransport.layer({ input, output })),
        Effect.forkScoped
      )
      yield* idle
      const lines = () => written.join("").split("\n").slice(0, -1)
      return Effect.map(Fiber.join(server), () => lines().map((line) => JSON.parse(line)))
    })

  it.effect("answers the requests and batches that it has, and then returns", () =>
    Effect.gen(function* () {
      const output = yield* piped([call(1, "nap"), [call(2, "nap"), call(3, "minus", [2, 1])]], router)
      yield* TestClock.adjust("1 second")
      expect(new Set(yield* output)).toEqual(new Set([reply(1, null), [reply(3, 1), reply(2, null)]]))
    })
  )

  it.effect("can still notify, while its requests fail at once, in `onConnect` too", () =>
    Effect.gen(function* () {
      const asking = Router.handle(Router.empty, Method.request("ask", { result: Schema.String }), (_, client) =>
        Effect.sleep("1 second").pipe(
          Effect.andThen(client.notify("working")),
          Effect.andThen(Effect.flip(client.request("who"))),
          Effect.map((error) => error._tag)
        )
      )
      const output = yield* piped([call("a", "ask")], asking, { onConnect: (peer) => peer.request("hello") })
      yield* TestClock.adjust("1 second")
      expect((yield* output).slice(-2)).toEqual([note("working"), reply("a", "ConnectionClosed")])
    })
  )

  it.effect.each([
    [undefined, 10_000],
    ["1 minute", 60_000]
  ])("gives up on a handler after a `drainTimeout` of %s", ([drainTimeout, millis]) =>
    Effect.gen(function* () {
      const Sleep = Method.request("sleep", { params: Schema.Tuple([Schema.Number]) })
      const sleeping = Router.handle(Router.empty, Sleep, ([millis]) => Effect.sleep(millis))
      const frames = [call(1, "sleep", [millis - 1]), call(2, "sleep", [millis + 1])]
      const output = yield* piped(frames, sleeping, { drainTimeout })
      yield* Effect.all([TestClock.adjust(millis - 1), idle, TestClock.adjust(1)])
      expect(yield* output).toEqual([reply(1, null)])
    })
  )
})
