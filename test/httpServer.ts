/** The least that a test needs to play an HTTP server. */
import * as Effect from "effect/Effect"
import type { Scope } from "effect/Scope"
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"

/** Makes a server listen on loopback until the scope closes, and gives its origin. */
export const start = (server: Server): Effect.Effect<string, never, Scope> =>
  Effect.acquireRelease(
    Effect.async<string>((resume) => {
      server.listen(0, "127.0.0.1", () =>
        resume(Effect.succeed(`http://127.0.0.1:${(server.address() as AddressInfo).port}`))
      )
    }),
    () =>
      Effect.async<void>((resume) => {
        server.close(() => resume(Effect.void))
        server.closeAllConnections()
      })
  )

/** Serves on loopback, calling the handler once a request's body has come. */
export const listen = (
  handle: (request: IncomingMessage, response: ServerResponse, body: string) => unknown
): Effect.Effect<string, never, Scope> =>
  Effect.suspend(() =>
    start(
      // Idle sockets are kept, so that none closes under a request on a loaded machine.
      createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
        const parts: Array<Buffer> = []
        request.on("data", (part: Buffer) => parts.push(part))
        request.on("end", () => handle(request, response, Buffer.concat(parts).toString()))
      })
    )
  )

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
