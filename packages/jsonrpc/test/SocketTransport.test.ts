import { Effect, Fiber, Latch, Redacted, Schedule, TestClock } from "#test/effect"
import { webSockets } from "#test/network"
import { NodeSocket, Socket } from "#test/platform"
import { describe, expect, it, vi } from "#test/vitest"
import { SocketTransport } from "effect-mcp-client/jsonrpc"
import { createConnection, createServer } from "node:net"
import { inspect } from "node:util"
import { WebSocket } from "ws"
import { note, peerOn, refusal, reply, take } from "./otherSide.js"
import { event, host, plainServer, webSocket, wires } from "./sockets.js"

const connect = (url, options?, peerOptions?) =>
  Effect.flatMap(webSocket(url, options), (it) => peerOn(it, peerOptions))

const answering = (answer) => (socket, request) =>
  socket.on("message", (data, isBinary) => answer({ socket, request, isBinary, id: JSON.parse(data).id }))

const tcpServer = (onConnection) =>
  Effect.gen(function* () {
    const sockets = []
    const server = createServer((socket) => onConnection(sockets[sockets.push(socket.on("error", () => {})) - 1]))
    yield* Effect.addFinalizer(() => Effect.sync(() => [sockets.forEach((socket) => socket.destroy()), server.close()]))
    yield* event(server.listen(0, host), "listening")
    return server.address().port
  })

describe("WebSocket", () => {
  it.live.each([
    [undefined, undefined, "none"],
    [undefined, "mcp", "mcp"],
    [["a", "b"], "mcp", "a,b"],
    [[], "mcp", "none"]
  ])("with protocols %j and the hint %j offers %s", ([protocols, protocol, expected]) =>
    Effect.gen(function* () {
      let offered
      const url = yield* plainServer((_, { headers }) => (offered = headers["sec-websocket-protocol"] ?? "none"))
      yield* (yield* webSocket(url, { protocols })).open({ name: "a", protocol, maxFrameBytes: 1, receive: () => {} })
      expect(offered).toBe(expected)
    })
  )

  it.live("leaves out a header that is undefined, as HTTP does", () =>
    Effect.gen(function* () {
      let sent
      const url = yield* plainServer((_, { headers }) => (sent = headers))
      const transport = yield* webSocket(url, { headers: { "x-given": "yes", "x-absent": undefined } })
      yield* transport.open({ name: "a", maxFrameBytes: 1, receive: () => {} })
      expect(sent).toHaveProperty("x-given", "yes")
      expect(sent).not.toHaveProperty("x-absent")
    })
  )

  it.live("writes text, and reads text and binary in order from the first moment", () =>
    Effect.gen(function* () {
      const url = yield* plainServer((socket) => {
        for (const data of [Buffer.from("héllo"), "世界", Buffer.from("🌍")]) socket.send(data)
        answering(({ id, isBinary }) => socket.send(JSON.stringify(reply(id, { isBinary }))))(socket)
      })
      const peer = yield* connect(url)
      expect(yield* peer.request("a")).toEqual({ isBinary: false })
      expect((yield* take(peer.diagnostics, 3)).map(({ excerpt }) => excerpt)).toEqual(["héllo", "世界", "🌍"])
    })
  )

  it.live.each([
    [1000, (socket) => socket.close(1000), "the other side closed it"],
    [4401, (socket) => socket.close(4401, "log in again"), "log in again"],
    [1006, (socket) => socket.terminate(), "it was dropped with no closing handshake"]
  ])("fails a pending call with close code %i, and opens again", ([code, close, reason]) =>
    Effect.gen(function* () {
      const transport = yield* webSocket(yield* plainServer(answering(({ socket }) => close(socket))))
      for (let attempt = 0; attempt < 2; attempt++) {
        const peer = yield* peerOn(transport)
        const failure = { _tag: "ConnectionClosed", code, reason }
        expect(yield* Effect.flip(peer.request("a"))).toMatchObject({ ...failure, mayHaveArrived: true })
        expect(yield* Effect.flip(peer.notify("a"))).toMatchObject({ ...failure, mayHaveArrived: false })
      }
    })
  )

  it.live("discards a message over the limit, and goes on", () =>
    Effect.gen(function* () {
      const url = yield* plainServer(
        answering(({ id, socket }) => socket.send(JSON.stringify(reply(id, id === 1 ? "x".repeat(100) : "x"))))
      )
      const peer = yield* connect(url, {}, { limits: { maxFrameBytes: 100 }, cancellation: false })
      expect((yield* Effect.flip(peer.request("a")))._tag).toBe("FrameTooLarge")
      expect(yield* peer.request("a")).toBe("x")
    })
  )

  it.live("keeps the secrets of a URL out of names and errors", () =>
    Effect.gen(function* () {
      const withSecrets = (url) => `${url.replace("//", "//me:SECRET-a@")}/v3/SECRET-0123456789?token=SECRET%2Fb`
      const echo = yield* plainServer(
        answering(({ id, request, socket }) =>
          id === 1 ? socket.send(JSON.stringify(refusal(id, 1, request.url))) : socket.close(4000, request.url)
        )
      )
      const refusing = yield* plainServer(() => {}, { verifyClient: () => false })
      const peer = yield* connect(Redacted.make(withSecrets(echo)))
      const errors = yield* Effect.forEach(
        [
          peer.request("a"),
          peer.request("b"),
          connect(new URL(withSecrets(refusing))),
          connect(withSecrets(echo.replace("ws:", "ftp:"))),
          connect("ws://SECRET in a bad host")
        ],
        Effect.flip
      )
      expect(errors.map(({ server }) => server)).toEqual([echo, echo, refusing, "websocket", "websocket"])
      expect(errors[2]).toMatchObject({ _tag: "ConnectionFailed", reason: expect.stringContaining("401") })
      for (const error of errors)
        expect(inspect([Object.entries(error), error.message, error.cause], { depth: 5 })).not.toContain("SECRET")
    })
  )

  it.effect("gives up on a server that never completes the handshake", () =>
    Effect.gen(function* () {
      const [reached, left] = [yield* Latch.make(), yield* Latch.make()]
      const port = yield* tcpServer((socket) =>
        socket.on("data", () => Latch.openUnsafe(reached)).on("close", () => Latch.openUnsafe(left))
      )
      const opening = yield* Effect.forkChild(Effect.flip(connect(`ws://${host}:${port}`)))
      yield* Effect.andThen(reached.await, TestClock.adjust("10 seconds"))
      expect((yield* Fiber.join(opening)).message).toContain("could not connect: no answer within 10s")
      yield* left.await
    })
  )

  it.live("waits while the other side does not read, and closes all the same", () =>
    Effect.gen(function* () {
      const url = yield* plainServer((socket) => socket.pause())
      let socket
      const transport = yield* SocketTransport.makeWebSocket(url).pipe(
        Effect.provideService(Socket.WebSocketConstructor, (url) => (socket = new WebSocket(url)))
      )
      yield* Effect.scoped(
        Effect.gen(function* () {
          const peer = yield* peerOn(transport)
          const flood = peer
            .notify("a", ["x".repeat(500_000)], { timeout: "300 millis" })
            .pipe(Effect.repeat({ times: 400 }))
          expect((yield* Effect.flip(flood))._tag).toBe("RequestTimeout")
          expect(socket.bufferedAmount).toBeLessThan(2_000_000)
        })
      )
      yield* Effect.repeat(Effect.void, {
        schedule: Schedule.spaced(5),
        until: () => socket.readyState === WebSocket.CLOSED
      })
    })
  )
})

