import { build, type BuildOptions } from "esbuild"
import { fileURLToPath } from "node:url"
import { fromSource } from "../scripts/source.mjs"

/** Bundles a program that imports this package, from the package's source, so that no build has to come first. */
export const bundle = (options: BuildOptions, major = 3) =>
  build({ bundle: true, format: "esm", logLevel: "error", plugins: [fromSource(major)], ...options })

/** Makes one file that Node can run. What is bundled from CommonJS calls `require`. */
export const bundleProgram = (source: URL, outfile: string, major: number) =>
  bundle(
    {
      entryPoints: [fileURLToPath(source)],
      outfile,
      platform: "node",
      banner: {
        js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url)'
      }
    },
    major
  )
