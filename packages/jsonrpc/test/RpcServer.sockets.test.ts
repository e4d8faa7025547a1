import { Deferred, Effect, Exit, Fiber, Latch, Queue, Schema, Scope } from "#test/effect"
import { resultOf } from "#test/outcome"
import { describe, expect, it } from "#test/vitest"
import { Framing, Method, Router } from "effect-mcp-client/jsonrpc"
import { spawn } from "node:child_process"
import { createConnection } from "node:net"
import { WebSocket } from "ws"
import { event, host, serve, wires } from "./sockets.js"
import { call, peerOn, take, withLogs } from "./otherSide.js"

class Expired extends Schema.TaggedError<Expired>()("Expired", { user: Schema.String }) {}

const Add = Method.request("add", { params: Schema.Tuple([Schema.Number, Schema.Number]), result: Schema.Number })
const Fill = Method.request("fill", { params: Schema.Tuple([Schema.Number]), result: Schema.String })
const Who = Method.request("who", { result: Schema.String })
const Login = Method.request("login", { errors: { 4001: Expired } })
const Tick = Method.notification("tick", { params: Schema.Tuple([Schema.Number]) })

/** Clients with none of our code in them. */
const plainClients = {
  WebSocket: (port) => {
    const socket = new WebSocket(`ws://${host}:${port}`)
    return {
      socket,
      opened: "open",
      data: "message",
      send: (text) => socket.send(text),
      kill: () => socket.terminate()
    }
  },
  TCP: (port) => {
    const socket = createConnection(port, host)
    return {
      socket,
      opened: "connect",
      data: "data",
      send: (text) => socket.write(`${text}\n`),
      kill: () => socket.destroy()
    }
  }
}

const callers = {
  WebSocket: (port, frame) =>
    `const s = new (require("ws"))("ws://${host}:${port}"); s.on("open", () => s.send('${frame}'))`,
  TCP: (port, frame) => `require("node:net").connect(${port}, "${host}").write('${frame}\\n')`
}

const start = (wire, options?, listenOptions?) =>
  Effect.gen(function* () {
    const events = yield* Queue.unbounded<string>()
    const router = Router.empty.pipe(
      Router.handle(Add, ([a, b]) => Effect.succeed(a + b)),
      Router.handle(Fill, ([length]) => Effect.succeed("x".repeat(length))),
      Router.handle(Who, (_, client) => client.request(Who)),
      Router.handle(Login, () => new Expired({ user: "ada" })),
      Router.handle(Tick, ([n], client) => client.notify(Tick, [n + 1])),
      Router.handle(Method.request("crash"), () => Effect.die(new Error("the password is hunter2"))),
      Router.handle(Method.request("wait"), () =>
        Effect.andThen(Queue.offer(events, "started"), Effect.never).pipe(
          Effect.onInterrupt(() => Queue.offer(events, "interrupted"))
        )
      )
    )
    const scope = yield* Effect.acquireRelease(Scope.make(), (scope) => Scope.close(scope, Exit.void))
    const port = yield* Scope.provide(serve(wires[wire].listen(listenOptions), router, options), scope)
    const transport = yield* wires[wire].transport(port, options)
    const plain = Effect.acquireRelease(
      Effect.sync(() => plainClients[wire](port)),
      ({ kill }) => Effect.sync(kill)
    ).pipe(
      Effect.tap(({ opened, socket }) =>
        event(
          socket.on("error", () => {}),
          opened
        )
      )
    )
    return {
      port,
      plain,
      events,
      stop: Scope.close(scope, Exit.void),
      connect: (options?) => peerOn(transport, options)
    }
  })

/** Gives `onConnect`, and a wait for the first connection to end. */
const firstToLeave = Effect.map(Deferred.make(), (left) => ({
  left,
  onConnect: (peer) => Effect.addFinalizer(() => Deferred.into(peer.closed, left))
}))

