import { Effect, Layer, Queue, Stream } from "#test/effect"
import { FetchHttpClient, HttpServer, KeyValueStore, NodeHttpServer } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import { McpClient, McpEvents, McpWebhooks } from "effect-mcp-client"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { appendFileSync, mkdtempSync, rmSync } from "node:fs"
import { createServer } from "node:http"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { follow, start } from "./stdio.js"

const args = { region: "zürich" }
const program = fileURLToPath(new URL("servers/events.mjs", import.meta.url))

const makeLog = Effect.acquireRelease(
  Effect.sync(() => mkdtempSync(join(tmpdir(), "events-"))),
  (folder) => Effect.sync(() => rmSync(folder, { recursive: true }))
).pipe(
  Effect.map((folder) => join(folder, "log")),
  Effect.map((log) => ({ log, add: (count) => appendFileSync(log, "x".repeat(count)) })),
  Effect.tap(({ add }) => Effect.sync(() => add(0)))
)

const listen = (log, port, ...more) =>
  Effect.gen(function* () {
    const child = spawn(process.execPath, [program, "--log", log, "--http", port, ...more])
    const kill = Effect.promise(async () => child.kill("SIGKILL") && (await once(child, "exit")))
    yield* Effect.addFinalizer(() => kill)
    return { kill, url: new URL(String(yield* Effect.promise(() => once(child.stdout, "data")))) }
  })

const connect = (url) => Effect.provide(McpClient.makeHttp(url), FetchHttpClient.layer)

const expectNext = (next, from, to) =>
  Effect.gen(function* () {
    for (let n = from; n < to; n++) expect(yield* next).toMatchObject({ _tag: "Event", data: { n, ...args } })
  })

describe("events of the official SDK", () => {
  it.live.each(["push", "poll"])("come by %s over stdio", (delivery) =>
    Effect.gen(function* () {
      const { add, log } = yield* makeLog
      const client = yield* start("servers/events.mjs", ["--log", log])
      expect(yield* McpEvents.list(client)).toMatchObject([
        { name: "tick", delivery: expect.arrayContaining([delivery]) }
      ])
      add(250)
      yield* expectNext(yield* follow(McpEvents.subscribe(client, "tick", args, { delivery, cursor: "0" })), 0, 250)
      const refusal = yield* Effect.flip(Stream.runDrain(McpEvents.subscribe(client, "tick", {}, { delivery })))
      expect(refusal).toMatchObject({ _tag: "RemoteError", code: -32602 })
    })
  )

  it.live.each(["push", "poll"])("come by %s over HTTP, through a kill of the server", (delivery) =>
    Effect.gen(function* () {
      const { add, log } = yield* makeLog
      const { kill, url } = yield* listen(log, "0")
      const next = yield* follow(McpEvents.subscribe(yield* connect(url), "tick", args, { delivery, cursor: "0" }))
      add(3)
      yield* Effect.andThen(expectNext(next, 0, 3), kill)
      add(3)
      yield* Effect.andThen(listen(log, url.port), expectNext(next, 3, 6))
    })
  )

  it.live("come by webhook to Effect's HTTP server, and are renewed through a kill of the server", () =>
    Effect.gen(function* () {
      const [{ add, log }, seen] = [yield* makeLog, yield* Queue.unbounded()]
      const node = createServer()
      const services = yield* Layer.build(NodeHttpServer.layer(() => node, { port: 0, host: "127.0.0.1" }))
      const origin = `http://127.0.0.1:${node.address().port}`
      const { kill, url } = yield* listen(log, "0", "--trust", origin)
      const options = {
        url: `${origin}/hooks`,
        from: yield* connect(url),
        handler: (event) => Queue.offer(seen, event)
      }
      const hooks = yield* Effect.provide(McpWebhooks.make(options), KeyValueStore.layerMemory)
      yield* Effect.provide(HttpServer.serveEffect(hooks.app), services)
      yield* hooks.subscribe({ name: "tick", args })
      add(1)
      yield* Effect.andThen(expectNext(Queue.take(seen), 0, 1), kill)
      add(1)
      yield* Effect.andThen(listen(log, url.port, "--trust", origin), expectNext(Queue.take(seen), 1, 2))
      const headers = { "webhook-id": "a", "webhook-timestamp": String(Math.floor(Date.now() / 1000)) }
      const large = yield* Effect.promise(() =>
        fetch(options.url, { method: "POST", headers, body: "x".repeat(300_000) })
      )
      expect(large.status).toBe(413)
      yield* hooks.unsubscribe({ name: "tick", args })
    })
  )
})
