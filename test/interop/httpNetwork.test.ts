/// <reference types="node" />
/** The recipes of docs/remote.md for a forward proxy and for a private certificate authority. */
/* oxlint-disable import/namespace -- the linter cannot see what `Undici` re-exports from a CommonJS package */
import { NodeHttpClient, Undici } from "@effect/platform-node"
import { expect, it } from "@effect/vitest"
import * as McpClient from "effect-mcp-client/McpClient"
import * as FakeServer from "effect-mcp-client/testing/FakeServer"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { execFileSync } from "node:child_process"
import { createServer } from "node:http"
import { connect } from "node:net"
import { type Duplex, pipeline } from "node:stream"
import { createServer as createTlsServer } from "node:tls"
import { start } from "../httpServer.js"
import { serveOverHttp } from "../serveOverHttp.js"

const backend = Effect.flatMap(FakeServer.make({ tools: { hello: () => Effect.succeed("hi") } }), ({ transport }) =>
  Effect.map(serveOverHttp(transport), (url) => new URL(url))
)

const tunnel = (socket: Duplex, { hostname, port }: URL) =>
  pipeline(socket, connect(Number(port), hostname), socket, () => {})

const through = (make: () => Undici.Dispatcher) =>
  Layer.provide(
    NodeHttpClient.layerUndiciWithoutDispatcher,
    Layer.scoped(
      NodeHttpClient.Dispatcher,
      Effect.acquireRelease(Effect.sync(make), (dispatcher) => Effect.promise(() => dispatcher.destroy()))
    )
  )

const hello = (url: string | URL) =>
  Effect.scoped(Effect.flatMap(McpClient.makeHttp(url), (mcp) => mcp.callTool("hello")))

it.scopedLive("reaches a server through a forward proxy", () =>
  Effect.gen(function* () {
    const url = yield* backend
    const asked = new Set()
    const proxy = yield* start(
      createServer().on("connect", (request, socket) => {
        asked.add(request.url)
        socket.write("HTTP/1.1 200 OK\r\n\r\n")
        tunnel(socket, url)
      })
    )
    const result = yield* Effect.provide(
      hello(url),
      through(() => new Undici.ProxyAgent(proxy))
    )
    expect(result.content).toMatchObject([{ text: "hi" }])
    expect([...asked]).toEqual([url.host])
  })
)

it.scopedLive("trusts a private certificate authority only once it is told to", () =>
  Effect.gen(function* () {
    const url = yield* backend
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -days 1 -subj /CN=test"
    const pem = execFileSync("openssl", [...request.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], {
      stdio: "pipe"
    })
    const front = createTlsServer({ key: pem, cert: pem }, (socket) => tunnel(socket, url))
    const secure = `${(yield* start(front)).replace("http", "https")}/mcp`

    const error = yield* Effect.flip(Effect.provide(hello(secure), NodeHttpClient.layerUndici))
    expect(error._tag).toBe("ConnectionFailed")
    expect(error.message).toContain("NODE_EXTRA_CA_CERTS")
    const result = yield* Effect.provide(
      hello(secure),
      through(() => new Undici.Agent({ connect: { ca: pem } }))
    )
    expect(result.content).toMatchObject([{ text: "hi" }])
  })
)
