import { build, type BuildOptions } from "esbuild"
import projects from "../vitest.workspace.js"

const aliases = projects.flatMap((project) => project.resolve.alias)

/** Bundles a program that imports this package, from the package's source, so that no build has to come first. */
export const bundle = (options: BuildOptions) =>
  build({
    bundle: true,
    format: "esm",
    logLevel: "error",
    plugins: [
      {
        name: "source",
        setup: (plugin) =>
          plugin.onResolve({ filter: /^(#jsonrpc|#client|effect-mcp-client)/ }, ({ path }) => {
            const alias = aliases.find(({ find }) => find.test(path))
            return alias && { path: path.replace(alias.find, alias.replacement), sideEffects: false }
          })
      }
    ],
    ...options
  })
