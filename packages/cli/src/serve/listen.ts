/** A gateway on loopback. Only `serve --http` loads this. */
import * as Effect from "#effect/Effect"
import * as HttpServer from "#effect/http/HttpServer"
import * as Layer from "#effect/Layer"
import type { Redacted } from "#effect/Redacted"
import type { Scope } from "#effect/Scope"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import type { McpGateway } from "effect-mcp-client/gateway/McpGateway"
import { createServer } from "node:http"
import { Failure } from "../Failure.js"
import * as Terminal from "../terminal/terminal.js"

export const listen = (gateway: McpGateway, port: number, token: Redacted): Effect.Effect<never, Failure, Scope> =>
  Effect.gen(function* () {
    const server = createServer()
    const services = yield* Effect.mapError(
      Layer.build(NodeHttpServer.layer(() => server, { host: "127.0.0.1", port })),
      ({ cause }) => new Failure({ kind: "Connection", text: `Could not listen on port ${port}: ${String(cause)}` })
    )
    yield* Effect.provide(HttpServer.serveEffect(gateway.http({ token })), services)
    // The streams of hosts would otherwise hold up the end.
    yield* Effect.addFinalizer(() => Effect.sync(() => server.closeAllConnections()))
    const address = server.address()
    yield* Terminal.note(`Serving at http://127.0.0.1:${typeof address === "object" ? address?.port : port}/mcp`)
    return yield* Effect.never
  })
