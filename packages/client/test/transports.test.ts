import { Effect, Layer, Queue, Sink, Stream } from "#test/effect"
import { webSockets } from "#test/network"
import { NodeSocket, NodeSocketServer, Socket, SocketServer } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import { McpClient, SocketTransport } from "effect-mcp-client"
import { MemoryTransport, StreamTransport, Transport } from "effect-mcp-client/jsonrpc"
import { FakeServer } from "effect-mcp-client/testing"

const host = "127.0.0.1"

/** Passes frames between one connection of each transport, until either ends. */
const relay = (...transports) =>
  Effect.gen(function* () {
    const queues = yield* Effect.replicateEffect(Queue.unbounded(), 2)
    const connections = yield* Effect.forEach(transports, (transport, side) =>
      transport.open({
        name: "relay",
        maxFrameBytes: Infinity,
        receive: (frame) => Queue.offerUnsafe(queues[1 - side], frame)
      })
    )
    const forward = ({ closed, write }, side) => [
      closed,
      Effect.forever(Effect.flatMap(Queue.take(queues[side]), (frame) => write([frame])))
    ]
    yield* Effect.raceAll(connections.flatMap(forward).map(Effect.exit))
  }).pipe(Effect.scoped)

const listening = (listen, framing, server, onSocket = Effect.void) =>
  Effect.gen(function* () {
    const sockets = yield* Effect.provide(SocketServer.SocketServer, yield* Layer.build(listen))
    const accept = (socket) =>
      Effect.flatMap(Effect.andThen(onSocket, SocketTransport.make(Effect.succeed(socket), { framing })), (it) =>
        relay(it, server.transport)
      )
    yield* Effect.andThen(Effect.forkScoped(sockets.run(accept)), Effect.yieldNow)
    return sockets.address.port
  })

const overWebSocket = (server, onSocket?) =>
  Effect.map(listening(NodeSocketServer.layerWebSocket({ host, port: 0 }), "messages", server, onSocket), (port) =>
    Layer.provide(SocketTransport.layerWebSocket(`ws://${host}:${port}`), webSockets)
  )

const overPair = (server, [ours, theirs]) =>
  Effect.as(Effect.forkScoped(relay(theirs, server.transport)), Layer.succeed(Transport.Transport, ours))

const wires = {
  WebSocket: overWebSocket,
  TCP: (server) =>
    Effect.map(listening(NodeSocketServer.layer({ host, port: 0 }), undefined, server), (port) =>
      SocketTransport.layer(NodeSocket.makeNet({ host, port }))
    ),
  StreamTransport: (server) =>
    Effect.gen(function* () {
      const [up, down] = yield* Effect.replicateEffect(Queue.unbounded<Uint8Array>(), 2)
      const end = (from, to) => StreamTransport.make({ input: Stream.fromQueue(from), output: Sink.fromQueue(to) })
      return yield* overPair(server, yield* Effect.all([end(down, up), end(up, down)]))
    }),
  MemoryTransport: (server) => Effect.flatMap(MemoryTransport.makePair, (pair) => overPair(server, pair))
}

const tools = { echo: ({ message }) => Effect.succeed(message) }

const echo = Effect.flatMap(McpClient.McpClient, (mcp) => mcp.callTool("echo", { message: "héllo 🌍" })).pipe(
  Effect.map(({ content }) => content[0].text)
)

describe.each(["2025-11-25", "2026-07-28"])("McpClient at %s", (protocol) => {
  it.live.each(Object.keys(wires))("runs over %s", (wire) =>
    Effect.gen(function* () {
      const transport = yield* wires[wire](yield* FakeServer.make({ protocol, tools }))
      const version = Effect.flatMap(McpClient.McpClient, (mcp) => Effect.map(mcp.server, (it) => it.protocolVersion))
      const outcome = yield* Effect.provide(Effect.all([version, echo]), Layer.provide(McpClient.layer(), transport))
      expect(outcome).toEqual([protocol, "héllo 🌍"])
    })
  )

  it.live("offers the mcp subprotocol unasked, also when it reconnects", () =>
    Effect.gen(function* () {
      const agreed = []
      const server = yield* FakeServer.make({ protocol, tools })
      const transport = yield* overWebSocket(
        server,
        Effect.map(Socket.WebSocket, (socket) => agreed.push(socket.protocol))
      )
      const program = Effect.gen(function* () {
        yield* server.crash
        yield* (yield* McpClient.McpClient).listTools()
        return yield* echo
      })
      expect(yield* Effect.provide(program, Layer.provide(McpClient.layer(), transport))).toBe("héllo 🌍")
      expect(agreed).toEqual(["mcp", "mcp"])
    })
  )
})
