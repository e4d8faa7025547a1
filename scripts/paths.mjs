// Writes the import paths of `source.mjs` for the compiler, as `packages/effect3/paths.json` and `packages/effect4/paths.json`.
import { writeFileSync } from "node:fs"
import { join, relative } from "node:path"
import { aliasesOf, majors, modules, root } from "./source.mjs"

/** These need no shim on Effect 3. Under a pattern, the compiler would give the name of a shim to the module behind it. */
const unshimmed =
  "Clock Console Data Equal FiberSet Function Pipeable Predicate PubSub Redacted Sink String Tracer Types"

const effectOf = (major) =>
  major === 4
    ? [
        ["#effect/*", "packages/effect4/node_modules/effect/dist/*.d.ts"],
        ["@effect/platform-node/*", "packages/effect4/node_modules/@effect/platform-node/dist/*.d.ts"]
      ]
    : unshimmed.split(" ").map((name) => [`#effect/${name}`, `node_modules/effect/dist/dts/${name}.d.ts`])

for (const major of majors) {
  const entries = [
    ...Object.entries(aliasesOf(major)).map(([alias, folder]) => [`#${alias}/*`, `packages/${folder}/*.ts`]),
    ...effectOf(major),
    ...Array.from(modules, ([path, file]) => [
      `effect-mcp-client/${path}`.replace(/\/index$/, ""),
      relative(root, file)
    ])
  ]
  const paths = Object.fromEntries(entries.map(([specifier, path]) => [specifier, [`../../${path}`]]))
  writeFileSync(
    join(root, `packages/effect${major}/paths.json`),
    JSON.stringify({ compilerOptions: { paths } }, null, 2)
  )
}
