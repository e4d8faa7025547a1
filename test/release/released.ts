/** Runs the tests of each release, and compiles its docs and examples, against the package as it is packed now. */
import assert from "node:assert/strict"
import { spawnSync } from "node:child_process"
import { cpSync, existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, relative } from "node:path"
import type { JsonTestResults } from "vitest/reporters"
import { type Release, releases, type SetAside } from "./released/releases.js"
import { makeTree, pack } from "./released/tree.js"
import { compilers, run, tool } from "./steps.js"

/** Paths given as arguments pick test files, as they do for Vitest, and then no docs are compiled. */
const picked = process.argv.slice(2)

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "released-")))
process.on("exit", () => rmSync(scratch, { recursive: true }))

const compile = (tree: string) => {
  console.log(run(tree, tool("tsx"), "test/release/docs.ts").trim())
  for (const compiler of compilers) run(tree, process.execPath, compiler, "-p", "scratchpad")
}

/** Runs every test that is not set aside, and gives the outcome of each. A failure ends this process. */
const runTests = (tree: string, setAside: ReadonlyArray<SetAside>) => {
  const files = setAside.flatMap(({ file, test }) => (test === undefined ? [`--exclude=${file}`] : []))
  const names = setAside.flatMap(({ test }) => test?.replace(/[^\w ]/g, "\\$&") ?? [])
  const filter = `--testNamePattern=^${names.map((name) => `(?!.*${name})`).join("")}`
  const report = join(tree, "report.json")
  const reporters = ["--reporter=dot", "--reporter=json", `--outputFile=${report}`]
  const { status } = spawnSync(tool("vitest"), ["run", ...picked, ...files, filter, ...reporters], {
    cwd: tree,
    stdio: "inherit"
  })
  if (status !== 0) process.exit(1)
  const { testResults }: JsonTestResults = JSON.parse(readFileSync(report, "utf8"))
  return testResults.flatMap(({ assertionResults, name }) =>
    assertionResults.map(({ fullName, status }) => ({ file: relative(tree, name), name: fullName, status }))
  )
}

const check = (tarball: string, release: Release) => {
  const { commit, setAside } = release
  const tree = makeTree(scratch, tarball, release)
  if (picked.length === 0) compile(tree)

  // A released test looks up each flag of the command in its manual, so it needs the manual of the same version.
  cpSync(join(tree, "node_modules/effect-mcp-client/docs/guides/cli.md"), join(tree, "docs/cli.md"))
  const tests = runTests(tree, setAside)

  const skipped = tests.filter(({ status }) => status !== "passed")
  const covers = ({ file, test }: SetAside, it: (typeof tests)[number]) =>
    file === it.file && test !== undefined && it.name.includes(test)
  const unlisted = skipped.filter((it) => !setAside.some((entry) => covers(entry, it)))
  const inScope = setAside.filter(({ file }) => picked.length === 0 || picked.some((path) => file.includes(path)))
  const unused = inScope.filter((entry) =>
    entry.test === undefined
      ? !(entry.file.endsWith(".test.ts") && existsSync(join(tree, entry.file)))
      : !skipped.some((it) => covers(entry, it))
  )
  assert.deepEqual(unlisted, [], "tests that did not run, and are not set aside")
  assert.deepEqual(unused, [], "entries that set nothing aside")

  const files = inScope.filter(({ test }) => test === undefined).length
  const passed = tests.length - skipped.length
  console.log(`${commit}: ${passed} tests pass, with ${skipped.length} tests and ${files} files set aside`)
}

const tarball = pack(scratch)
for (const release of releases) check(tarball, release)
