/** Ways to try a generated module: loaded in this process, or in a temporary project that has the built package. */
import * as McpTool from "effect-mcp-client/McpTool"
import * as Schema from "effect/Schema"
import { transformSync } from "esbuild"
import { execFile } from "node:child_process"
import { mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { compileFunction } from "node:vm"

const root = fileURLToPath(new URL("../../..", import.meta.url))

export type Loaded = Record<string, McpTool.McpTool<unknown, unknown>>

export const load = (source: string): Loaded => {
  const imports: Record<string, unknown> = { "effect-mcp-client/McpTool": McpTool, "effect/Schema": Schema }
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

export const withProject = async (files: Record<string, string>, use: (project: string) => Promise<void>) => {
  const project = await mkdtemp(join(tmpdir(), "generate-"))
  try {
    const all = { ...files, "package.json": `{"type":"module"}`, "tsconfig.json": JSON.stringify({ compilerOptions }) }
    for (const [name, text] of Object.entries(all)) await writeFile(join(project, name), text)
    await mkdir(join(project, "node_modules"))
    await symlink(root, join(project, "node_modules/effect-mcp-client"), "junction")
    for (const name of ["effect", "@effect", "@types"]) {
      await symlink(join(root, "node_modules", name), join(project, "node_modules", name), "junction")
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
