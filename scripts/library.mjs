// Writes the library's JavaScript beside the declarations that the compiler emits.
//
// Node takes about a millisecond for each file that it loads, so internal files are joined into a few shared chunks.
// Each piece of code is in exactly one, so a class is the same class by whichever path it is imported.
import { build } from "esbuild"
import { readdirSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { root, tsconfigRaw } from "./source.mjs"

const { dependencies, peerDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"))
const chunks = "client/dist/chunks"

const modules = ["jsonrpc", "client", "lsp", "ai", "testing"].flatMap((folder) =>
  readdirSync(join(root, "packages", folder, "src"))
    .filter((name) => name.endsWith(".ts"))
    .map((name) => ({ in: `packages/${folder}/src/${name}`, out: `${folder}/dist/${name.slice(0, -3)}` }))
)
const isIndex = ({ out }) => out.endsWith("/index")

const common = {
  absWorkingDir: root,
  outdir: "packages",
  format: "esm",
  platform: "neutral",
  target: "es2022",
  tsconfigRaw,
  logLevel: "warning"
}

// Chunks are named by their content, so those of an earlier build would pile up.
rmSync(join(root, "packages", chunks), { recursive: true, force: true })

await build({
  ...common,
  entryPoints: modules.filter((module) => !isIndex(module)),
  bundle: true,
  splitting: true,
  chunkNames: `${chunks}/[name]-[hash]`,
  external: Object.keys({ ...dependencies, ...peerDependencies })
})

// An index stays a list of re-exports, so that a user's bundler can drop the modules that are not used.
await build({ ...common, entryPoints: modules.filter(isIndex) })
