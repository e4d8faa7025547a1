// The command line and its gateway beside mcporter's, which needs Node 24. Exits 1 on a missed target.
// Usage, after a build and `npm ci --prefix bench`: node bench/cli.mjs [rounds]
import assert from "node:assert/strict"
import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { fileURLToPath } from "node:url"
import { estimate, paired } from "./statistics.mjs"

const rounds = Number(process.argv[2] ?? 6)
const near = (path) => fileURLToPath(new URL(path, import.meta.url))
const home = mkdtempSync(join(tmpdir(), "effect-mcp-bench-"))
const env = { PATH: process.env.PATH, HOME: home }
const programs = [near("../packages/cli/dist/bundle/bin.js"), near("node_modules/mcporter/dist/cli.js")]

const configOf = (name, more) => {
  const echo = { command: process.execPath, args: [near("server.mjs")], ...more }
  writeFileSync(join(home, name), JSON.stringify({ mcpServers: { echo }, imports: [] }))
  return ["--config", join(home, name)]
}
const [plain, kept] = [configOf("plain.json"), configOf("kept.json", { lifecycle: "keep-alive" })]

const run = (which, ...args) =>
  execFileSync(process.execPath, [programs[which], ...args], { env, cwd: home, encoding: "utf8" })

const timed = async (task) => {
  const start = performance.now()
  await task()
  return performance.now() - start
}

const commands =
  (expected, ...both) =>
  async () =>
    both.map((args, which) => ({
      turn: () => timed(() => assert.match(run(which, ...args), expected)),
      close: () => {}
    }))

/** A bare client, so that the time is the gateway's. */
const gateway = async (which, concurrency) => {
  const args = [programs[which], "serve", ...(which === 0 ? plain : kept)]
  const child = spawn(process.execPath, args, { env, cwd: home, stdio: ["pipe", "pipe", "inherit"] })
  const waiting = new Map()
  let last = 0
  createInterface({ input: child.stdout }).on("line", (line) => {
    const { id, result } = JSON.parse(line)
    waiting.get(id)?.(result)
    waiting.delete(id)
  })
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
  const ask = (method, params) =>
    new Promise((resolve) => send({ id: (waiting.set(++last, resolve), last), method, params }))
  await ask("initialize", {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "bench", version: "1" }
  })
  send({ method: "notifications/initialized" })
  const { name } = (await ask("tools/list", {})).tools[0]
  const turn = async () => {
    const start = performance.now()
    let count = 0
    const loop = async () => {
      while (performance.now() - start < 200) {
        const text = `hello ${count++}`
        assert.equal((await ask("tools/call", { name, arguments: { text } })).content[0].text, text)
      }
    }
    await Promise.all(Array.from({ length: concurrency }, loop))
    return (performance.now() - start) / count
  }
  for (let warmUp = 0; warmUp < 6; warmUp++) await turn()
  return { turn, close: () => (child.kill(), once(child, "exit")) }
}

const gateways = (concurrency) => async () => [await gateway(0, concurrency), await gateway(1, concurrency)]

const work = [
  ["one call through the gateway", 0.35, gateways(1)],
  ["32 calls at a time through the gateway", 0.2, gateways(32)],
  ["`--version`", 1.3, commands(/\d\.\d/, ["--version"], ["--version"])],
  [
    "`call` that starts its server",
    0.7,
    commands(/hello/, ["call", "echo__echo", "text=hello", ...plain], ["call", "echo.echo", "text=hello", ...plain])
  ],
  [
    "`call` through a session or daemon",
    0.5,
    commands(
      /hello/,
      ["call", "echo", "text=hello", "--session", "bench"],
      ["call", "echo.echo", "text=hello", ...kept]
    )
  ]
]

const show = (figure) => figure.toLocaleString("en", { maximumSignificantDigits: 3 })

try {
  run(0, "session", "start", "bench", "--server", "echo", ...plain)
  run(1, "daemon", "start", ...kept)
  console.log(
    "| Work | Ours, ms | mcporter, ms | Ratio | 95% interval | Target |\n| --- | --- | --- | --- | --- | --- |"
  )
  for (const [title, target, start] of work) {
    const samples = [[], []]
    for (let round = 0; round < rounds; round++) {
      const players = await start()
      for (const sample of samples) sample.push([])
      for (const which of [0, 1, 1, 0, 0, 1]) samples[which][round].push(await players[which].turn())
      await Promise.all(players.map(({ close }) => close()))
    }
    const { high, low, value } = estimate(paired(...samples))
    const times = samples.map((sample) => show(estimate(sample).value))
    console.log(
      `| ${[title, ...times, show(value), `${show(low)} to ${show(high)}`, `at most ${String(target)}`].join(" | ")} |`
    )
    if (value > target) process.exitCode = 1
  }
} finally {
  run(0, "session", "stop", "bench")
  run(1, "daemon", "stop", ...kept)
  rmSync(home, { recursive: true })
}
