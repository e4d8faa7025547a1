// Bundles the command line with Effect and its other peers, so that it runs with none of them installed.
// Usage: node packages/cli/scripts/bundle.mjs [folder]
import { build } from "esbuild"
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { fromSource, homeOf, programs, root } from "../../../scripts/source.mjs"

const published = join(root, "packages/cli/dist/bundle")
const outdir = resolve(process.argv[2] ?? published)

const manifestOf = (folder) => JSON.parse(readFileSync(join(root, folder, "package.json"), "utf8"))
const { dependencies, peerDependencies, version } = manifestOf(".")

/** A package's licence files, which its terms say must travel with every copy. */
const noticeOf = (folder) => {
  const { license, name, version } = manifestOf(folder)
  const files = readdirSync(join(root, folder)).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file))
  if (files.length === 0) throw new Error(`${name} is bundled, and has no licence file to go with it`)
  const texts = files.map((file) => readFileSync(join(root, folder, file), "utf8").trim())
  return [`${name} ${version} (${license})`, ...texts].join("\n\n")
}

/** Effect 4's platform package, with the repository's own `undici`: the one that it installs needs Node 22. */
const platform = {
  name: "platform",
  setup: (build) =>
    build.onResolve({ filter: /^(@effect\/platform-node\/|undici$)/ }, ({ kind, path, pluginData }) =>
      pluginData
        ? undefined
        : build.resolve(path, { kind, pluginData: true, resolveDir: path === "undici" ? root : homeOf(4) })
    )
}

// Chunks are named by their content, so those of an earlier build would pile up.
if (outdir === published) rmSync(outdir, { recursive: true, force: true })

const { metafile } = await build({
  absWorkingDir: root,
  // Each of the programs is looked for at `../internal/`, as seen from the chunk that starts it.
  entryPoints: [
    { in: "packages/cli/src/bin.ts", out: "bin" },
    ...Object.entries(programs).map(([name, file]) => ({ in: file, out: `internal/${name}` }))
  ],
  chunkNames: "internal/[name]-[hash]",
  outdir,
  bundle: true,
  // What is loaded with `import()` stays in a file of its own: a local server pays for no HTTP, OAuth or WebSocket.
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  // Dependencies are installed with the package. The others are optional: peers, and speed-ups of `ws`.
  external: [
    ...Object.keys(dependencies),
    ...Object.keys(peerDependencies).filter((name) => !/^@?effect/.test(name)),
    "bufferutil",
    "utf-8-validate"
  ],
  // What is bundled from CommonJS calls `require`.
  banner: {
    js: 'import{createRequire as __requireFrom}from"node:module";const require=__requireFrom(import.meta.url);'
  },
  define: { VERSION: JSON.stringify(version) },
  plugins: [fromSource(4), platform],
  tsconfigRaw: { compilerOptions: { target: "ES2022" } },
  minify: true,
  legalComments: "eof",
  metafile: true,
  logLevel: "warning"
})

const bundled = Object.values(metafile.outputs)
  .flatMap((output) => Object.keys(output.inputs))
  .flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [])
const notices = [...new Set(bundled)].toSorted().map(noticeOf)
writeFileSync(
  join(outdir, "THIRD-PARTY-NOTICES.txt"),
  `${["The files in this folder hold code from these packages.", ...notices].join(`\n\n${"-".repeat(80)}\n\n`)}\n`
)
