/**
 * Installs the package outside the checkout, from a tarball and from a git URL, into a project of each major of Effect,
 * and follows the README there.
 * Each argument is one more runtime to run the README's example on.
 */
import assert from "node:assert/strict"
import { spawnSync } from "node:child_process"
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { basename, join } from "node:path"
import { pathToFileURL } from "node:url"
import { majors } from "../../scripts/source.mjs"
import { blocksOf, compilerOptions, compilers, majorOf, root, run, tool } from "./steps.js"

const { devDependencies, name } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"))
const pinned = (dependency: string) => `${dependency}@${devDependencies[dependency]}`
const server = "@modelcontextprotocol/server-everything"

const scratch = mkdtempSync(join(tmpdir(), "install-"))
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }))

const install = (path: string, ...packages: Array<string>) =>
  run(path, "npm", "install", "--prefer-offline", ...packages)

const project = (folder: string, ...packages: Array<string>) => {
  const path = join(scratch, folder)
  mkdirSync(path)
  writeFileSync(join(path, "package.json"), JSON.stringify({ private: true }))
  install(path, pinned(server), ...packages)
  return path
}

const effectsIn = (path: string) => JSON.parse(run(path, "npm", "query", "#effect")).map(({ version }) => version)

const load = (path: string, specifier: string) =>
  spawnSync(process.execPath, ["--input-type=module", "--eval", `import "${specifier}"`], {
    cwd: path,
    encoding: "utf8"
  })

/** The project has its Effect before the README's install line is run in it. */
const followReadme = (folder: string, major: number, source: string, runtimes: ReadonlyArray<string>) => {
  const [line, example] = ["sh", "ts"].map(
    (language) => blocksOf("README.md", language).find(({ code }) => majorOf(code) === major).code
  )
  const words = line.trim().split(" ")
  assert.deepEqual(words.slice(0, 3), ["npm", "install", name])
  const path = project(`${folder}${major}`, `effect@${major}`, pinned("@types/node"))
  const before = effectsIn(path)
  install(path, source, ...words.slice(3))
  assert.deepEqual(effectsIn(path), before)
  writeFileSync(join(path, "main.mts"), example)
  writeFileSync(join(path, "tsconfig.json"), JSON.stringify({ compilerOptions }))
  for (const compiler of compilers) run(path, process.execPath, compiler)
  run(path, tool("esbuild"), "main.mts", "--outfile=main.mjs")
  for (const runtime of runtimes) {
    const flags = basename(runtime) === "deno" ? ["run", "--allow-all"] : []
    assert.match(run(path, runtime, ...flags, "main.mjs"), /get-sum.*Echo: hi/s)
    const [version] = /[\d.]+/.exec(run(path, runtime, "--version"))
    console.log(`${folder}, Effect ${before}: the README's example runs on ${basename(runtime)} ${version}`)
  }
  return path
}

const tarball = join(
  scratch,
  run(root, "npm", "pack", "--silent", "--pack-destination", scratch).trim().split("\n").at(-1)
)
run(root, tool("publint"), "run", tarball, "--strict")
run(root, tool("attw"), tarball, "--profile", "esm-only")
console.log("tarball: publint and attw are clean")

/** What docs/effect4.md says of the other major's import path. */
const wrongPath = {
  3: [`${name}/v4`, /Package subpath '.+' is not defined by "exports"/],
  4: [name, /Cannot find (package '@effect\/platform'|module '.*\/effect\/dist\/)/]
}

for (const major of majors) {
  const path = followReadme("tarball", major, tarball, [process.execPath, ...process.argv.slice(2)])
  assert.match(load(path, wrongPath[major][0]).stderr, wrongPath[major][1])
  followReadme("git", major, `git+${pathToFileURL(root).href}`, [process.execPath])
}

for (const [major, entry, ...peers] of [
  [3, name, pinned("effect"), pinned("@effect/platform")],
  [4, `${name}/v4`]
]) {
  const lean = project(`lean${major}`, tarball, ...peers)
  for (const peer of ["platform-node", "ai"]) assert.ok(!existsSync(join(lean, "node_modules/@effect", peer)))
  assert.equal(load(lean, entry).stderr, "")
  console.log(`lean, Effect ${major}: the main entry loads with no other peer`)
}

const bare = project("bare", tarball, "--legacy-peer-deps", pinned("zod"))
assert.ok(!existsSync(join(bare, "node_modules/effect")))
assert.match(run(bare, "npx", name, "call", "echo", "message=hi", "--", "npx", server), /Echo: hi/)
console.log("bare: the command runs with no peer at all")
