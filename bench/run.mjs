// npm run bench -- [--rounds 5] [--clients ours,floor] [kind ...]. Prints two Markdown tables; exits 1 on a missed target.
import { execFileSync } from "node:child_process"
import { cpus } from "node:os"
import { fileURLToPath } from "node:url"
import { parseArgs } from "node:util"
import { peers, targets } from "./targets.mjs"
import { work } from "./work.mjs"

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: "string", default: "5" },
    clients: { type: "string", default: ["ours", "floor", ...peers].join() }
  }
})
const kinds = positionals.length > 0 ? positionals : Object.keys(work)
const clients = values.clients.split(",")

const measure = (kind, client) => {
  // One of the peers prints a warning for each call over HTTP, which would count against it.
  const flags = ["--expose-gc", "--no-warnings"]
  const args = [...flags, fileURLToPath(new URL("measure.mjs", import.meta.url)), kind, client]
  return Number(execFileSync(process.execPath, args, { encoding: "utf8", timeout: 300_000 }))
}

const samples = Object.fromEntries(kinds.map((kind) => [kind, {}]))
for (let round = 0; round < Number(values.rounds); round++) {
  console.error(`round ${round + 1} of ${values.rounds}`)
  // Each round starts with another client, so that none always runs after the same one.
  const order = clients.map((_, n) => clients[(n + round) % clients.length])
  for (const kind of kinds.filter((kind) => round < (work[kind].rounds ?? Infinity))) {
    for (const client of order.filter((client) => work[kind].only?.includes(client) ?? true)) {
      ;(samples[kind][client] ??= []).push(measure(kind, client))
    }
  }
}

const median = (figures) => {
  const sorted = figures.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}
const show = (figure) => figure.toLocaleString("en", { maximumSignificantDigits: 3 })
const cell = (figures) =>
  figures
    ? `${show(median(figures))} ±${Math.round((50 * (Math.max(...figures) - Math.min(...figures))) / median(figures))}%`
    : ""
const table = (head, rows) =>
  console.log(`\n${[head, head.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n")}`)

console.log(
  `Node ${process.versions.node} on ${cpus().length} x ${cpus()[0].model}. Medians of ${values.rounds}, ± half the range.`
)
table(
  ["Work", "Unit", ...clients],
  kinds.map((kind) => [work[kind].title, work[kind].unit, ...clients.map((client) => cell(samples[kind][client]))])
)

const mapValues = (record, f) => Object.fromEntries(Object.entries(record).map(([key, value]) => [key, f(value)]))
const medians = mapValues(samples, (row) => mapValues(row, median))
const verdicts = targets
  .filter(([kind, , figure]) => kind in medians && !Number.isNaN(figure(medians)))
  .map(([kind, what, figure, relation, bound]) => {
    const isMet = relation === ">=" ? figure(medians) >= bound : figure(medians) <= bound
    return [work[kind].title, what, show(figure(medians)), [relation, bound].join(" "), isMet ? "met" : "missed"]
  })
table(["Work", "Ours", "Measured", "Target", "Verdict"], verdicts)
process.exitCode = verdicts.every((row) => row.at(-1) === "met") ? 0 : 1
