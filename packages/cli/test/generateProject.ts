/** Ways to try a generated module: loaded in this process, or in a temporary project that has the built package. */
import type { Option } from "#test/effect"
import { transformSync } from "esbuild"
import { execFile } from "node:child_process"
import { mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises"
import { createRequire } from "node:module"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath, pathToFileURL } from "node:url"
import { compileFunction } from "node:vm"
import type { Major } from "../src/generate/syntax.js"

const root = fileURLToPath(new URL("../../..", import.meta.url))

export const majors: ReadonlyArray<Major> = [3, 4]

/** The folder that each major is installed in. */
const homes = { 3: root, 4: join(root, "packages/effect4") }

const schemaOf = (major: Major) =>
  import(pathToFileURL(createRequire(join(homes[major], "package.json")).resolve("effect/Schema")).href)

const schemaModules = { 3: await schemaOf(3), 4: await schemaOf(4) }

/** What a Schema makes of a value, or nothing if it refuses it. */
type Convert = (value: unknown) => { readonly value: unknown } | undefined

export interface LoadedTool {
  readonly name: string
  readonly input?: { readonly decode: Convert; readonly encode: Convert }
  readonly output?: LoadedTool["input"]
}

/** A module's exports. Each tool has its Schemas as functions, so that a test reads the same for both majors. */
export const load = (source: string, major: Major): Record<string, LoadedTool> => {
  const Schema = schemaModules[major]
  const convert =
    (parse: (value: unknown) => Option.Option<unknown>): Convert =>
    (value) => {
      const result = parse(value)
      return result._tag === "Some" ? { value: result.value } : undefined
    }
  const codec = (schema: unknown) =>
    schema && {
      decode: convert(Schema.decodeUnknownOption(schema)),
      encode: convert(Schema.encodeUnknownOption(schema))
    }
  const make = (name: string, { input, output }: Record<string, unknown> = {}) => ({
    name,
    input: codec(input),
    output: codec(output)
  })
  const imports: Record<string, unknown> = {
    [{ 3: "effect-mcp-client/McpTool", 4: "effect-mcp-client/v4/McpTool" }[major]]: { make },
    "effect/Schema": Schema
  }
  const module = { exports: {} }
  const { code } = transformSync(source, { loader: "ts", format: "cjs" })
  compileFunction(code, ["module", "require"])(module, (path: string) => imports[path])
  return module.exports
}

const compilerOptions = {
  target: "ES2022",
  module: "NodeNext",
  types: ["node"],
  noEmit: true,
  strict: true,
  exactOptionalPropertyTypes: true,
  noUncheckedIndexedAccess: true,
  noUnusedLocals: true,
  noUnusedParameters: true,
  verbatimModuleSyntax: true,
  skipLibCheck: true
}

export const withProject = async (
  major: Major,
  files: Record<string, string>,
  use: (project: string) => Promise<void>
) => {
  const project = await mkdtemp(join(tmpdir(), "generate-"))
  try {
    const all = { ...files, "package.json": `{"type":"module"}`, "tsconfig.json": JSON.stringify({ compilerOptions }) }
    for (const [name, text] of Object.entries(all)) await writeFile(join(project, name), text)
    await mkdir(join(project, "node_modules"))
    await symlink(root, join(project, "node_modules/effect-mcp-client"), "junction")
    for (const [name, home] of Object.entries({ effect: homes[major], "@effect": homes[major], "@types": root })) {
      await symlink(join(home, "node_modules", name), join(project, "node_modules", name), "junction")
    }
    await use(project)
  } finally {
    await rm(project, { recursive: true })
  }
}

const node = (cwd: string, ...args: Array<string>) =>
  new Promise<{ failure: Error | null; stdout: string }>((resolve) =>
    execFile(process.execPath, args, { cwd }, (failure, stdout) => resolve({ failure, stdout }))
  )

/** The compiler's errors. */
export const compile = async (project: string, compiler: "typescript" | "typescript-5") => {
  const { failure, stdout } = await node(project, join(root, "node_modules", compiler, "bin/tsc"), "--pretty", "false")
  if (failure !== null && stdout === "") throw failure
  return stdout.split(/\n(?=\S)/).filter((error) => error !== "")
}

/** What a program prints. */
export const run = async (project: string, ...args: Array<string>) => {
  const { failure, stdout } = await node(project, join(root, "node_modules/tsx/dist/cli.mjs"), ...args)
  if (failure !== null) throw failure
  return stdout
}
