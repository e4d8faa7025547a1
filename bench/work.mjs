/**
 * Each kind of work, for one client in a process of its own.
 *
 * `start` is given the client's module, and gives `{ turn, close }`, where each turn gives one figure in `unit`. Work that
 * has `cold` instead gives one figure for each process. Kinds with the same `group` take turns with each other too.
 * Work whose figure differs more from one process to the next has more `rounds`. `warmUp` is in turns of 100 ms.
 */
import assert from "node:assert/strict"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { setTimeout } from "node:timers/promises"
import { fileURLToPath } from "node:url"

export const ours = ["ours4", "ours3"]
/** The builds of an earlier release, if `BASELINE` is the whole path of a checkout that has been built. */
export const old = process.env.BASELINE ? ["old4", "old3"] : []
const builds = [...ours, ...old]
export const peers = ["client", "sdk", "ai-sdk", "effect4"]

const program = fileURLToPath(new URL("server.mjs", import.meta.url))
const MiB = 1024 * 1024
/** The machine's speed changes within a second, so telling two builds apart by 5% takes many short turns. */
export const turnMillis = old.length > 0 ? 25 : 100

export const load = (client) => import(`./clients/${client}.mjs`)

const stdio = (env = {}, ...flags) => ({ command: process.execPath, args: [program, ...flags], env })

const timed = async (task) => {
  const start = performance.now()
  await task()
  return performance.now() - start
}

/** Repeats a batch of `size` things for a turn, and gives what `figure` makes of the milliseconds for each. */
const repeating = (client, size, batch, figure = (millis) => millis) => ({
  turn: async () => {
    let [millis, done] = [0, 0]
    for (; millis < turnMillis; done += size) millis += await timed(batch)
    return figure(millis / done)
  },
  close: client.close
})

const rate = (millis) => 1000 / millis
const micros = (millis) => 1000 * millis

const echoes = (client, concurrency, count, figure) => {
  const args = (n) => ({ text: `hello ${n}` })
  const check = (result, n) => assert.ok(result.content[0].text === `hello ${n}`)
  return repeating(client, count, () => client.calls({ name: "echo", args, check, concurrency, count }), figure)
}

const serial = (client) => echoes(client, 1, 200, micros)

/**
 * It starts with single calls. If a collection falls in a client's very first burst, V8 takes its objects to be long-lived
 * for good, and that process runs a third slower.
 */
const concurrent = async (client, concurrency, count) => {
  for (let millis = 0; millis < 500; millis += turnMillis) await serial(client).turn()
  return echoes(client, concurrency, count, rate)
}

const pipelined = (server) => async (client) => concurrent(await client.open(server), 128, 2500)

const guarded = (tools) => ({
  title: `the same through a hub of ${tools.toLocaleString("en")} tools, pins and approval`,
  unit: "µs",
  group: "serial",
  only: builds,
  start: async ({ openGuarded }) => serial(await openGuarded(stdio({ TOOLS: String(tools) })))
})

const big = (mebibytes) => ({
  title: `${mebibytes} MiB result`,
  unit: "ms",
  warmUp: 5,
  start: async ({ open }) => {
    const [client, bytes] = [await open(stdio()), mebibytes * MiB]
    const check = (result) => assert.equal(result.content[0].text.length, bytes)
    return repeating(client, 1, () =>
      client.calls({ name: "big", args: () => ({ bytes }), check, concurrency: 1, count: 1 })
    )
  }
})

const list = async ({ open }) => {
  const client = await open(stdio({ TOOLS: "1000" }))
  return repeating(client, 1, async () => assert.equal(await client.list(), 1000))
}

const http = async ({ open }) => {
  const server = spawn(process.execPath, [program, "--http"], { stdio: ["pipe", "pipe", "inherit"] })
  const client = await open({ url: `http://127.0.0.1:${Number((await once(server.stdout, "data"))[0])}/mcp` })
  const close = async () => (await client.close(), server.stdin.end())
  return { ...(await concurrent(client, 32, 250)), close }
}

/** Timed once the collecting and compiling that follow the imports are over. */
const connect = async (name) => {
  const { open } = await load(name)
  globalThis.gc()
  await setTimeout(200)
  const start = performance.now()
  const client = await open(stdio())
  const millis = performance.now() - start
  await client.close()
  return millis
}

const idleHeap = async (name) => {
  const { open } = await load(name)
  const heap = () => (globalThis.gc(), process.memoryUsage().heapUsed)
  const clients = [await open(stdio())]
  const before = heap()
  while (clients.length <= 100) clients.push(await open(stdio()))
  const each = (heap() - before) / 100 / 1000
  await Promise.all(clients.map((client) => client.close()))
  return each
}

const importing = async (name) => {
  const checkout = old.includes(name) ? process.env.BASELINE : ".."
  const timeOf = (path) => timed(() => import(`${checkout}/packages/effect${name.at(-1)}/${path}`))
  const effect = await timeOf("bench/needed.mjs")
  return (100 * (await timeOf("dist/McpClient.js"))) / effect
}

export const work = {
  serial: {
    title: "stdio, one call at a time",
    unit: "µs",
    rounds: 12,
    start: async ({ open }) => serial(await open(stdio()))
  },
  hub10: guarded(10),
  hub10000: guarded(10_000),
  concurrent: {
    title: "stdio, 128 calls at a time",
    unit: "calls/s",
    warmUp: 10,
    rounds: 12,
    start: pipelined(stdio())
  },
  stateless: {
    title: "the same on 2026-07-28",
    unit: "calls/s",
    group: "concurrent",
    only: builds,
    start: pipelined(stdio({}, "--stateless"))
  },
  list: { title: "list of 1,000 tools", unit: "ms", warmUp: 10, rounds: 12, start: list },
  mib1: { ...big(1), rounds: 16 },
  mib8: { ...big(8), warmUp: 2, rounds: 12 },
  mib60: { ...big(60), warmUp: 1, only: [...builds, "floor"], rounds: 1, isLong: true },
  http: { title: "HTTP, 32 calls at a time", unit: "calls/s", warmUp: 25, start: http },
  connect: { title: "connecting", unit: "ms", rounds: 14, cold: connect },
  heap: { title: "heap for each of 100 idle clients", unit: "kB", only: builds, rounds: 1, cold: idleHeap },
  import: { title: "importing McpClient, beside Effect", unit: "%", only: builds, rounds: 24, cold: importing }
}
