// Where the time of a process's first connection goes. Usage, after `npm run bench`: node bench/connect.mjs ours4 ai-sdk
import { execFileSync } from "node:child_process"
import { subscribe } from "node:diagnostics_channel"
import { setTimeout } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import { median } from "./statistics.mjs"
import { load } from "./work.mjs"

const parts = ["until it starts the server", "until the server's first reply", "from then until ready"]
const [first, ...others] = process.argv.slice(2)

if (first === "--once") {
  const { open } = await load(others[0])
  const marks = []
  const mark = (at) => void (marks[at] ??= performance.now())
  subscribe("child_process", ({ process: child }) => {
    if (marks[1] !== undefined) return
    mark(1)
    child.once("spawn", () => {
      const push = child.stdout.push.bind(child.stdout)
      child.stdout.push = (...given) => (mark(2), push(...given))
    })
  })
  await setTimeout(200)
  mark(0)
  const client = await open({
    command: process.execPath,
    args: [fileURLToPath(new URL("server.mjs", import.meta.url))],
    env: {}
  })
  mark(3)
  await client.close()
  console.log(JSON.stringify(parts.map((_, at) => marks[at + 1] - marks[at])))
} else {
  const clients = [first, ...others]
  const once = (client) =>
    JSON.parse(execFileSync(process.execPath, [fileURLToPath(import.meta.url), "--once", client]))
  const runs = Array.from({ length: 15 }, () => clients.map(once))
  console.log(`| Milliseconds | ${clients.join(" | ")} |\n| --- |${" --- |".repeat(clients.length)}`)
  for (const [at, part] of parts.entries())
    console.log(
      `| ${part} | ${clients.map((_, which) => median(runs.map((run) => run[which][at])).toFixed(1)).join(" | ")} |`
    )
}
