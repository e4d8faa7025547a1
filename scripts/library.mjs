// Builds the library for each major of Effect, into `packages/effect3/dist` and `packages/effect4/dist`.
//
// Node takes about a millisecond for each file that it loads, so internal files are joined into a few shared chunks.
// Each piece of code is in exactly one, so a class is the same class by whichever path it is imported.
import { build, transform } from "esbuild"
import { execFileSync } from "node:child_process"
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join, relative, sep } from "node:path"
import { dependencyOf, fromSource, majors, modules, resolve, root } from "./source.mjs"

const packages = join(root, "packages")
const { dependencies, peerDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"))
const publicPaths = new Map(Array.from(modules, ([path, file]) => [file, path]))
const isIndex = ([path]) => path.endsWith("index")

/** Where a source file's output goes within a build, without an extension. */
const placeOf = (file) => publicPaths.get(file) ?? join("internal", relative(packages, file).slice(0, -3))

/** Writes the output of one source file, with each import pointed at a real path. */
const emit = (major, dist, file, extension, text) => {
  const place = placeOf(file)
  const pointed = text.replace(/(?<=\bfrom "|\bimport\(")[^"]+/g, (specifier) => {
    const target = specifier.startsWith(".")
      ? join(dirname(file), specifier.replace(/\.js$/, ".ts"))
      : resolve(specifier, major)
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

/** Code mode's thread starts from a file of its own, which loads no Effect. */
const worker = { in: join(packages, "code/src/internal/worker.ts"), out: "internal/worker" }

for (const major of majors) {
  const dist = join(packages, `effect${major}`, "dist")
  rmSync(dist, { recursive: true, force: true })
  declare(major, dist)
  await build({
    entryPoints: [...modules]
      .filter((module) => !isIndex(module))
      .map(([out, file]) => ({ in: file, out }))
      .concat(worker),
    outdir: dist,
    bundle: true,
    splitting: true,
    chunkNames: "internal/[name]-[hash]",
    format: "esm",
    platform: "neutral",
    target: "es2022",
    external: Object.keys({ ...dependencies, ...peerDependencies }),
    plugins: [fromSource(major)],
    tsconfigRaw: { compilerOptions: { target: "ES2022" } },
    logLevel: "warning"
  })
  // An index stays a list of re-exports, so that a user's bundler can drop the modules that are not used.
  for (const [, file] of [...modules].filter(isIndex)) {
    emit(major, dist, file, ".js", (await transform(readFileSync(file, "utf8"), { loader: "ts" })).code)
  }
}
