import { dependencyOf, resolve } from "./scripts/source.mjs"

/** The package's own import paths, pointed at the source so that a test needs no build. */
const source = {
  name: "source",
  enforce: "pre",
  resolveId(specifier, importer) {
    if (importer?.includes("node_modules")) return undefined
    return (
      resolve(specifier, 3) ??
      (specifier.startsWith("#effect/") ? this.resolve(dependencyOf(specifier), importer) : undefined)
    )
  }
}

const project = (name: string, folder: string) => ({
  plugins: [source],
  test: { name, include: [`${folder}/**/*.test.ts`], testTimeout: 60_000, hookTimeout: 60_000 }
})

export default [
  ...["jsonrpc", "client", "lsp", "ai", "testing", "cli"].map((name) => project(name, `packages/${name}/test`)),
  project("types", "test/types"),
  project("interop", "test/interop"),
  // Reads the specification's files from beside the checkout, so `npm test` leaves it out.
  project("spec", "test/spec")
]
