/**
 * Runs the server scenarios of the official conformance suite, but for those of extensions, on 2025-11-25 and on 2026-07-28:
 * against a server on the official SDK, and then through a gateway on each major. What passes directly must pass through
 * the gateway, apart from `known`, which must not.
 */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { majors } from "../../../scripts/source.mjs"
import { bundleProgram } from "../../bundle.js"
import { type Check, conformance, modern } from "../suite.js"

const noRoots = "it asks for roots, and servers that clients share get none of any one client's"
const known: Readonly<Record<string, string>> = {
  "input-required-result-basic-list-roots": noRoots,
  "input-required-result-multiple-input-requests": noRoots
}

const work = mkdtempSync(join(tmpdir(), "conformance-"))
const children: Array<ReturnType<typeof spawn>> = []

const start = async (...args: ReadonlyArray<string>): Promise<string> => {
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] })
  children.push(child)
  const [line] = await Promise.race([once(child.stdout, "data"), once(child, "exit")])
  return new URL(String(line)).href
}

/** The faults of each scenario in which a check has succeeded or failed. */
const run = async (url: string, wire: string): Promise<ReadonlyMap<string, ReadonlyArray<string>>> => {
  const results = mkdtempSync(join(work, "results-"))
  await conformance(
    "server",
    "--url",
    url,
    "--suite",
    "all",
    "--spec-version",
    wire,
    "--timeout",
    "10000",
    "-o",
    results
  )
  return new Map(
    readdirSync(results).flatMap((folder) => {
      const checks: ReadonlyArray<Check> = JSON.parse(readFileSync(join(results, folder, "checks.json"), "utf8"))
      const faults = checks.filter(({ status }) => status === "FAILURE").map((one) => `${one.id}: ${one.errorMessage}`)
      const hasRun = faults.length > 0 || checks.some(({ status }) => status === "SUCCESS")
      return hasRun ? [[folder.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, ""), faults] as const] : []
    })
  )
}

try {
  const direct = await start(fileURLToPath(new URL("direct.mjs", import.meta.url)))
  for (const major of majors)
    await bundleProgram(new URL("gateway.ts", import.meta.url), join(work, `${major}.mjs`), major)
  for (const wire of ["2025-11-25", modern]) {
    const own = await run(direct, wire)
    for (const [name, faults] of own)
      if (faults.length > 0) console.log(`FAIL  directly  ${name}\n      ${faults.join("\n      ")}`)
    const passing = [...own].filter(([, faults]) => faults.length === 0).map(([name]) => name)
    if (passing.length === 0 || passing.length < own.size) process.exitCode = 1
    for (const major of majors) {
      const through = await run(await start(join(work, `${major}.mjs`), direct, wire), wire)
      const failing = passing.filter((name) => through.get(name)?.length !== 0)
      for (const name of passing) {
        if (failing.includes(name) === name in known) continue
        process.exitCode = 1
        console.log(
          `FAIL  Effect ${major}  ${name}\n      ${through.get(name)?.join("\n      ") || "it did not do as `known` says"}`
        )
      }
      console.log(`Effect ${major}, ${wire}: ${passing.length - failing.length} of ${passing.length} scenarios passed`)
      for (const name of failing.filter((one) => one in known)) console.log(`      not ${name}: ${known[name]}`)
    }
  }
} finally {
  for (const child of children) child.kill("SIGKILL")
  rmSync(work, { recursive: true, force: true })
}
