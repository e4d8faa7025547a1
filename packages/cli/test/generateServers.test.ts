import { ChildProcess, NodeServices } from "#test/platform"
import { expect, it } from "#test/vitest"
import { McpClient } from "effect-mcp-client"
import { Effect, FileSystem } from "#test/effect"
import { createRequire } from "node:module"
import { drift } from "../src/generate/drift.js"
import { generate } from "../src/generate/generate.js"
import type { Major } from "../src/generate/syntax.js"
import { compile, majors, run, withProject } from "./generateProject.js"

const entryOf = (server: string) =>
  createRequire(import.meta.url).resolve(`@modelcontextprotocol/server-${server}/dist/index.js`)

/** What a user's program says differently on each major. */
const preludes = {
  3: `import { Command } from "@effect/platform"
import * as Platform from "@effect/platform-node/NodeContext"
const node = (args: Array<string>, env = {}) => Command.env(Command.make(process.execPath, ...args), env)`,
  4: `import * as ChildProcess from "effect/process/ChildProcess"
import * as Platform from "@effect/platform-node/NodeServices"
const node = (args: Array<string>, env = {}) => ChildProcess.make(process.execPath, args, { env })`
}

const clients = { 3: "effect-mcp-client/McpClient", 4: "effect-mcp-client/v4/McpClient" }

const program = (major: Major) => `
${preludes[major]}
import * as McpClient from "${clients[major]}"
import * as Effect from "effect/Effect"
import { Echo, GetStructuredContent, GetTinyImage } from "./everything.js"
import { ReadTextFile, WriteFile } from "./filesystem.js"
import { CreateEntities, ReadGraph } from "./memory.js"

const [folder = "", everythingJs = "", filesystemJs = "", memoryJs = ""] = process.argv.slice(2)

const main = Effect.gen(function* () {
  const everything = yield* McpClient.makeStdio(node([everythingJs, "stdio"]))
  const files = yield* McpClient.makeStdio(node([filesystemJs, folder]))
  const memory = yield* McpClient.makeStdio(node([memoryJs], { MEMORY_FILE_PATH: folder + "/memory.jsonl" }))
  const path = folder + "/note.txt"
  yield* files.call(WriteFile, { path, content: "written" })
  yield* memory.call(CreateEntities, { entities: [{ name: "Ada", entityType: "person", observations: [] }] })
  const text: string = (yield* files.call(ReadTextFile, { path })).content
  const names: Array<string> = (yield* memory.call(ReadGraph)).entities.map((entity) => entity.name)
  const humidity: number = (yield* everything.call(GetStructuredContent, { location: "Chicago" })).humidity
  const echo = (yield* everything.call(Echo, { message: "hi" })).content
  const image = (yield* everything.call(GetTinyImage)).content.some((block) => block.type === "image")
  console.log(JSON.stringify({ text, names, humidity, echo, image }))
})

await Effect.runPromise(main.pipe(Effect.scoped, Effect.provide(Platform.layer)))
`

const wrong = (major: Major) => `import type * as McpClient from "${clients[major]}"
import { GetStructuredContent } from "./everything.js"
import { ReadTextFile } from "./filesystem.js"
declare const mcp: typeof McpClient.McpClient.Service
export const wrongType = mcp.call(ReadTextFile, { path: 1 })
export const missing = mcp.call(ReadTextFile, {})
export const misspelt = mcp.call(ReadTextFile, { path: "a", haed: 1 })
export const notListed = mcp.call(GetStructuredContent, { location: "Atlantis" })
export const right = mcp.call(ReadTextFile, { path: "a", head: 1 })
`

it.live.each(majors)(
  "Effect %i modules for the real servers compile strictly, refuse wrong arguments and make calls",
  (major) =>
    Effect.gen(function* () {
      const fs = yield* FileSystem.FileSystem
      const folder = yield* Effect.flatMap(fs.makeTempDirectoryScoped(), fs.realPath)
      const servers = { everything: ["stdio"], filesystem: [folder], memory: [] }
      const files: Record<string, string> = { "main.ts": program(major), "wrong.ts": wrong(major) }
      for (const [server, args] of Object.entries(servers)) {
        const mcp = yield* McpClient.makeStdio(ChildProcess.make(process.execPath, [entryOf(server), ...args]))
        const tools = yield* mcp.listTools()
        const { source, warnings } = generate(tools, major)
        expect(warnings).toEqual([])
        expect(drift(source, tools)).toEqual([])
        files[`${server}.ts`] = source
      }
      yield* Effect.promise(() =>
        withProject(major, files, async (project) => {
          for (const compiler of ["typescript", "typescript-5"] as const) {
            const errors = await compile(project, compiler)
            expect(
              errors.map((error) => error.split(",")[0]),
              errors.join("\n")
            ).toEqual([5, 6, 7, 8].map((line) => `wrong.ts(${line}`))
          }
          expect(JSON.parse(await run(project, "main.ts", folder, ...Object.keys(servers).map(entryOf)))).toEqual({
            text: "written",
            names: ["Ada"],
            humidity: expect.any(Number),
            echo: [{ type: "text", text: "Echo: hi" }],
            image: true
          })
        })
      )
    }).pipe(Effect.provide(NodeServices.layer)),
  300_000
)
