/** The examples of other wires in `scratchpad/`, against their real servers. Like all of it, they are Effect 3 programs. */
import { NodeSocket } from "@effect/platform-node"
import { describe, expect, it } from "@effect/vitest"
import { credentials, Metadata, Server, ServerCredentials } from "@grpc/grpc-js"
import { Effect, Exit, Fiber, identity, Schema, Scope, Stream } from "effect"
import { McpClient } from "effect-mcp-client"
import { Transport } from "effect-mcp-client/jsonrpc/Transport"
import { EventEmitter, on, once } from "node:events"
import { promisify } from "node:util"
import * as Graphql from "../../../scratchpad/graphql/Graphql.js"
import * as GraphqlServer from "../../../scratchpad/graphql/server.js"
import * as GrpcTransport from "../../../scratchpad/grpc/GrpcTransport.js"
import * as GrpcServer from "../../../scratchpad/grpc/server.js"
import { connectPath } from "../../../scratchpad/grpc/service.js"

/** Runs a server that the test can stop early. */
const stoppable = (serve) =>
  Effect.gen(function* () {
    const scope = yield* Effect.acquireRelease(Scope.make(), (scope) => Scope.close(scope, Exit.void))
    return [yield* Scope.extend(serve, scope), Scope.close(scope, Exit.void)]
  })

/** Listens now, and gives the wait. */
const heard = (emitter, event) => {
  const promise = once(emitter, event)
  return Effect.promise(() => promise)
}

describe("MCP over gRPC", () => {
  const connect = (address, options?) =>
    Effect.provideService(McpClient.make(options), Transport, GrpcTransport.make(address, credentials.createInsecure()))
  const greet = (mcp, name) => Effect.map(mcp.callTool("greet", { name }), ({ content }) => content[0].text)

  const waiter = (events) => () => {
    const server = GrpcServer.greeter()
    server.registerTool("wait", {}, async ({ mcpReq }) => {
      events.emit("started")
      await once(mcpReq.signal, "abort")
      events.emit("aborted")
      return { content: [] }
    })
    return server
  }

  for (const protocol of ["2025-11-25", "2026-07-28"]) {
    it.scopedLive(`makes many calls at once, small and large, and cancels one, in ${protocol}`, () =>
      Effect.gen(function* () {
        const events = new EventEmitter()
        const [started, aborted] = [heard(events, "started"), heard(events, "aborted")]
        const mcp = yield* connect(yield* GrpcServer.serve(waiter(events)), { protocol })
        const names = ["é🌍\n".repeat(100_000), ...Array.from({ length: 50 }, (_, n) => `n${n}`)]
        const greetings = yield* Effect.forEach(names, (name) => greet(mcp, name), { concurrency: "unbounded" })
        expect(greetings).toEqual(names.map((name) => `Hello, ${name}`))
        yield* Fiber.interrupt(yield* Effect.tap(Effect.fork(mcp.callTool("wait")), started))
        yield* aborted
      })
    )
  }

  it.scopedLive("fails with typed errors while the server is away, and reconnects when it is back", () =>
    Effect.gen(function* () {
      const events = new EventEmitter()
      const started = heard(events, "started")
      const [address, stop] = yield* stoppable(GrpcServer.serve(waiter(events)))
      const mcp = yield* connect(address)
      const call = yield* Effect.tap(Effect.fork(Effect.flip(mcp.callTool("wait"))), started)
      yield* stop
      expect(yield* Fiber.join(call)).toMatchObject({ _tag: "ConnectionClosed", mayHaveArrived: true })
      expect(yield* Effect.flip(connect(address))).toMatchObject({
        _tag: "ConnectionFailed",
        reason: expect.stringContaining("UNAVAILABLE")
      })
      yield* GrpcServer.serve(GrpcServer.greeter, Number(address.split(":")[1]))
      expect(yield* greet(mcp, "again")).toBe("Hello, again")
    })
  )

  it.scopedLive("ends the call on a message over the limit", () =>
    Effect.gen(function* () {
      const mcp = yield* connect(yield* GrpcServer.serve(GrpcServer.greeter), { limits: { maxFrameBytes: 10_000 } })
      const error = yield* Effect.flip(greet(mcp, "x".repeat(10_000)))
      expect(error).toMatchObject({ _tag: "ConnectionClosed", reason: expect.stringContaining("RESOURCE_EXHAUSTED") })
      expect(yield* greet(mcp, "small")).toBe("Hello, small")
    })
  )

  it.scopedLive("reports a message that is not protobuf", () =>
    Effect.gen(function* () {
      const server = new Server()
      yield* Effect.addFinalizer(() => Effect.sync(() => server.forceShutdown()))
      const garble = (call) => {
        call.sendMetadata(new Metadata())
        call.on("data", () => call.write(Buffer.from([0xff])))
      }
      server.register(connectPath, garble, identity, identity, "bidi")
      const bind = promisify(server.bindAsync.bind(server))
      const port = yield* Effect.promise(() => bind("127.0.0.1:0", ServerCredentials.createInsecure()))
      expect(yield* Effect.flip(connect(`127.0.0.1:${port}`))).toMatchObject({ _tag: "MalformedFrame", excerpt: "ff" })
    })
  )
})

