import { join } from "node:path"
import type { Plugin } from "vitest/config"
import { dependencyOf, folders, homeOf, majors, resolve } from "./scripts/source.mjs"

/** Points the package's own import paths at the source, so that a test needs no build, and Effect's at one major. */
const fromSource = (major: number): Plugin => ({
  name: "source",
  enforce: "pre",
  resolveId(specifier, importer) {
    if (importer?.includes("node_modules")) return undefined
    const file = resolve(specifier, major)
    if (file !== undefined || !/^(#effect|effect|@effect\/platform-node)(\/|$)/.test(specifier)) return file
    return this.resolve(dependencyOf(specifier), join(homeOf(major), "package.json"))
  }
})

const project = (name: string, major: number, paths: ReadonlyArray<string>) => ({
  plugins: [fromSource(major)],
  test: {
    name,
    include: paths.map((path) => `${path}/**/*.test.ts`),
    testTimeout: 60_000,
    hookTimeout: 60_000
  }
})

const library = Object.keys(folders)
  .filter((name) => !/^(effect[34]|cli)$/.test(name))
  .map((name) => `packages/${name}/test`)

export default [
  ...majors.flatMap((major) => [
    // A test of something that only one major has is in that major's folder.
    project(`effect${major}`, major, [...library, `packages/effect${major}/test`, "test/interop"]),
    // Reads the specification's files from beside the checkout, so `npm test` leaves it out.
    project(`spec${major}`, major, ["test/spec"])
  ]),
  project("cli", 3, ["packages/cli/test"]),
  project("types", 3, ["test/types"])
]
