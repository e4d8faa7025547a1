/// <reference types="node" />
/** The least that a test needs to play an HTTP server. */
import { Effect, type Scope } from "#test/effect"
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http"
import type { AddressInfo, Server, Socket } from "node:net"
import { type WebSocket, WebSocketServer } from "ws"

/** Makes a server listen on loopback until the scope closes, and gives its origin. */
export const start = (server: Server): Effect.Effect<string, never, Scope.Scope> => {
  // Kept here, since the server forgets a socket once it is upgraded.
  const sockets = new Set<Socket>()
  server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))))
  return Effect.acquireRelease(
    Effect.callback<string>((resume) => {
      server.listen(0, "127.0.0.1", () =>
        resume(Effect.succeed(`http://127.0.0.1:${(server.address() as AddressInfo).port}`))
      )
    }),
    () =>
      Effect.callback<void>((resume) => {
        server.close(() => resume(Effect.void))
        for (const socket of sockets) socket.destroy()
      })
  )
}

/** Serves on loopback, calling the handler once a request's body has come. */
export const listen = (
  handle: (incoming: IncomingMessage, response: ServerResponse, body: string) => unknown
): Effect.Effect<string, never, Scope.Scope> =>
  Effect.suspend(() =>
    start(
      // Idle sockets are kept, so that none closes under a request on a loaded machine.
      createServer({ keepAliveTimeout: 120_000 }, (incoming, response) => {
        const parts: Array<Buffer> = []
        incoming.on("data", (part: Buffer) => parts.push(part))
        incoming.on("end", () => handle(incoming, response, Buffer.concat(parts).toString()))
      })
    )
  )

/** Accepts WebSockets on loopback, and gives the URL. */
export const listenForSockets = (
  onSocket: (socket: WebSocket, request: IncomingMessage) => unknown
): Effect.Effect<string, never, Scope.Scope> =>
  Effect.suspend(() => {
    const server = createServer()
    new WebSocketServer({ server }).on("connection", onSocket)
    return Effect.map(start(server), (origin) => origin.replace("http", "ws"))
  })

/** A reverse proxy that asks `pick` for the origin of each request. It answers preflights, with the `cors` headers. */
export const proxy = (
  pick: () => string | undefined,
  cors: Record<string, string> = {}
): Effect.Effect<string, never, Scope.Scope> =>
  listen(({ headers, method, url }, outgoing, body) => {
    if (method === "OPTIONS") return outgoing.writeHead(204, cors).end()
    const upstream = request(`${pick()}${url}`, { method, headers, agent: false }, (response) => {
      outgoing.writeHead(response.statusCode ?? 502, { ...response.headers, ...cors }).flushHeaders()
      response.on("error", () => outgoing.destroy()).pipe(outgoing)
    })
    outgoing.on("close", () => upstream.destroy())
    return upstream.on("error", () => outgoing.destroy()).end(body)
  })

/** Starts a stream of events, unless the response has started already. */
export const openEvents = (response: ServerResponse): ServerResponse => {
  if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders()
  return response
}

/** Writes one event, starting the stream if need be. A value that is not text goes as JSON. */
export const writeEvent = (response: ServerResponse, data: unknown, id?: string): void => {
  const text = typeof data === "string" ? data : JSON.stringify(data)
  openEvents(response).write(`${id === undefined ? "" : `id: ${id}\n`}data: ${text.replaceAll("\n", "\ndata: ")}\n\n`)
}
