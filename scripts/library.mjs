// Builds the library for each major of Effect, into `packages/effect3/dist` and `packages/effect4/dist`.
//
// Node takes about a millisecond for each file that it loads, so internal files are joined into a few shared chunks.
// Each piece of code is in exactly one, so a class is the same class by whichever path it is imported.
import { transform } from "esbuild"
import { execFileSync } from "node:child_process"
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import { dirname, join, relative, sep } from "node:path"
import { pathToFileURL } from "node:url"
import { rollup } from "rollup"
import { dependencyOf, homeOf, majors, modules, programs, resolve, root } from "./source.mjs"

const packages = join(root, "packages")
const publicPaths = new Map(Array.from(modules, ([path, file]) => [file, path]))
const isIndex = ([path]) => path.endsWith("index")

/** Where a source file's output goes within a build, without an extension. */
const placeOf = (file) => publicPaths.get(file) ?? join("internal", relative(packages, file).slice(0, -3))

/** The source file that an import means, or nothing where it leads to a dependency. */
const fileOf = (specifier, importer, major) =>
  specifier.startsWith(".") ? join(dirname(importer), specifier.replace(/\.js$/, ".ts")) : resolve(specifier, major)

const toJavaScript = async (text, sourcefile) =>
  (await transform(text, { loader: "ts", target: "es2022", sourcefile })).code

/** Writes the output of one source file, with each import pointed at a real path. */
const emit = (major, dist, file, extension, text) => {
  const place = placeOf(file)
  const pointed = text.replace(/(?<=\bfrom "|\bimport\(")[^"]+/g, (specifier) => {
    const target = fileOf(specifier, file, major)
    if (target === undefined) return dependencyOf(specifier)
    return `./${relative(dirname(place), placeOf(target)).replaceAll(sep, "/")}.js`.replace("./../", "../")
  })
  mkdirSync(dirname(join(dist, place)), { recursive: true })
  writeFileSync(join(dist, place + extension), pointed)
}

const declare = (major, dist) => {
  const emitted = join(dist, "types")
  const project = major === 4 ? packages : join(packages, "effect3")
  execFileSync(process.execPath, [join(root, "node_modules/typescript/bin/tsc"), "-p", project, "--noCheck"], {
    stdio: "inherit"
  })
  for (const name of readdirSync(emitted, { recursive: true }).filter((name) => name.endsWith(".d.ts"))) {
    emit(
      major,
      dist,
      join(packages, name.replace(/\.d\.ts$/, ".ts")),
      ".d.ts",
      readFileSync(join(emitted, name), "utf8")
    )
  }
  rmSync(emitted, { recursive: true })
}

const fromSource = (major) => ({
  name: "source",
  resolveId: (specifier, importer) => {
    if (importer === undefined) return specifier
    return fileOf(specifier, importer, major) ?? { id: dependencyOf(specifier), external: true }
  },
  transform: (text, file) => toJavaScript(text, file)
})

/** The modules of Effect that nearly every chunk uses. */
const common = new Set(
  "Cause Clock Context Deferred Duration Effect Exit Fiber FiberSet Function Layer Metric Option Redacted Result Runtime Schedule Schema SchemaAST Scope Stream"
    .split(" ")
    .map((name) => `effect/${name}`)
)

/**
 * Node resolves a package anew for each file that imports it, at a cost of a tenth of the client's import. So one chunk
 * imports these and hands their members on, as constants, since Rollup would see through a re-export.
 */
const importedOnce = (major) => ({
  name: "once",
  resolveId: (specifier, importer = "\0") =>
    !importer.startsWith("\0") && !fileOf(specifier, importer, major) && common.has(dependencyOf(specifier))
      ? `\0${dependencyOf(specifier)}`
      : null,
  load: async (id) => {
    if (!id.startsWith("\0")) return null
    const [name, { resolve: locate }] = [id.slice(1), createRequire(join(homeOf(major), "/"))]
    // Later versions of Node add this name to a CommonJS module's exports.
    const members = Object.keys(await import(pathToFileURL(locate(name)))).filter((key) => key !== "module.exports")
    const handedOn = members.map((key) => `const _${key} = all.${key}; export { _${key} as ${key} }`)
    return [`import * as all from "${name}"`, ...handedOn].join("\n")
  }
})

/**
 * What `McpClient` loads at once goes into these chunks: each file into the first whose modules need it. The earlier ones
 * keep Effect, the platform and the client out of a program that uses only them.
 */
const chunks = {
  messages: ["jsonrpc/Rpc", "jsonrpc/Framing"],
  peer: ["jsonrpc/Peer", "jsonrpc/StreamTransport"],
  stdio: ["jsonrpc/StdioTransport"],
  protocol: ["McpSchema", "McpError"],
  client: ["McpClient"]
}

/** The client needs only what these hand on, and not the unions that they build. */
const passedThrough = new Set(["jsonrpc/RpcError", "McpError"].map((path) => modules.get(path)))

const chunkOfClient = () => {
  let needs
  return (file, { getModuleInfo }) => {
    needs ??= Object.entries(chunks).map(([name, paths]) => {
      const files = new Set(paths.map((path) => modules.get(path)))
      for (const each of files) getModuleInfo(each).importedIds.forEach((id) => files.add(id))
      return { name, files }
    })
    if (!needs.at(-1).files.has(file) || passedThrough.has(file)) return undefined
    return needs.find(({ files }) => files.has(file)).name
  }
}

const read = (major, input, ...plugins) =>
  rollup({
    input,
    plugins: [...plugins, fromSource(major)],
    treeshake: { moduleSideEffects: false },
    onwarn: ({ message }) => {
      throw new Error(message)
    }
  })

/** These start for each script or server. They share no chunk, since a chunk would load Effect each time. */
const bundleProgram = async (major, dist, name) => {
  const build = await read(major, programs[name])
  const { output } = await build.write({ file: join(dist, `internal/${name}.js`), generatedCode: "es2015" })
  const others = output[0].imports.filter((id) => name === "worker" || /^@?effect/.test(id))
  if (others.length > 0) throw new Error(`The ${name} imports ${others.join(", ")}`)
}

const bundle = async (major, dist) => {
  const build = await read(
    major,
    Object.fromEntries([...modules].filter((module) => !isIndex(module))),
    importedOnce(major)
  )
  await build.write({
    dir: dist,
    chunkFileNames: "internal/[name]-[hash].js",
    manualChunks: chunkOfClient(),
    onlyExplicitManualChunks: true,
    generatedCode: "es2015",
    hoistTransitiveImports: false,
    minifyInternalExports: false
  })
}

for (const major of majors) {
  const dist = join(packages, `effect${major}`, "dist")
  rmSync(dist, { recursive: true, force: true })
  declare(major, dist)
  await bundle(major, dist)
  for (const name of Object.keys(programs)) await bundleProgram(major, dist, name)
  // An index stays a list of re-exports, so that a user's bundler can drop the modules that are not used.
  for (const [, file] of [...modules].filter(isIndex)) {
    emit(major, dist, file, ".js", await toJavaScript(readFileSync(file, "utf8"), file))
  }
}
