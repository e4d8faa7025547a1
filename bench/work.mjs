/** Each kind of work. `measure` runs in a fresh process, is given a client's `open`, and gives one figure in `unit`. */
import assert from "node:assert/strict"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { setTimeout } from "node:timers/promises"
import { fileURLToPath } from "node:url"

const program = fileURLToPath(new URL("server.mjs", import.meta.url))
const MiB = 1024 * 1024

const stdio = (env = {}, ...flags) => ({ command: process.execPath, args: [program, ...flags], env })

const timed = async (task) => {
  const start = performance.now()
  await task()
  return performance.now() - start
}

const using = async (opening, use) => {
  const client = await opening
  const figure = await use(client)
  await client.close()
  return figure
}

/**
 * Milliseconds for each of what `batch` does `size` of, over a second of batches. On small calls every client is still
 * getting faster in its second second, so the default warm-up is three.
 */
const steady = async (size, batch, warmUp = 3000) => {
  const run = async (duration) => {
    let [millis, done] = [0, 0]
    for (; millis < duration; done += size) millis += await timed(batch)
    return millis / done
  }
  await run(warmUp)
  return run(1000)
}

const echoes = (client, concurrency, count) =>
  steady(count, () =>
    client.calls({
      name: "echo",
      args: (n) => ({ text: `hello ${n}` }),
      check: (result, n) => assert.ok(result.content[0].text === `hello ${n}`),
      concurrency,
      count
    })
  )

const concurrent = (server) => async (open) => 1000 / (await using(open(server), (client) => echoes(client, 128, 5000)))

const big = (bytes) => (open) =>
  using(open(stdio()), (client) => {
    const check = (result) => assert.equal(result.content[0].text.length, bytes)
    const batch = () => client.calls({ name: "big", args: () => ({ bytes }), check, concurrency: 1, count: 2 })
    return steady(2, batch, 1000)
  })

const http = async (open) => {
  const server = spawn(process.execPath, [program, "--http"], { stdio: ["pipe", "pipe", "inherit"] })
  const url = `http://127.0.0.1:${Number((await once(server.stdout, "data"))[0])}/mcp`
  const millis = await using(open({ url }), (client) => echoes(client, 32, 500))
  server.stdin.end()
  return 1000 / millis
}

/** Timed once the collecting and compiling that follow the imports are over. */
const connect = async (open) => {
  globalThis.gc()
  await setTimeout(200)
  const start = performance.now()
  return using(open(stdio()), () => performance.now() - start)
}

const idleHeap = async (open) => {
  const heap = () => (globalThis.gc(), process.memoryUsage().heapUsed)
  const clients = [await open(stdio())]
  const before = heap()
  while (clients.length <= 100) clients.push(await open(stdio()))
  const each = (heap() - before) / 100 / 1000
  await Promise.all(clients.map((client) => client.close()))
  return each
}

export const work = {
  concurrent: { title: "stdio, 128 calls at a time", unit: "calls/s", measure: concurrent(stdio()) },
  stateless: {
    title: "the same on 2026-07-28",
    unit: "calls/s",
    only: ["ours"],
    measure: concurrent(stdio({}, "--stateless"))
  },
  serial: {
    title: "stdio, one call at a time",
    unit: "µs",
    measure: async (open) => 1000 * (await using(open(stdio()), (client) => echoes(client, 1, 1000)))
  },
  list: {
    title: "list of 1,000 tools",
    unit: "ms",
    measure: (open) =>
      using(open(stdio({ TOOLS: "1000" })), (client) => steady(1, async () => assert.equal(await client.list(), 1000)))
  },
  mib1: { title: "1 MiB result", unit: "ms", measure: big(MiB) },
  mib8: { title: "8 MiB result", unit: "ms", measure: big(8 * MiB) },
  mib6: { title: "6 MiB result", unit: "ms", only: ["floor", "ours"], measure: big(6 * MiB) },
  mib60: { title: "60 MiB result", unit: "ms", only: ["floor", "ours"], measure: big(60 * MiB) },
  http: { title: "HTTP, 32 calls at a time", unit: "calls/s", measure: http },
  connect: { title: "connecting", unit: "ms", measure: connect },
  another: {
    title: "connecting to a second server",
    unit: "ms",
    measure: (open) => connect(open).then(() => connect(open))
  },
  heap: { title: "heap for each of 100 idle clients", unit: "kB", only: ["ours"], rounds: 1, measure: idleHeap },
  import: {
    title: "import, over that of Effect",
    unit: "%",
    only: ["ours"],
    cold: async () => {
      const needed = ["effect/Effect", "effect/Layer", "effect/Schema", "effect/Stream", "@effect/platform/Command"]
      const platform = ["@effect/platform-node/NodeCommandExecutor", "@effect/platform-node/NodeFileSystem"]
      const effect = await timed(() => Promise.all([...needed, ...platform].map((name) => import(name))))
      return (100 * (await timed(() => import("./package.mjs")))) / effect
    }
  }
}
