/**
 * Installs the package outside the checkout, from a tarball and from a git URL, and follows the README there.
 * Each argument is one more runtime to run the README's example on.
 */
import assert from "node:assert/strict"
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { blocksOf, compilerOptions, compilers, root, run, tool } from "./steps.js"

const { devDependencies, name } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"))
const pinned = (dependency: string) => `${dependency}@${devDependencies[dependency]}`
const server = "@modelcontextprotocol/server-everything"

const scratch = mkdtempSync(join(tmpdir(), "install-"))
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }))

const project = (folder: string, ...packages: Array<string>) => {
  const path = join(scratch, folder)
  mkdirSync(path)
  writeFileSync(join(path, "package.json"), JSON.stringify({ private: true, type: "module" }))
  run(path, "npm", "install", "--prefer-offline", pinned(server), ...packages)
  return path
}

const followReadme = (folder: string, source: string, runtimes: ReadonlyArray<string>) => {
  const install = blocksOf("README.md", "sh")[0].code.split("\n")[0].split(" ")
  assert.deepEqual(install.slice(0, 3), ["npm", "install", name])
  const path = project(folder, source, ...install.slice(3), pinned("@types/node"))
  writeFileSync(join(path, "main.ts"), blocksOf("README.md", "ts")[0].code)
  writeFileSync(join(path, "tsconfig.json"), JSON.stringify({ compilerOptions }))
  for (const compiler of compilers) run(path, process.execPath, compiler)
  run(path, tool("esbuild"), "main.ts", "--outfile=main.js")
  for (const runtime of runtimes) {
    assert.match(run(path, runtime, "main.js"), /Echo: hi/)
    console.log(`${folder}: the README's example runs on ${runtime} ${run(path, runtime, "--version").trim()}`)
  }
}

const tarball = join(
  scratch,
  run(root, "npm", "pack", "--silent", "--pack-destination", scratch).trim().split("\n").at(-1)
)
run(root, tool("publint"), "run", tarball, "--strict")
run(root, tool("attw"), tarball, "--profile", "esm-only")
console.log("tarball: publint and attw are clean")

followReadme("tarball", tarball, [process.execPath, ...process.argv.slice(2)])
followReadme("git", `git+${pathToFileURL(root).href}`, [process.execPath])

const lean = project("lean", tarball)
assert.ok(
  !existsSync(join(lean, "node_modules/@effect/platform-node")) && !existsSync(join(lean, "node_modules/@effect/ai"))
)
run(lean, process.execPath, "--input-type=module", "--eval", `import "${name}"`)
console.log("lean: the main entry loads with no optional peer")

const bare = project("bare", tarball, "--legacy-peer-deps", pinned("zod"))
assert.ok(!existsSync(join(bare, "node_modules/effect")))
assert.match(run(bare, "npx", name, "call", "echo", "message=hi", "--", "npx", server), /Echo: hi/)
console.log("bare: the command runs with no peer at all")
