/** The official SDK pushes a log of events to a consumer, while connections are cut and both are killed. */
import { Effect } from "#test/effect"
import { major } from "#test/program"
import { stop as stopBundler } from "esbuild"
import assert from "node:assert/strict"
import { spawn } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { get } from "node:http"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import { bundleProgram } from "../../test/bundle.js"
import { start } from "./replicas/ipc.mjs"

const program = fileURLToPath(new URL("../../test/interop/servers/events.mjs", import.meta.url))
const rounds = 20

const listen = async (log, port) => {
  const child = spawn(process.execPath, [program, "--log", log, "--http", port], {
    stdio: ["ignore", "pipe", "inherit"]
  })
  const url = new URL(String(await once(child.stdout, "data")))
  return { url, kill: () => (child.kill("SIGKILL"), once(child, "close")) }
}

const play = async (folder, total) => {
  const [log, bundle, step] = [join(folder, "log"), join(folder, "consumer.mjs"), total / rounds]
  await bundleProgram(new URL("consumer.mjs", import.meta.url), bundle, major).then(stopBundler)
  fs.writeFileSync(log, "")
  let server = await listen(log, "0")
  let consumer = await start(bundle, server.url.href, folder)
  const reach = async (n) => {
    for (let waited = 0, last; !((last = await consumer.ask("last")) >= n); waited += 20) {
      assert.ok(waited < 120_000 && last !== "ended", `it stands at ${last}`)
      await setTimeout(20)
    }
  }
  const heaps = []
  const counts = { cuts: 0, restarts: 0, kills: 0 }
  try {
    // It starts from now, so the first event waits until it has a place.
    while (!fs.existsSync(join(folder, "store")) || fs.readdirSync(join(folder, "store")).length < 2)
      await setTimeout(20)
    for (let round = 0; round < rounds; round++) {
      fs.appendFileSync(log, "x".repeat(step))
      await reach(round * step + step / 3)
      if (round < 3) {
        await consumer.kill()
        consumer = await start(bundle, server.url.href, folder)
        counts.kills++
      } else if (round % 4 === 0) {
        await server.kill()
        server = await listen(log, server.url.port)
        counts.restarts++
      } else {
        await new Promise((done) => get(new URL("/cut", server.url), { agent: false }).on("error", done))
        counts.cuts++
      }
      // A consumer that was killed after its last event has none to show.
      if (round >= 3) await reach((round + 1) * step - 1)
      heaps.push(await consumer.ask("heap"))
    }
  } finally {
    await Promise.all([consumer.kill(), server.kill()])
  }
  const handled = fs.readFileSync(join(folder, "handled"), "utf8").trim().split("\n")
  assert.deepEqual(
    [...new Set(handled)],
    Array.from({ length: total }, (_, n) => String(n))
  )
  const [repeats, growth] = [handled.length - total, Math.max(...heaps.slice(-4)) - Math.max(...heaps.slice(6, 10))]
  assert.ok(repeats <= counts.kills, `${repeats} events came twice`)
  assert.ok(growth < 2e6, `the consumer grew by ${growth} bytes`)
  return (
    `${total} handled in order, through ${counts.cuts} cuts, ${counts.restarts} restarts and ${counts.kills} kills, ` +
    `${repeats} of them twice; the consumer grew by ${(growth / 1e6).toFixed(1)} MB in the second half`
  )
}

export const events = (scale) =>
  Effect.promise(async () => {
    const folder = fs.mkdtempSync(join(tmpdir(), "soak-"))
    return play(folder, 100_000 * scale).finally(() => fs.rmSync(folder, { recursive: true }))
  })
