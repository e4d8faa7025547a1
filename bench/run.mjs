// npm run bench -- [--rounds 6] [--clients ours4,sdk] [kind ...]. Prints two Markdown tables; exits 1 on a missed target.
import { fork } from "node:child_process"
import { once } from "node:events"
import { cpus } from "node:os"
import { parseArgs } from "node:util"
import { estimate, paired } from "./statistics.mjs"
import { targets } from "./targets.mjs"
import { old, ours, peers, turnMillis, work } from "./work.mjs"

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: "string" },
    clients: { type: "string", default: [...ours, ...(old.length > 0 ? old : ["floor", ...peers])].join() }
  }
})
const kinds = positionals.length > 0 ? positionals : Object.keys(work)
const clients = values.clients.split(",")
const groupOf = (kind) => work[kind].group ?? kind

const planOf = ({ cold, isLong, rounds = 6, warmUp = 15 }) => {
  if (old.length === 0) return { rounds, turns: cold ? 3 : 7, warmUp: cold ? 0 : warmUp }
  if (cold) return { rounds, turns: 7, warmUp: 0 }
  if (isLong) return { rounds: 10, turns: 9, warmUp }
  return { rounds, turns: Math.ceil(480 / rounds), warmUp: (warmUp * 100) / turnMillis }
}

/** Starts a process that takes a turn whenever it is asked. A process that fails or hangs ends the run. */
const launch = async ({ client, kind }) => {
  // One of the peers prints a warning for each call over HTTP, which would count against it.
  const execArgv = ["--expose-gc", "--no-warnings"]
  const child = fork(new URL("measure.mjs", import.meta.url), [kind, client], { execArgv, timeout: 600_000 })
  const exited = once(child, "exit")
  child.on("exit", (code) => {
    if (code !== 0) throw new Error(`${client} failed at ${kind}`)
  })
  const answer = async () => (await once(child, "message"))[0]
  await answer()
  return { turn: () => (child.send("turn"), answer()), close: () => (child.disconnect(), exited) }
}

const launchForEachTurn = (entrant) => ({
  turn: async () => {
    const { close, turn } = await launch(entrant)
    return turn().finally(close)
  },
  close: () => {}
})

/** One round of a group, in fresh processes. Each turn starts with another entrant, so that none always goes first. */
const play = async (group, entrants, round) => {
  const { cold } = work[group]
  const { turns, warmUp } = planOf(work[group])
  const players = await Promise.all(entrants.map(cold ? launchForEachTurn : launch))
  const figures = entrants.map(() => [])
  for (let turn = 0; turn < warmUp + turns; turn++) {
    for (const place of players.keys()) {
      const index = (place + turn + round * turns) % players.length
      figures[index].push(await players[index].turn())
    }
  }
  await Promise.all(players.map((player) => player.close()))
  return figures.map((all) => all.slice(warmUp))
}

const entrants = kinds.flatMap((kind) =>
  clients.filter((client) => work[kind].only?.includes(client) ?? true).map((client) => ({ client, kind }))
)
const samples = Object.fromEntries(kinds.map((kind) => [kind, {}]))
for (const group of new Set(kinds.map(groupOf))) {
  const members = entrants.filter(({ kind }) => groupOf(kind) === group)
  const rounds = Number(values.rounds ?? planOf(work[group]).rounds)
  for (let round = 0; round < rounds; round++) {
    console.error(`${group}: round ${round + 1} of ${rounds}`)
    const figures = await play(group, members, round)
    members.forEach(({ client, kind }, index) => (samples[kind][client] ??= []).push(figures[index]))
  }
}

const show = (figure) => figure.toLocaleString("en", { maximumSignificantDigits: 3 })
const table = (head, rows) =>
  console.log(`\n${[head, head.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n")}`)

console.log(`Node ${process.versions.node} on ${cpus().length} x ${cpus()[0].model}.`)
table(
  ["Work", "Unit", ...clients],
  kinds.map((kind) => [
    work[kind].title,
    work[kind].unit,
    ...clients.map((client) => (client in samples[kind] ? show(estimate(samples[kind][client]).value) : ""))
  ])
)

const verdicts = targets.flatMap(({ bounds, kind, measure, of, relation }) =>
  ours.flatMap((build, index) => {
    const sample = samples[kind]?.[build] && of(samples, build)
    if (!sample) return []
    const { high, low, value } = estimate(sample)
    const bound = bounds[index]
    const isMet = relation === "at least" ? value >= bound : value <= bound
    if (!isMet) process.exitCode = 1
    const verdict = `${isMet ? "met" : "missed"}${low < bound && bound < high ? ", within the noise" : ""}`
    const interval = sample.length > 1 ? `${show(low)} to ${show(high)}` : ""
    return [[work[kind].title, build, measure, show(value), interval, `${relation} ${bound}`, verdict]]
  })
)
table(["Work", "Build", "Measure", "Measured", "95% interval", "Target", "Verdict"], verdicts)

const changes = kinds.flatMap((kind) =>
  old.flatMap((before, index) => {
    const [now, then] = [samples[kind][ours[index]], samples[kind][before]]
    if (!now || !then) return []
    const { high, low, value } = estimate(work[kind].unit === "calls/s" ? paired(then, now) : paired(now, then))
    if (value > 1.05) process.exitCode = 1
    return [[work[kind].title, ours[index], show(value), now.length > 1 ? `${show(low)} to ${show(high)}` : ""]]
  })
)
if (changes.length > 0) table(["Work", "Build", "Cost over the baseline's, at most 1.05", "95% interval"], changes)
