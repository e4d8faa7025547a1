/**
 * Installs the package outside the checkout, from a tarball and from a git URL, into a project of each major of Effect,
 * and follows the README there.
 * Each argument is one more runtime to run the README's example on.
 */
import assert from "node:assert/strict"
import { execFile } from "node:child_process"
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { basename, join } from "node:path"
import { pathToFileURL } from "node:url"
import { promisify } from "node:util"
import { majors } from "../../scripts/source.mjs"
import { blocksOf, compilerOptions, compilers, majorOf, root, tool } from "./steps.js"

const { devDependencies, name, version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"))
const pinned = (dependency: string) => `${dependency}@${devDependencies[dependency]}`
const server = "@modelcontextprotocol/server-everything"

const scratch = mkdtempSync(join(tmpdir(), "install-"))
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }))

const execute = (cwd: string, command: string, ...args: Array<string>) =>
  promisify(execFile)(command, args, { cwd, timeout: 600_000 })

const run = async (cwd: string, command: string, ...args: Array<string>) =>
  (await execute(cwd, command, ...args)).stdout

const install = (path: string, ...packages: Array<string>) =>
  run(path, "npm", "install", "--prefer-offline", "--no-audit", ...packages)

const project = async (folder: string, ...packages: Array<string>) => {
  const path = join(scratch, folder)
  mkdirSync(path)
  writeFileSync(join(path, "package.json"), JSON.stringify({ private: true }))
  await install(path, pinned(server), ...packages)
  return path
}

const effectsIn = async (path: string) =>
  JSON.parse(await run(path, "npm", "query", "#effect")).map(({ version }) => version)

const load = (path: string, specifier: string) =>
  execute(path, process.execPath, "--input-type=module", "--eval", `import "${specifier}"`)

/** The project has its Effect before the README's install line is run in it. */
const followReadme = async (folder: string, major: number, source: string, runtimes: ReadonlyArray<string>) => {
  const example = blocksOf("README.md", "ts").find(({ code }) => majorOf(code) === major).code
  const words = blocksOf("README.md", "sh")
    .flatMap(({ code }) => code.split("\n").map((line) => line.split(" ")))
    .find((words) => words.includes(`effect@${major}`))
  assert.deepEqual(words.slice(0, 3), ["npm", "install", `~/${name}-${version}.tgz`])
  const path = await project(`${folder}${major}`, `effect@${major}`, pinned("@types/node"))
  const before = await effectsIn(path)
  await install(path, source, ...words.slice(3))
  assert.deepEqual(await effectsIn(path), before)
  writeFileSync(join(path, "main.mts"), example)
  writeFileSync(join(path, "tsconfig.json"), JSON.stringify({ compilerOptions }))
  for (const compiler of compilers) await run(path, process.execPath, compiler)
  assert.match(await run(path, "npx", "tsx", "main.mts"), /get-sum.*Echo: hi/s)
  await run(path, tool("esbuild"), "main.mts", "--outfile=main.mjs")
  for (const runtime of runtimes) {
    const flags = basename(runtime) === "deno" ? ["run", "--allow-all"] : []
    assert.match(await run(path, runtime, ...flags, "main.mjs"), /get-sum.*Echo: hi/s)
    const [release] = /[\d.]+/.exec(await run(path, runtime, "--version"))
    console.log(`${folder}, Effect ${before}: the README's example runs on ${basename(runtime)} ${release}`)
  }
  return path
}

/** What docs/start/effect-versions.md says of the other major's import path. */
const wrongPath = {
  3: [`${name}/v4`, /Package subpath '.+' is not defined by "exports"/],
  4: [name, /Cannot find (package '@effect\/platform'|module '.*\/effect\/dist\/)/]
}

const pack = async () => {
  const output = await run(root, "npm", "pack", "--silent", "--pack-destination", scratch)
  const tarball = join(scratch, output.trim().split("\n").at(-1))
  await run(root, tool("publint"), "run", tarball, "--strict")
  await run(root, tool("attw"), tarball, "--profile", "esm-only")
  console.log("tarball: publint and attw are clean")
  return tarball
}

const lean = async (tarball: string, major: number, entry: string, ...peers: Array<string>) => {
  const path = await project(`lean${major}`, tarball, ...peers)
  for (const peer of ["platform-node", "ai", "sql"]) assert.ok(!existsSync(join(path, "node_modules/@effect", peer)))
  assert.equal((await load(path, entry)).stderr, "")
  console.log(`lean, Effect ${major}: the main entry loads with no other peer`)
}

const bare = async (tarball: string) => {
  const path = await project("bare", tarball, "--legacy-peer-deps", pinned("zod"))
  assert.ok(!existsSync(join(path, "node_modules/effect")))
  assert.match(await run(path, "npx", name, "call", "echo", "message=hi", "--", "npx", server), /Echo: hi/)
  console.log("bare: the command runs with no peer at all")
}

const fromTarball = async () => {
  const tarball = await pack()
  await lean(tarball, 3, name, pinned("effect"), pinned("@effect/platform"))
  await lean(tarball, 4, `${name}/v4`, "effect@4")
  await bare(tarball)
  for (const major of majors) {
    const path = await followReadme("tarball", major, tarball, [process.execPath, ...process.argv.slice(2)])
    const [specifier, stderr] = wrongPath[major]
    await assert.rejects(load(path, specifier), { stderr })
    console.log(`tarball, Effect ${major}: the other major's path fails as the docs say`)
  }
}

const fromGit = async () => {
  for (const major of majors) await followReadme("git", major, `git+${pathToFileURL(root).href}`, [process.execPath])
}

// Each takes about as long as the other, and keeps about one core busy.
await Promise.all([fromTarball(), fromGit()])
