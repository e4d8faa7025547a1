/// <reference types="node" />
/** The recipes of docs/reference/transports.md for a forward proxy and for a private certificate authority. */
import { Effect } from "#test/effect"
import { nodeClient, throughProxy, trusting } from "#test/httpClients"
import { expect, it } from "#test/vitest"
import * as McpClient from "effect-mcp-client/McpClient"
import * as FakeServer from "effect-mcp-client/testing/FakeServer"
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

const hello = (url: string | URL) =>
  Effect.scoped(Effect.flatMap(McpClient.makeHttp(url), (mcp) => mcp.callTool("hello")))

if (throughProxy)
  it.live("reaches a server through a forward proxy", () =>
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
      const result = yield* Effect.provide(hello(url), throughProxy(proxy))
      expect(result.content).toMatchObject([{ text: "hi" }])
      expect([...asked]).toEqual([url.host])
    })
  )

it.live("trusts a private certificate authority only once it is told to", () =>
  Effect.gen(function* () {
    const url = yield* backend
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -days 1 -subj /CN=test"
    const pem = execFileSync("openssl", [...request.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], {
      stdio: "pipe"
    })
    const front = createTlsServer({ key: pem, cert: pem }, (socket) => tunnel(socket, url))
    const secure = `${(yield* start(front)).replace("http", "https")}/mcp`

    const error = yield* Effect.flip(Effect.provide(hello(secure), nodeClient))
    expect(error._tag).toBe("ConnectionFailed")
    expect(error.message).toContain("NODE_EXTRA_CA_CERTS")
    const result = yield* Effect.provide(hello(secure), trusting(pem))
    expect(result.content).toMatchObject([{ text: "hi" }])
  })
)
