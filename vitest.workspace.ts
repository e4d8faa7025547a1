import { build } from "esbuild"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import type { Plugin } from "vitest/config"
import { dependencyOf, folders, homeOf, majors, programs, resolve, root } from "./scripts/source.mjs"

/** Points the package's own import paths at the source, so that a test needs no build, and Effect's at one major. */
const fromSource = (major: number): Plugin => ({
  name: "source",
  enforce: "pre",
  resolveId(specifier, importer) {
    if (importer?.includes("node_modules")) return undefined
    // Vite would take the ES build, and Node gives `graphql-ws` the other. Neither accepts the other's schemas.
    if (specifier === "graphql") return join(root, "node_modules/graphql/index.js")
    const file = resolve(specifier, major)
    if (file !== undefined || !/^(#effect|effect|@effect\/platform-node)(\/|$)/.test(specifier)) return file
    return this.resolve(dependencyOf(specifier), join(homeOf(major), "package.json"))
  },
  // Node starts code mode's thread and the sandbox's launcher by itself, and cannot read TypeScript.
  async transform(code) {
    const [path, name] = /\.\.\/internal\/(worker|launcher)\.js(?=", import)/.exec(code) ?? []
    if (name === undefined) return undefined
    const outfile = join(root, `node_modules/.cache/${name}${major}.mjs`)
    await build({ entryPoints: [programs[name]], outfile, bundle: true, packages: "external", format: "esm" })
    return code.replaceAll(`${path}", import.meta.url`, `${pathToFileURL(outfile).href}"`)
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
    project(`effect${major}`, major, [...library, `packages/effect${major}/test`, "test/interop", "test/stored"]),
    // Reads the specification's files from beside the checkout, so `npm test` leaves it out.
    project(`spec${major}`, major, ["test/spec"]),
    // Needs a keychain, the sandbox's programs, a later Node and the build.
    project(`desktop${major}`, major, ["test/desktop", `packages/effect${major}/desktop`])
  ]),
  // Packages that need a later Node than the library does, so `npm test` leaves them out.
  project("node24", 4, ["packages/effect4/node24"]),
  project("cli", 4, ["packages/cli/test"]),
  project("types", 3, ["test/types"])
]
