/** Compiles the TypeScript blocks of a manual, and runs those that are programs or tests. */
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { attempt, blocks, type Manual, report } from "./manual.js"
import { compilers, majorOf, tool } from "./steps.js"

/** A block as a reader on this major has it, after the one change that the README asks for on Effect 4. */
export const forMajor = (code: string, major: number) =>
  majorOf(code) === undefined && major === 4
    ? code.replaceAll('from "effect-mcp-client', 'from "effect-mcp-client/v4')
    : code

/** The file that a block's first line names. Such blocks import each other, and `followTutorial` runs them. */
export const fileOf = (code: string) => /^\/\/ (?:Effect \d: )?([\w.]+\.mts)\n/.exec(code)?.[1]

const isSuite = (code: string) => code.includes('"@effect/vitest"')

/** A block that declares a value leaves it to the reader. */
const runs = (code: string) =>
  (isSuite(code) || /runMain|ManagedRuntime|"node:test"/.test(code)) && !/^declare /m.test(code) && !fileOf(code)

/** A program that holds a text of `onlyCompiled` is not run. */
export const checkExamples = (
  manual: Manual,
  project: string,
  major: number,
  onlyCompiled: ReadonlyArray<string> = []
) => {
  const examples = blocks(manual, "ts")
    .filter(({ code }) => (majorOf(code) ?? major) === major)
    .map(({ at, code }) => ({
      at,
      code: forMajor(code, major),
      file: fileOf(code) ?? `${at.replace(/\W+/g, "-")}${isSuite(code) ? ".test" : ""}.mts`
    }))
  for (const { code, file } of examples) writeFileSync(join(project, file), code)
  const typeErrors = compilers.flatMap((compiler) => attempt(project, process.execPath, compiler).failure ?? [])

  const programs = examples.filter(({ code }) => runs(code) && !onlyCompiled.some((text) => code.includes(text)))
  const failures = programs.flatMap(({ at, code, file }) => {
    const { failure, stdout } = isSuite(code)
      ? attempt(project, tool("vitest"), "run", file)
      : attempt(project, tool("tsx"), file)
    return failure !== undefined ? `${at} failed:\n${failure}` : stdout === "" ? `${at} printed nothing` : []
  })
  report(`Effect ${major}: ${examples.length} blocks in ${manual.size} pages compile, and ${programs.length} run`, [
    ...(programs.length === 0 ? ["The manual has no program to run."] : []),
    ...typeErrors,
    ...failures
  ])
}
