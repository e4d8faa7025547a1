import { build, type BuildOptions } from "esbuild"
import { fromSource } from "../scripts/source.mjs"

/** Bundles a program that imports this package, from the package's source, so that no build has to come first. */
export const bundle = (options: BuildOptions, major = 3) =>
  build({ bundle: true, format: "esm", logLevel: "error", plugins: [fromSource(major)], ...options })
