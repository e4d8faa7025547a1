// `SOAK="part of a name" npm run soak`. After each scenario, all that the process holds must be back where it began.
import { Effect } from "#test/effect"
import { countingFibers } from "#test/fibers"
import { NodeServices } from "#test/platform"
import { major } from "#test/program"
import assert from "node:assert/strict"
import { setTimeout } from "node:timers/promises"
import { counts, heap } from "./resources.mjs"
import { scenarios } from "./scenarios.mjs"

/** Compiled code and type feedback live on the heap too, and grow with use. */
const heapSlack = 2e6

/** The loader of TypeScript keeps a process, if its cache lacked a file. */
const { children } = counts()

const run = async (scenario) => {
  const bounded = Effect.timeout(Effect.scoped(scenario), "30 minutes")
  const counted = countingFibers((alive) => Effect.map(bounded, (seen) => [seen, alive]))
  const [seen, alive] = await Effect.runPromise(Effect.provide(counted, NodeServices.layer))
  // Node closes descriptors a few turns after their process has ended.
  await setTimeout(200)
  assert.equal(Effect.runSync(alive), 0, "fibers are left")
  return seen
}

console.log(`Effect ${major}\n`)
console.log("| Scenario | Seen | Seconds | Heap afterwards |\n| --- | --- | --- | --- |")
for (const [name, scenario] of Object.entries(scenarios).filter(([name]) => name.includes(process.env.SOAK ?? ""))) {
  await run(scenario(0.02))
  const [before, heapBefore, start] = [counts(), heap(), performance.now()]
  const seen = await run(scenario(1))
  const growth = heap() - heapBefore
  console.log(
    `| ${name} | ${seen} | ${((performance.now() - start) / 1000).toFixed(0)} | ${growth > 0 ? "+" : ""}${(growth / 1e6).toFixed(1)} MB |`
  )
  assert.deepEqual(counts(), { ...before, children })
  assert.ok(growth < heapSlack, "the heap did not come back")
}
console.log("\nFibers, descriptors, timers and child processes were back where they began after each.")