describe("a GraphQL subscription", () => {
  const Tick = Schema.Struct({ countdown: Schema.Number })
  const query = "subscription ($from: Int!) { countdown(from: $from) }"
  const collect = (stream) => Effect.map(Stream.runCollect(stream), (items) => [...items])
  const failure = (stream) => Effect.flip(Stream.runDrain(stream))

  const start = (countdown, options?) =>
    Effect.gen(function* () {
      const [{ sockets, url }, stop] = yield* stoppable(GraphqlServer.serve(countdown))
      const { subscribe } = yield* Effect.provide(Graphql.connect(url, options), NodeSocket.layerWebSocketConstructor)
      const from = (from) => Stream.map(subscribe(Tick, query, { from }), ({ countdown }) => countdown)
      return { from, socket: [...sockets.clients][0], stop, subscribe }
    })

  /** Gives one event, and goes on until it is told to return. */
  const endless = () => {
    const events = new EventEmitter()
    const countdown = ({ from }) => {
      const ticks = on(events, "tick")
      events.emit("tick", from)
      return {
        [Symbol.asyncIterator]() {
          return this
        },
        next: async () => ticks.next().then(({ done, value }) => ({ done, value: { countdown: value?.[0] } })),
        return: async () => {
          events.emit("returned")
          return ticks.return()
        }
      }
    }
    return { countdown, returned: heard(events, "returned") }
  }

  it.scopedLive("gives its own events in order, beside others, until it is complete", () =>
    Effect.gen(function* () {
      const { from } = yield* start(GraphqlServer.countdown)
      const all = yield* Effect.forEach([3, 0, 2], (n) => collect(from(n)), { concurrency: 3 })
      expect(all).toEqual([[3, 2, 1], [], [2, 1]])
    })
  )

  it.scopedLive("fails on a refusal, a result with errors, or data that does not fit", () =>
    Effect.gen(function* () {
      const { from, subscribe } = yield* start(async function* ({ from }) {
        yield { countdown: from || null }
      })
      const failed = (text) => ({ _tag: "GraphqlFailed", errors: [{ message: expect.stringContaining(text) }] })
      expect(yield* failure(subscribe(Tick, "subscription { liftoff }"))).toMatchObject(failed("liftoff"))
      expect(yield* failure(from(0))).toMatchObject(failed("non-nullable"))
      expect(yield* failure(subscribe(Schema.String, query, { from: 1 }))).toMatchObject({ _tag: "ParseError" })
      expect(yield* collect(from(1))).toEqual([1])
    })
  )

  it.scopedLive("ends on the server when its reader is interrupted, and leaves the connection open", () =>
    Effect.gen(function* () {
      const { countdown, returned } = endless()
      const { from } = yield* start(countdown)
      const first = yield* Effect.makeLatch()
      const reading = yield* Effect.fork(Stream.runForEach(from(1), () => first.open))
      yield* Effect.all([first.await, Fiber.interrupt(reading), returned])
      expect(yield* collect(Stream.take(from(7), 1))).toEqual([7])
    })
  )

  it.scopedLive("fails with the close code when the server goes away", () =>
    Effect.gen(function* () {
      const { from, stop } = yield* start(endless().countdown)
      expect(yield* failure(Stream.tap(from(1), () => stop))).toMatchObject({ _tag: "ConnectionClosed", code: 1001 })
      expect(yield* failure(from(1))).toMatchObject({ _tag: "ConnectionClosed" })
    })
  )

  it.scopedLive("fails, and does not skip, when its reader falls behind", () =>
    Effect.gen(function* () {
      const sent = yield* Effect.makeLatch()
      const { from } = yield* start(async function* (args) {
        yield* GraphqlServer.countdown(args)
        sent.unsafeOpen()
      })
      // The socket keeps order, so every event has arrived once a later subscription has ended.
      const slow = Stream.tap(from(3000), (left) => (left === 3000 ? sent.whenOpen(collect(from(0))) : Effect.void))
      expect(yield* failure(slow)).toMatchObject({ _tag: "EventsLost" })
    })
  )

  it.scopedLive("answers a ping, and fails on a message that is too large or of another protocol", () =>
    Effect.gen(function* () {
      const { countdown, returned } = endless()
      const { from, socket } = yield* start(countdown, { limits: { maxFrameBytes: 1000 } })
      const pong = heard(socket, "message")
      socket.send('{"type":"ping"}')
      expect(String((yield* pong)[0])).toBe('{"type":"pong"}')
      const after = (text) => failure(Stream.tap(from(1), () => Effect.sync(() => socket.send(text))))
      const large = JSON.stringify({ type: "next", id: "2", payload: { data: "x".repeat(1000) } })
      expect(yield* after(large)).toMatchObject({ _tag: "FrameTooLarge" })
      yield* returned
      expect(yield* after("{}")).toMatchObject({ _tag: "MalformedFrame" })
    })
  )
})
