/** A release's files in a temporary folder, with the packed package in place of the release's own library. */
import assert from "node:assert/strict"
import * as fs from "node:fs"
import { join } from "node:path"
import { compilerOptions, root, run } from "../steps.js"
import type { Release } from "./releases.js"

const name = "effect-mcp-client"

/** Packs the build that is there, and gives the tarball's path. */
export const pack = (folder: string): string => {
  const output = run(root, "npm", "pack", "--silent", "--ignore-scripts", "--pack-destination", folder)
  return join(folder, output.trim().split("\n").at(-1) ?? "")
}

const readJson = (file: string) => JSON.parse(fs.readFileSync(file, "utf8"))
const writeJson = (file: string, value: object) => fs.writeFileSync(file, JSON.stringify(value))

/** Unpacks the package and links the checkout's other packages beside it, so that there is one copy of each. */
const install = (tree: string, tarball: string) => {
  const installed = join(tree, "node_modules", name)
  fs.mkdirSync(installed, { recursive: true })
  run(installed, "tar", "-xzf", tarball, "--strip-components=1")
  for (const entry of fs.readdirSync(join(root, "node_modules"))) {
    if (entry === name || (entry.startsWith(".") && entry !== ".bin")) continue
    fs.symlinkSync(join(root, "node_modules", entry), join(tree, "node_modules", entry))
  }
  return readJson(join(installed, "package.json"))
}

/** The import path of a source file that is a public module. */
const publicPathOf = (file: string) => {
  const [, folder, module] = /^packages\/(?!cli\/)(\w+)\/src\/(\w+)\.ts$/.exec(file) ?? []
  if (module === undefined) return undefined
  return [name, ...(folder === "client" ? [] : [folder]), ...(module === "index" ? [] : [module])].join("/")
}

/**
 * A public module becomes a re-export of the packed one, and an internal module becomes empty. A test file that imports
 * internals then still loads, and only the tests that use them fail.
 */
const removeLibrary = (tree: string, commit: string) => {
  const files = run(root, "git", "ls-tree", "-r", "--name-only", commit).split("\n")
  for (const file of files.filter((file) => /^packages\/\w+\/src\//.test(file))) {
    const path = publicPathOf(file)
    fs.writeFileSync(join(tree, file), path === undefined ? "export {}" : `export * from "${path}"`)
  }
}

/** Writes settings that have no `exports`, aliases or `paths`, so that the package's name leads to `node_modules`. */
const configure = (tree: string, version: string) => {
  const { imports } = readJson(join(tree, "package.json"))
  const toSource = JSON.parse(JSON.stringify(imports).replaceAll("/dist/", "/src/").replaceAll('.js"', '.ts"'))
  writeJson(join(tree, "package.json"), { type: "module", version, imports: toSource, dependencies: {} })

  // Where one file gathers the command's suites, they run apart instead, and share the cores.
  fs.rmSync(join(tree, "packages/cli/test/bin.test.ts"), { force: true })
  const include = ["{packages,test}/**/*.test.ts", "packages/cli/test/bin/!(harness).ts"]
  const test = { include, maxWorkers: 3, silent: "passed-only", testTimeout: 60_000, hookTimeout: 60_000 }
  fs.rmSync(join(tree, "vitest.workspace.ts"))
  fs.writeFileSync(join(tree, "vitest.config.ts"), `export default ${JSON.stringify({ test })}`)

  const types = readJson(join(tree, "test/types/tsconfig.json"))
  delete types.compilerOptions.paths
  writeJson(join(tree, "test/types/tsconfig.json"), types)
  writeJson(join(tree, "scratchpad/tsconfig.json"), { compilerOptions, include: ["*.ts"] })
}

export const makeTree = (scratch: string, tarball: string, { commit, edits }: Release): string => {
  const tree = join(scratch, commit, "tree")
  fs.mkdirSync(tree, { recursive: true })
  run(root, "git", "archive", "--output", `${tree}.tar`, commit)
  run(tree, "tar", "-xf", `${tree}.tar`)
  // The specification's files are read from beside the checkout.
  fs.symlinkSync(join(root, "../shared"), join(tree, "../shared"))

  removeLibrary(tree, commit)
  configure(tree, install(tree, tarball).version)

  fs.copyFileSync(new URL("standIns.ts", import.meta.url), join(tree, "test/standIns.ts"))
  for (const { file, from, to } of edits) {
    const text = fs.readFileSync(join(tree, file), "utf8")
    assert(text.includes(from), `${file} of ${commit} does not hold: ${from}`)
    fs.writeFileSync(
      join(tree, file),
      text.replace(from, () => to)
    )
  }
  return tree
}
