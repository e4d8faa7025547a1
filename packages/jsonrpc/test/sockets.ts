/** Real servers and clients on the loopback interface. */
import { Context, Effect, Layer } from "#test/effect"
import { webSockets } from "#test/network"
import { NodeSocket, NodeSocketServer, SocketServer } from "#test/platform"
import { RpcServer, SocketTransport } from "effect-mcp-client/jsonrpc"
import { once } from "node:events"
import { WebSocketServer } from "ws"

export const host = "127.0.0.1"

export const webSocket = (url, options?) => Effect.provide(SocketTransport.makeWebSocket(url, options), webSockets)

export const wires = {
  WebSocket: {
    listen: (options?) => NodeSocketServer.layerWebSocket({ host, port: 0, ...options }),
    transport: (port) => webSocket(`ws://${host}:${port}`)
  },
  TCP: {
    listen: () => NodeSocketServer.layer({ host, port: 0 }),
    transport: (port, options?) => SocketTransport.make(NodeSocket.makeNet({ host, port }), options)
  }
}

/** Serves a router until the scope closes, and gives the port. */
export const serve = (listen, router, options?) =>
  Layer.build(Layer.provideMerge(RpcServer.layer(router, options), listen)).pipe(
    Effect.map((context) => Context.get(context, SocketServer.SocketServer).address.port)
  )

export const event = (emitter, name) => Effect.promise(() => once(emitter, name))

/** A server of the `ws` package, with none of our code in it. */
export const plainServer = (onConnection, options?) =>
  Effect.acquireRelease(
    Effect.sync(() => new WebSocketServer({ host, port: 0, ...options }).on("connection", onConnection)),
    (server) =>
      Effect.sync(() => {
        server.clients.forEach((socket) => socket.terminate())
        server.close()
      })
  ).pipe(
    Effect.tap((server) => event(server, "listening")),
    Effect.map((server) => `ws://${host}:${server.address().port}`)
  )