describe("a platform Socket", () => {
  it.live("reads frames however they are split, up to a last one with no newline", () =>
    Effect.gen(function* () {
      const port = yield* tcpServer((socket) =>
        socket.setNoDelay().once("data", async () => {
          for (const byte of Buffer.from(JSON.stringify(reply(1, "世界")))) {
            await new Promise((resolve) => socket.write(Uint8Array.of(byte), () => setImmediate(resolve)))
          }
          socket.end()
        })
      )
      const transport = yield* wires.TCP.transport(port, { name: "calc" })
      for (const peer of [yield* peerOn(transport), yield* peerOn(transport)]) {
        expect(yield* peer.request("a")).toBe("世界")
        expect((yield* peer.closed).message).toBe("calc: the connection closed: the other side closed it.")
      }
    })
  )

  it.live("fails a pending call when the connection is reset, and a write after that", () =>
    Effect.gen(function* () {
      const port = yield* tcpServer((socket) => socket.once("data", () => socket.resetAndDestroy()))
      const transport = yield* wires.TCP.transport(port)
      const error = yield* Effect.flip((yield* peerOn(transport)).request("a"))
      expect(error).toMatchObject({ _tag: "ConnectionClosed", mayHaveArrived: true, reason: "read ECONNRESET" })

      const connection = yield* transport.open({ name: "a", maxFrameBytes: 1, receive: () => {} })
      yield* Effect.all([Effect.ignore(connection.write(["a"])), connection.closed])
      expect((yield* Effect.flip(connection.write(["b"])))._tag).toBe("ConnectionClosed")
    })
  )

  it.live("says why it could not connect", () =>
    Effect.gen(function* () {
      const missing = NodeSocket.makeNet({ path: `${import.meta.dirname}/no-such.sock` })
      const error = yield* Effect.flip(peerOn(yield* SocketTransport.make(missing)))
      expect(error).toMatchObject({ _tag: "ConnectionFailed", reason: expect.stringContaining("ENOENT") })
    })
  )

  it.live("destroys a socket whose other side does not read", () =>
    Effect.gen(function* () {
      const port = yield* tcpServer((socket) => socket.pause())
      const socket = createConnection(port, host)
      const transport = yield* SocketTransport.make(NodeSocket.fromDuplex(Effect.succeed(socket)))
      const flood = (peer) =>
        Effect.repeat(peer.notify("a", ["x".repeat(500_000)], { timeout: "300 millis" }), { times: 400 })
      expect((yield* Effect.flip(Effect.scoped(Effect.flatMap(peerOn(transport), flood))))._tag).toBe("RequestTimeout")
      expect(socket.destroyed).toBe(true)
    })
  )

  it.live("takes each message for a frame when asked to", () =>
    Effect.gen(function* () {
      const url = yield* plainServer(
        answering(({ socket }) =>
          [note("a"), reply(1, "whole")].forEach((it) => socket.send(JSON.stringify(it, null, 2)))
        )
      )
      const transport = yield* SocketTransport.make(Socket.makeWebSocket(url), { framing: "messages" }).pipe(
        Effect.provide(webSockets)
      )
      expect(yield* (yield* peerOn(transport)).request("a")).toBe("whole")
    })
  )
})

it.live("blames a runtime that has no WebSocket, and not the URL", () =>
  Effect.gen(function* () {
    yield* Effect.acquireRelease(
      Effect.sync(() => vi.stubGlobal("WebSocket", undefined)),
      () => Effect.sync(() => vi.unstubAllGlobals())
    )
    const transport = yield* Effect.provide(
      SocketTransport.makeWebSocket(`ws://${host}:1`),
      Socket.layerWebSocketConstructorGlobal
    )
    const error = yield* Effect.flip(peerOn(transport))
    expect(error).toMatchObject({ _tag: "ConnectionFailed", reason: expect.stringContaining("no global WebSocket") })
  })
)
