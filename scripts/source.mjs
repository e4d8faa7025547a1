// Where the source is, and which file each of the package's own import paths means on each major of Effect.
import { existsSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

export const root = fileURLToPath(new URL("..", import.meta.url))

export const majors = [3, 4]

/**
 * The folders of `packages/`. Each may import only those before it. `prefix` is the import path that its public modules
 * are under, and a folder with none is private. `layers` orders the folders inside its `internal/` in the same way.
 */
export const folders = {
  common: {},
  effect3: {},
  effect4: {},
  base: {},
  jsonschema: {},
  jsonrpc: { prefix: "jsonrpc/" },
  protocol: { prefix: "" },
  http: { prefix: "" },
  client: { prefix: "", layers: ["context", "connection", "era", "session", "features"] },
  oauth: { prefix: "" },
  tools: { prefix: "" },
  config: { prefix: "" },
  hub: { prefix: "" },
  events: { prefix: "" },
  main: { prefix: "" },
  server: {},
  gateway: { prefix: "gateway/" },
  ai: { prefix: "ai/" },
  code: { prefix: "code/" },
  sql: { prefix: "sql/" },
  node: { prefix: "node/" },
  lsp: { prefix: "lsp/" },
  testing: { prefix: "testing/" },
  cli: {}
}

/** What runs in a thread or process of its own, by its file's name in a build's `internal/`. */
export const programs = {
  worker: join(root, "packages/code/src/internal/worker.ts"),
  launcher: join(root, "packages/node/src/internal/sandbox/launcher.ts")
}

const isPublic = (folder) => folders[folder].prefix !== undefined

/** The file of each public module, by its path in the package, such as `jsonrpc/Peer` or `index`. */
export const modules = new Map(
  Object.keys(folders)
    .filter(isPublic)
    .flatMap((folder) =>
      readdirSync(join(root, "packages", folder, "src"))
        .filter((name) => name.endsWith(".ts"))
        .map((name) => [folders[folder].prefix + name.slice(0, -3), join(root, "packages", folder, "src", name)])
    )
)

/** The folder under `packages/` that each `#name/` leads to: that folder's `src/internal`, apart from a major's own three. */
export const aliasesOf = (major) => ({
  ...Object.fromEntries(Object.keys(folders).map((name) => [name, `${name}/src/internal`])),
  effect: `effect${major}/src/effect`,
  major: `effect${major}/src`,
  test: `effect${major}/test`
})

/** The source file that a specifier means, or nothing where it leads to a dependency. */
export const resolve = (specifier, major) => {
  const [, own] = /^effect-mcp-client(?:\/v4)?(?:\/|$)(.*)/.exec(specifier) ?? []
  if (own !== undefined) return modules.get(own) ?? modules.get(join(own, "index"))
  const [, folder, path] = /^#(\w+)\/(.+)/.exec(specifier) ?? []
  const place = aliasesOf(major)[folder]
  const file = place && join(root, "packages", place, `${path}.ts`)
  return file && existsSync(file) ? file : undefined
}

/** A module of Effect that needs no shim is Effect's own. */
export const dependencyOf = (specifier) => specifier.replace(/^#effect\//, "effect/")

/** The folder from which `effect` and its platform packages are those of this major. */
export const homeOf = (major) => (major === 4 ? join(root, "packages/effect4") : root)

/** Points esbuild at the source, so that no other build has to come first, and at one major of Effect. */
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
