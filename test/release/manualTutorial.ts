/** Follows the tutorial as a reader does: it saves each file, runs each command, and compares what is printed. */
import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { attempt, report } from "./manual.js"
import { fileOf, forMajor } from "./manualExamples.js"
import { blocksOf, majorOf } from "./steps.js"

const page = "docs/start/tutorial.md"

const linesOf = (file: string) => blocksOf(file, "sh").flatMap(({ code }) => code.trim().split("\n"))

const isInstall = (line: string) => line.startsWith("npm install")

/** The project has its packages already. `test:install` runs the README's lines for those, so the tutorial's must match. */
export const followTutorial = (project: string, major: number) => {
  writeFileSync(join(project, "mcp.json"), blocksOf(page, "json")[0].code)
  for (const { code } of blocksOf(page, "ts")) {
    if ((majorOf(code) ?? major) === major) writeFileSync(join(project, fileOf(code)), forMajor(code, major))
  }

  const lines = linesOf(page)
  const runs = lines.filter((line) => !isInstall(line)).map((line) => attempt(project, "sh", "-c", line))
  const printed = runs.map(({ stdout }) => stdout).join("")
  const unknown = lines.filter((line) => isInstall(line) && !linesOf("README.md").includes(line))
  const missing = blocksOf(page, "text").filter(({ code }) => !printed.includes(code))

  report(`Effect ${major}: the tutorial's ${runs.length} commands run, and its test passes`, [
    ...unknown.map((line) => `${page}: the README does not have: ${line}`),
    ...runs.flatMap(({ failure }) => failure ?? []),
    ...missing.map(({ line }) => `${page}:${line} is not in what was printed:\n${printed}`),
    ...(/^\S+ pass [1-9]/m.test(printed) ? [] : [`${page}: no test has passed`]),
    // With no terminal, the answer is no.
    ...(existsSync(join(project, "copy.txt")) ? [`${page}: the agent wrote without approval`] : [])
  ])
}
