/// <reference types="node" />
/**
 * Bundles the package for a browser, and calls a tool from headless Chromium over HTTP and over WebSocket, in both
 * eras and across origins.
 */
import { Effect, FiberSet, Queue } from "#test/effect"
import { major } from "#test/program"
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"
import * as FakeServer from "effect-mcp-client/testing/FakeServer"
import assert from "node:assert/strict"
import { fileURLToPath } from "node:url"
import type { WebSocket } from "ws"
import { bundle } from "../bundle.js"
import { listen, listenForSockets, proxy } from "../httpServer.js"
import { serveOverHttp } from "../serveOverHttp.js"
import { launch } from "./chromium.js"

/** The rules that docs/reference/transports.md asks for, and no more: any other header would fail the preflight. */
const cors = {
  "access-control-allow-origin": "*",
  "access-control-allow-methods": "GET, POST, DELETE",
  "access-control-allow-headers":
    "Authorization, Content-Type, Last-Event-ID, Mcp-Method, Mcp-Name, Mcp-Protocol-Version, Mcp-Session-Id",
  "access-control-expose-headers": "Mcp-Session-Id, Retry-After, WWW-Authenticate"
}

const serveOverWebSocket = (transport: Transport) =>
  Effect.gen(function* () {
    const fork = yield* FiberSet.makeRuntime<never>()
    const relay = (socket: WebSocket) =>
      Effect.gen(function* () {
        const inbox = yield* Queue.unbounded<string>()
        socket.on("message", (data: Buffer) => Queue.offerUnsafe(inbox, data.toString()))
        yield* Effect.addFinalizer(() => Effect.sync(() => socket.terminate()))
        const receive = (frame: unknown) => typeof frame === "string" && socket.send(frame)
        const connection = yield* transport.open({ name: "page", maxFrameBytes: 2 ** 20, receive })
        assert(connection._tag === "Duplex")
        return yield* Effect.forever(Effect.flatMap(Queue.take(inbox), (text) => connection.write([text])))
      })
    return yield* listenForSockets((socket) => fork(Effect.scoped(relay(socket))))
  })

const openPage = Effect.gen(function* () {
  const entryPoints = [fileURLToPath(new URL("page.ts", import.meta.url))]
  const { outputFiles } = yield* Effect.promise(() =>
    bundle({ entryPoints, format: "iife", minify: true, write: false }, major)
  )
  const script = outputFiles.map(({ text }) => text).join("")
  console.log(`Effect ${major}: bundled ${Math.round(script.length / 1024)} KiB, minified`)
  const origin = yield* listen(({ url }, response) =>
    url === "/page.js"
      ? response.writeHead(200, { "content-type": "text/javascript; charset=utf-8" }).end(script)
      : response.writeHead(200, { "content-type": "text/html" }).end('<script src="/page.js"></script>')
  )
  const browser = yield* Effect.acquireRelease(Effect.promise(launch), (browser) =>
    Effect.promise(() => browser.close())
  )
  const page = yield* Effect.promise(() => browser.newPage())
  page.on("pageerror", (error) => assert.fail(error))
  yield* Effect.promise(() => page.goto(origin))
  return (url: string) =>
    Effect.promise(() => page.evaluate<Record<string, unknown>>(`callTool(${JSON.stringify(url)})`))
})

const greet: FakeServer.Tool = ({ name }, { progress }) =>
  Effect.as(progress({ progress: 1 }), `Hello, ${String(name)}`)

await Effect.gen(function* () {
  const callTool = yield* openPage

  const greetIn = (revision: "2025-11-25" | "2026-07-28") =>
    Effect.gen(function* () {
      const { transport } = yield* FakeServer.make({ protocol: revision, tools: { greet } })
      const { origin } = new URL(yield* serveOverHttp(transport))
      const expected = { revision, progress: [1], content: [{ type: "text", text: "Hello, 世界" }] }
      assert.deepEqual(yield* callTool(`${yield* proxy(() => origin, cors)}/mcp`), expected)
      console.log(`pass  ${revision} over HTTP`)
      assert.deepEqual(yield* callTool(yield* serveOverWebSocket(transport)), expected)
      console.log(`pass  ${revision} over WebSocket`)
    })
  yield* greetIn("2025-11-25")
  yield* greetIn("2026-07-28")

  const unwilling = yield* callTool(yield* listen((_, response) => response.end()))
  assert.equal(unwilling.error, "ConnectionFailed")
  assert.match(String(unwilling.message), /CORS/)
  console.log("pass  a server with no CORS rules is explained")

  let strays = 0
  const elsewhere = yield* listen((_, response) => response.writeHead(200, cors).end(String(++strays)))
  const moved = yield* listen(({ method }, response) =>
    response.writeHead(method === "OPTIONS" ? 204 : 307, { ...cors, location: elsewhere }).end()
  )
  assert.match(String((yield* callTool(moved)).message), /It redirects/)
  assert.equal(strays, 0)
  console.log("pass  a redirect to another origin is not followed")
}).pipe(Effect.timeout("2 minutes"), Effect.scoped, Effect.runPromise)
