/** Code mode over the servers of one command. Only `run` loads this. */
import { mapStrings } from "#base/json"
import * as McpCodeMode from "effect-mcp-client/code/McpCodeMode"
import type { CallToolResult } from "effect-mcp-client/McpSchema"
import * as McpToolSource from "effect-mcp-client/McpToolSource"
import type { Duration } from "#effect/Duration"
import * as Effect from "#effect/Effect"
import { createRequire } from "node:module"
import { type Failure, from, usage } from "../Failure.js"
import type { Gathered } from "./types.js"

/** A person's script is not held to what a model can read. */
const limits = { maxCalls: 100_000, maxResultLength: 16 * 2 ** 20 }

/** Fails before any server is started. The sandbox is an optional peer, so it is looked for from where this is installed. */
export const needSandbox: Effect.Effect<unknown, Failure> = Effect.try({
  try: () => createRequire(import.meta.url).resolve("quickjs-emscripten"),
  catch: () =>
    usage(
      "A script needs a sandbox, which is not installed. Install it beside effect-mcp-client (with -g if that is global):\n" +
        "  npm install quickjs-emscripten"
    )
})

const sourceOf = ({ mask, source }: Gathered) =>
  McpToolSource.around(source, ({ tool }, run) =>
    Effect.map(run(), (given) => {
      // The script is the user's own, so it also gets what a server keeps from a model.
      const content = given.content.map((block) => Object.assign({}, block, { annotations: undefined }))
      const result = { ...given, content }
      // A failure often quotes the request that was refused, credentials and all. Only the text in it changes.
      return result.isError ? (mapStrings(result, (text) => mask(tool.server ?? "", text)) as CallToolResult) : result
    })
  )

/** Code mode advises a model, which has a tool where a person has a command. */
const forPerson = (text: string) => text.replace("Use search_tools", 'Use the "search" command')

export const run = (
  code: string,
  gathered: Gathered,
  timeout: Duration | undefined
): Effect.Effect<CallToolResult, Failure> =>
  McpCodeMode.make(sourceOf(gathered), { ...limits, timeout: timeout ?? "10 minutes" })
    .callTool("run_code", { code })
    .pipe(
      Effect.map((result) => (result.isError ? (mapStrings(result, forPerson) as CallToolResult) : result)),
      Effect.mapError((error) => (error._tag === "SandboxUnavailable" ? usage(error.message) : from(error)))
    )
