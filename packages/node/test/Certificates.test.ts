import { Effect, Layer, Logger, Redacted } from "#test/effect"
import { FetchHttpClient, NodeServices } from "#test/platform"
import { describe, expect, itWith } from "#test/vitest"
import { McpClient, McpHub } from "effect-mcp-client"
import { Certificates } from "effect-mcp-client/node"
import { FakeServer } from "effect-mcp-client/testing"
import { execFileSync } from "node:child_process"
import { connect } from "node:net"
import { pipeline } from "node:stream"
import { createServer } from "node:tls"
import { start } from "../../../test/httpServer.js"
import { serveOverHttp } from "../../../test/serveOverHttp.js"
import { written } from "../../config/test/machine.js"

const it = itWith(Layer.mergeAll(NodeServices.layer, FetchHttpClient.layer, Logger.layer([])))

const selfSigned = (name: string) => {
  const words = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -days 1 -subj /CN=${name}`
  const pem = execFileSync("openssl", [...words.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], {
    stdio: "pipe"
  })
  const [key, cert] = pem.toString().split(/(?=-----BEGIN CERT)/)
  return { key, cert }
}
const [server, client] = [selfSigned("server"), selfSigned("client")]

/** It serves only a client that shows its certificate. */
const guarded = Effect.gen(function* () {
  const { transport } = yield* FakeServer.make({ tools: { hello: () => Effect.succeed("hi") } })
  const { port } = new URL(yield* serveOverHttp(transport))
  const tls = createServer({ ...server, ca: client.cert, requestCert: true }, (socket) =>
    pipeline(socket, connect(Number(port), "127.0.0.1"), socket, () => {})
  )
  return new URL(yield* start(tls)).origin.replace("http:", "https:")
})

const reaches = (origin: string) =>
  Effect.isSuccess(
    Effect.scoped(McpClient.makeHttp(`${origin}/mcp`, { reconnect: false, connectTimeout: "5 seconds" }))
  )

describe("Certificates", () => {
  it.live("count for their own origin, and for no other", () =>
    Effect.gen(function* () {
      const [own, other, anonymous] = [yield* guarded, yield* guarded, yield* guarded]
      const layer = Certificates.layer({
        [own]: { ca: server.cert, cert: client.cert, key: Redacted.make(client.key) },
        [anonymous]: { ca: server.cert }
      })
      expect(yield* Effect.provide(Effect.forEach([own, other, anonymous], reaches), layer)).toEqual([
        true,
        false,
        false
      ])
    })
  )

  it.live("of a config's entry serve that entry alone", () =>
    Effect.gen(function* () {
      const url = `${yield* guarded}/mcp`
      const requestOptions = { caBundlePath: "ca.pem", clientCertificate: { cert: "cert.pem", key: "key.pem" } }
      const { workspace } = yield* written({
        "work/mcp.json": { mcpServers: { own: { url, requestOptions }, other: { url } } },
        "work/ca.pem": server.cert.replaceAll("\n", "\r\n"),
        "work/cert.pem": client.cert,
        "work/key.pem": client.key
      })
      const hub = McpHub.makeFile(`${workspace}/mcp.json`, { client: { reconnect: false } })
      const status = yield* Effect.provide(
        Effect.flatMap(hub, ({ settled }) => settled),
        Certificates.layer()
      )
      expect([...status.values()].map(({ _tag }) => _tag)).toEqual(["Connected", "Down"])
    })
  )

  it.live.each([
    ["https://a.example", { ca: "/etc/ca.pem" }, "PEM"],
    ["https://a.example", { cert: client.cert }, "go together"],
    ["https://a.example", { cert: client.cert, key: server.key }, "mismatch"],
    ["https://a.example/mcp", {}, "no path"],
    ["http://a.example", {}, "https origin"]
  ])("are refused if they cannot work: %#", ([origin, tls, words]) =>
    Effect.gen(function* () {
      const error = yield* Effect.flip(Layer.build(Certificates.layer({ [origin]: tls })))
      expect([error._tag, error.message]).toEqual(["InvalidCertificate", expect.stringContaining(words)])
    })
  )
})