describe.each(["WebSocket", "TCP"])("RpcServer over %s", (wire) => {
  it.live("carries results, batches, and notifications each way", () =>
    Effect.gen(function* () {
      const client = yield* (yield* start(wire)).connect()
      const ticks = yield* client.subscribe(Tick)
      yield* Effect.forEach([10, 20, 30], (n) => client.notify(Tick, [n]))
      expect(yield* take(ticks, 3)).toEqual([[11], [21], [31]])
      expect((yield* client.batch([Method.call(Add, [1, 2]), Method.call(Login)])).map(resultOf)).toMatchObject([
        { success: 3 },
        { failure: new Expired({ user: "ada" }) }
      ])
      expect((yield* client.request(Fill, [10_000_000])).length).toBe(10_000_000)
    })
  )

  it.live("gives every error code, and keeps a defect's details in its log", () =>
    withLogs((logs) =>
      Effect.gen(function* () {
        const { data, send, socket } = yield* (yield* start(wire)).plain
        const frames = [[], call(1, "none"), call(1, "add", [1, "2"]), call(1, "crash"), call(1, "login")]
        const errors = yield* Effect.forEach(["{", ...frames.map((frame) => JSON.stringify(frame))], (text) =>
          Effect.callback((resume) => {
            socket.once(data, (answer) => resume(Effect.succeed(JSON.parse(answer).error)))
            send(text)
          })
        )
        expect(errors.map(({ code }) => code)).toEqual([-32700, -32600, -32601, -32602, -32603, 4001])
        expect(errors[3].data.path).toEqual([1])
        expect(errors[4]).toEqual({ code: -32603, message: "Internal error" })
        expect(logs).toEqual([expect.stringMatching(/hunter2.*client=1/s)])
      })
    )
  )

  it.live("serves 100 clients at once, each handler calling its own", () =>
    Effect.gen(function* () {
      const { connect } = yield* start(wire)
      const names = Array.from({ length: 100 }, (_, n) => `client ${n}`)
      const everyone = yield* Latch.make()
      let asked = 0
      // No client answers until the server has a call open to all of them.
      const answer = (name) => Effect.as(++asked === names.length ? everyone.open : everyone.await, name)
      const ask = (name) =>
        connect({ router: Router.handle(Router.empty, Who, () => answer(name)) }).pipe(
          Effect.flatMap((client) => client.request(Who)),
          Effect.scoped
        )
      expect(yield* Effect.forEach(names, ask, { concurrency: "unbounded" })).toEqual(names)
    })
  )

  it.live("interrupts the handler of a client that is killed in mid-call, and serves the others", () =>
    Effect.gen(function* () {
      const { connect, events, port } = yield* start(wire, { drainTimeout: 50 })
      const other = yield* connect()
      const child = yield* Effect.acquireRelease(
        Effect.sync(() => spawn(process.execPath, ["-e", callers[wire](port, JSON.stringify(call(1, "wait")))])),
        (child) => Effect.sync(() => child.kill("SIGKILL"))
      )
      expect(yield* Queue.take(events)).toBe("started")
      child.kill("SIGKILL")
      expect(yield* Queue.take(events)).toBe("interrupted")
      expect(yield* other.request(Add, [1, 2])).toBe(3)
    })
  )

  it.live("hangs up on a client that floods and does not read, and serves the others", () =>
    Effect.gen(function* () {
      const { left, onConnect } = yield* firstToLeave
      const { connect, plain } = yield* start(wire, {
        onConnect,
        limits: { maxUnsentBytes: 50_000, maxIncomingRequests: 8 }
      })
      const [other, { send, socket }] = [yield* connect(), yield* plain]
      socket.pause()
      while (!(yield* Deferred.isDone(left))) {
        for (let n = 0; n < 200; n++) send(JSON.stringify(call(n, "fill", [200_000])))
        expect(yield* other.request(Add, [1, 2])).toBe(3)
      }
      expect((yield* Deferred.await(left)).message).toContain("reads no replies")
      expect(yield* other.request(Add, [1, 2])).toBe(3)
    })
  )

  it.live("stops with a call running and a client that does not read", () =>
    Effect.gen(function* () {
      const { connect, events, plain, stop } = yield* start(wire)
      const { send, socket } = yield* plain
      socket.pause()
      for (const frame of [call(1, "fill", [30_000_000]), call(2, "wait")]) send(JSON.stringify(frame))
      const pending = yield* Effect.forkChild(Effect.flip((yield* connect()).request("wait")))
      yield* Effect.all([Queue.take(events), Queue.take(events), stop])
      expect(yield* Fiber.join(pending)).toMatchObject({ _tag: "ConnectionClosed", mayHaveArrived: true })
      expect([...(yield* Queue.clear(events))]).toEqual(["interrupted", "interrupted"])
    })
  )
})

