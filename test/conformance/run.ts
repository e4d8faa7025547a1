/**
 * Runs the client scenarios of the official conformance suite on both majors: each on its own default wire, and those that 2026-07-28
 * requires on that wire too. Arguments select scenarios by name, or by a prefix such as `auth/`.
 *
 * The suite passes some scenarios for a client that does nothing, so here a pass also needs a check that succeeded, and
 * a driver that reached its end on the revision asked for.
 */
import * as Effect from "effect/Effect"
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { load } from "js-yaml"
import { majors } from "../../scripts/source.mjs"
import { bundleProgram } from "../bundle.js"
import { type Check, conformance, modern, suite } from "./suite.js"

interface Run {
  readonly scenario: string
  readonly wire: string | undefined
  readonly major: number
}

/** What went wrong in one run. Nothing, for a pass. */
const faultsOf = async ({ major, scenario, wire }: Run, work: string): Promise<ReadonlyArray<string>> => {
  const results = mkdtempSync(join(work, "results-"))
  const command = `node ${join(work, `driver${major}.mjs`)}`
  const version = wire === undefined ? [] : ["--spec-version", wire]
  const { ok, output } = await conformance(
    "client",
    "--command",
    command,
    "--scenario",
    scenario,
    "-o",
    results,
    ...version
  )
  const read = (name: string) => {
    const path = readdirSync(results, { recursive: true, encoding: "utf8" }).find((one) => one.endsWith(name))
    return path === undefined ? undefined : readFileSync(join(results, path), "utf8")
  }
  const checks: ReadonlyArray<Check> = JSON.parse(read("checks.json") ?? "[]")
  const faults = checks
    .filter(({ status }) => status === "FAILURE" || status === "WARNING")
    .map((check) => `${check.status} ${check.id}: ${check.errorMessage ?? check.description}`)
  if (!checks.some(({ status }) => status === "SUCCESS")) faults.push("no check succeeded")
  if (read("stdout.txt")?.trim() !== "finished")
    faults.push(`the driver did not finish: ${read("stderr.txt") ?? output}`)
  return ok || faults.length > 0 ? faults : [output]
}

const main = async (selection: ReadonlyArray<string>, work: string): Promise<boolean> => {
  const listing = (await conformance("list", "--client")).output
  const all = [...listing.matchAll(/^ {2}- (\S+) \[(.*)\]$/gm)].map(([, name = "", wires = ""]) => ({ name, wires }))
  const selects = (word: string, name: string) => name === word || (/[/-]$/.test(word) && name.startsWith(word))
  const unknown = selection.filter((word) => !all.some(({ name }) => selects(word, name)))
  if (all.length === 0 || unknown.length > 0) {
    console.log(`${listing}\nNo such scenario: ${unknown.join(", ")}`)
    return false
  }
  const chosen = all.filter(({ name }) => selection.length === 0 || selection.some((word) => selects(word, name)))
  const requirements = load(readFileSync(suite(`requirements/${modern}.yaml`), "utf8"))
  // The suite's own file, at a pinned version.
  const required = (requirements as { readonly client: ReadonlyArray<string> }).client
  const runs = majors.flatMap((major) =>
    chosen.flatMap(({ name: scenario, wires }): ReadonlyArray<Run> => [
      ...(wires === modern ? [] : [{ scenario, wire: undefined, major }]),
      ...(wires.includes(modern) ? [{ scenario, wire: modern, major }] : [])
    ])
  )

  for (const major of majors)
    await bundleProgram(new URL("driver.ts", import.meta.url), join(work, `driver${major}.mjs`), major)

  const failed: Array<Run> = []
  const attempt = async (run: Run) => {
    const faults = await faultsOf(run, work)
    if (faults.length > 0) failed.push(run)
    console.log(
      `${faults.length === 0 ? "pass" : "FAIL"}  Effect ${run.major}  ${run.scenario}${run.wire ? ` (${run.wire})` : ""}`
    )
    for (const fault of faults) console.log(fault.trimEnd().replace(/^/gm, "      "))
  }
  // Two at a time: the suite's own runner starts every scenario at once, which upsets those that measure time.
  await Effect.runPromise(Effect.forEach(runs, (run) => Effect.promise(() => attempt(run)), { concurrency: 2 }))

  for (const major of majors) {
    const passed = chosen.filter(({ name }) => !failed.some((run) => run.major === major && run.scenario === name))
    const due = runs.filter((run) => run.major === major && run.wire === modern && required.includes(run.scenario))
    const met = due.filter((run) => !failed.includes(run))
    console.log(
      `Effect ${major}: ${passed.length} of ${chosen.length} scenarios passed, and ${met.length} of ${due.length} required on ${modern}`
    )
  }
  return failed.length === 0
}

const work = mkdtempSync(join(tmpdir(), "conformance-"))
try {
  process.exitCode = (await main(process.argv.slice(2), work)) ? 0 : 1
} finally {
  rmSync(work, { recursive: true, force: true })
}
