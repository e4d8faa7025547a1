// Where the source is, and which file each of the package's own import paths means on each major of Effect.
import { existsSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

export const root = fileURLToPath(new URL("..", import.meta.url))

export const majors = [3, 4]

/** The folders of the library, each with the import path that its public modules are under. */
const folders = { jsonrpc: "jsonrpc/", client: "", lsp: "lsp/", ai: "ai/", testing: "testing/" }

/** The file of each public module, by its path in the package, such as `jsonrpc/Peer` or `index`. */
export const modules = new Map(
  Object.entries(folders).flatMap(([folder, prefix]) =>
    readdirSync(join(root, "packages", folder, "src"))
      .filter((name) => name.endsWith(".ts"))
      .map((name) => [prefix + name.slice(0, -3), join(root, "packages", folder, "src", name)])
  )
)

/** The source file that a specifier means, or nothing where it leads to a dependency. */
export const resolve = (specifier, major) => {
  const [, own] = /^effect-mcp-client(?:\/v4)?(?:\/|$)(.*)/.exec(specifier) ?? []
  if (own !== undefined) return modules.get(own) ?? modules.get(join(own, "index"))
  const [, folder, path] = /^#(\w+)\/(.+)/.exec(specifier) ?? []
  const places = { effect: `effect${major}/src/effect`, major: `effect${major}/src`, test: `effect${major}/test` }
  const file = folder && join(root, "packages", places[folder] ?? `${folder}/src/internal`, `${path}.ts`)
  return file && existsSync(file) ? file : undefined
}

/** A module of Effect that needs no shim is Effect's own. */
export const dependencyOf = (specifier) => specifier.replace(/^#effect\//, "effect/")

/** The folder from which `effect` and its platform packages are those of this major. */
export const homeOf = (major) => (major === 4 ? join(root, "packages/effect4") : root)

/** Points esbuild at the source, so that no other build has to come first. */
export const fromSource = (major) => ({
  name: "source",
  setup: (build) =>
    build.onResolve({ filter: /^(#|effect-mcp-client)/ }, ({ importer, kind, path }) => {
      if (importer.includes("node_modules")) return undefined
      const file = resolve(path, major)
      if (file !== undefined) return { path: file, sideEffects: false }
      return path.startsWith("#effect/")
        ? build.resolve(dependencyOf(path), { kind, resolveDir: homeOf(major) })
        : undefined
    })
})