describe("RpcServer over one kind of socket", () => {
  it.live("takes another framing on TCP", () =>
    Effect.gen(function* () {
      const { connect, plain } = yield* start("TCP", { framing: Framing.contentLength })
      const [client, broken] = [yield* connect(), yield* plain]
      broken.socket.resume().write("Content-Length: -1\r\n\r\n")
      yield* event(broken.socket, "close")
      expect(yield* client.request(Add, [1, 2])).toBe(3)
    })
  )

  it.live.each(["push", "end"])("loses only the client on whose bytes a framing throws in `%s`", (step) =>
    Effect.gen(function* () {
      const decoder = (limits) => {
        const lines = Framing.lines.decoder(limits)
        const check = (frames) => (frames.includes("junk") ? JSON.parse("junk") : frames)
        return { push: (bytes) => check(lines.push(bytes)), end: () => check(lines.end()) }
      }
      const { left, onConnect } = yield* firstToLeave
      const { connect, plain } = yield* start("TCP", { onConnect, framing: { ...Framing.lines, decoder } })
      const [client, { socket }] = [yield* connect(), yield* plain]
      if (step === "push") socket.write("junk\n")
      else socket.end("junk")
      expect(yield* Deferred.await(left)).toMatchObject({ _tag: "ConnectionClosed", cause: expect.any(SyntaxError) })
      expect(yield* client.request(Add, [1, 2])).toBe(3)
    })
  )

  it.live("answers a TCP client that has ended its half, and then hangs up", () =>
    Effect.gen(function* () {
      // The server's own request fails when the input ends, so the reply is made only after that.
      const Late = Method.request("late", { result: Schema.String })
      const router = Router.handle(Router.empty, Late, (_, client) =>
        Effect.as(Effect.flip(client.request(Who)), "x".repeat(10_000_000))
      )
      const socket = createConnection(yield* serve(wires.TCP.listen(), router, { drainTimeout: "1 hour" }), host)
      const output = yield* Effect.promise(() => socket.end(`${JSON.stringify(call("a", "late"))}\n`).toArray())
      const { id, result } = JSON.parse(output.join("").trim().split("\n").at(-1))
      expect([id, result.length]).toEqual(["a", 10_000_000])
    })
  )

  it.live("lets go of a TCP client that ends its half and reads nothing", () =>
    Effect.gen(function* () {
      const { left, onConnect } = yield* firstToLeave
      const { plain, stop } = yield* start("TCP", { onConnect, drainTimeout: 50 })
      const { send, socket } = yield* plain
      send(JSON.stringify(call(1, "fill", [30_000_000])))
      yield* event(socket, "readable")
      socket.end()
      expect((yield* Deferred.await(left))._tag).toBe("ConnectionClosed")
      yield* stop
    })
  )

  it.live("passes on the code for a WebSocket message over `maxPayload`", () =>
    Effect.gen(function* () {
      const { connect } = yield* start("WebSocket", {}, { maxPayload: 1000 })
      const error = yield* Effect.flip((yield* connect()).request("add", ["x".repeat(1000)]))
      expect(error).toMatchObject({ _tag: "ConnectionClosed", code: 1009 })
      expect(yield* (yield* connect()).request(Add, [1, 2])).toBe(3)
    })
  )
})
