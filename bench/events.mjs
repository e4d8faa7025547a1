// How many pushed events a second each client hands to a reader, from a server that only writes them to stdout.
// Usage, after a build and `npm ci --prefix bench`: node bench/events.mjs [rounds]
import { execFileSync } from "node:child_process"
import { createInterface } from "node:readline"
import { fileURLToPath } from "node:url"
import { estimate, paired } from "./statistics.mjs"

const self = fileURLToPath(import.meta.url)
const [warmUp, count, window] = [20_000, 200_000, 500]

/** It sends `window` more events for each call of `more`, so that no client's own bound on unread events is reached. */
const serve = () => {
  const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
  const complete = { resultType: "complete", ttlMs: 0, cacheScope: "private" }
  const payloadSchema = {
    type: "object",
    properties: { n: { type: "number" }, text: { type: "string" } },
    required: ["n"]
  }
  const capabilities = { tools: {}, extensions: { "io.modelcontextprotocol/events": {} } }
  const results = {
    "server/discover": { supportedVersions: ["2026-07-28"], capabilities },
    "events/list": {
      events: [{ name: "tick", description: "", delivery: ["push"], inputSchema: { type: "object" }, payloadSchema }]
    }
  }
  let [_meta, n] = [undefined, 0]
  const event = () => {
    const params = {
      eventId: `e${n}`,
      name: "tick",
      timestamp: "2026-01-01T00:00:00Z",
      data: { n, text: "A line of news" },
      cursor: String(++n),
      _meta
    }
    return `${JSON.stringify({ jsonrpc: "2.0", method: "notifications/events/event", params })}\n`
  }
  const more = () => process.stdout.write(Array.from({ length: window }, event).join(""))
  process.on("SIGUSR2", more)
  createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method } = JSON.parse(line)
    if (method !== "events/stream") return id === undefined || send({ id, result: { ...complete, ...results[method] } })
    _meta = { "io.modelcontextprotocol/subscriptionId": id }
    send({
      method: "notifications/events/active",
      params: { cursor: "0", truncated: false, heartbeatMs: 30_000, _meta }
    })
    send({
      method: "notifications/events/event",
      params: {
        eventId: "pid",
        name: "tick",
        timestamp: "2026-01-01T00:00:00Z",
        data: { n: process.pid },
        cursor: "0",
        _meta
      }
    })
    more()
  })
}

/** The first event gives the server's process. Each window asks for the next as it begins. */
const reader = () => {
  let [pid, seen, start] = [0, 0, 0]
  return ({ data }) => {
    if (pid === 0) return void (pid = data.n)
    if (data.n !== seen) throw new Error(`Event ${data.n} came in the place of ${seen}`)
    if (seen % window === 0) process.kill(pid, "SIGUSR2")
    if (++seen === warmUp) start = performance.now()
    if (seen < warmUp + count) return
    console.log(count / ((performance.now() - start) / 1000))
    process.kill(pid)
    process.exit()
  }
}

const server = { command: process.execPath, args: [self, "server"] }

const ours = (platform, folder) => async (take) => {
  const [Platform, { withPlatform }] = [await import(platform), await import("./clients/effects.mjs")]
  const { McpClient, McpEvents } = await import(`../packages/${folder}/dist/index.js`)
  const { Effect, Stream } = Platform
  const runtime = (await withPlatform(Platform))(server, McpClient.layerStdio(Platform.commandOf(server)))
  await runtime.runPromise(
    Stream.runForEach(McpEvents.subscribe(McpClient.McpClient, "tick"), (event) => Effect.sync(() => take(event)))
  )
}

const clients = {
  official: async (take) => {
    const { Client } = await import("@modelcontextprotocol/client")
    const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio")
    const events = new (await import("@modelcontextprotocol/client/ext/events")).EventsClientExtension()
    const client = new Client(
      { name: "bench", version: "1" },
      { extensions: [events], versionNegotiation: { mode: "auto" } }
    )
    await client.connect(new StdioClientTransport(server))
    for await (const event of await events.subscribe({ name: "tick", delivery: "push" })) take(event)
  },
  ours4: ours("../packages/effect4/bench/platform.mjs", "effect4"),
  ours3: ours("../packages/effect3/bench/platform.mjs", "effect3")
}

const [role = "6"] = process.argv.slice(2)
if (role === "server") serve()
else if (role in clients) await clients[role](reader())
else {
  const samples = Object.fromEntries(Object.keys(clients).map((name) => [name, []]))
  for (let round = 0; round < Number(role); round++)
    for (const name of Object.keys(clients)) samples[name].push([Number(execFileSync(process.execPath, [self, name]))])
  for (const [name, sample] of Object.entries(samples)) {
    const { high, low, value } = estimate(paired(sample, samples.official))
    console.log(
      `${name.padEnd(9)} ${estimate(sample).value.toFixed(0)} a second, ${value.toFixed(2)} of the official client's (${low.toFixed(2)} to ${high.toFixed(2)})`
    )
    if (value < 1) process.exitCode = 1
  }
}
