/**
 * The model writes a script that calls tools, and reads only what the script returns. The script runs in QuickJS, compiled
 * to WebAssembly, on a thread of its own. It reaches nothing but its tools.
 *
 * ```ts
 * const source = McpCodeMode.make(McpToolSource.approve(hub, ask))
 * ```
 */
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Semaphore from "#effect/Semaphore"
import * as Stream from "#effect/Stream"
import type { NoInfer } from "#effect/Types"
import { errorResult, noSuchTool } from "#tools/mistakes"
import * as Catalog from "#tools/search/catalog"
import type { Tool } from "effect-mcp-client/McpSchema"
import type { McpToolSource } from "effect-mcp-client/McpToolSource"
import * as Script from "./internal/script.js"
import { signatureOf } from "./internal/signature.js"

export { SandboxUnavailable } from "./internal/script.js"

/** The limits of one script, and how tools are ranked. */
export interface Options<T extends Tool = Tool, E = never, R = never> {
  /** How long a whole script may take, with its calls and their approval. Defaults to 1 minute. */
  readonly timeout?: Duration.Input | undefined
  /**
   * The size of a script's memory, and the most that the arguments of all its calls may add up to. Defaults to 128 MiB.
   * A script always gets at least 16 MiB.
   */
  readonly maxMemoryBytes?: number | undefined
  /** How many tool calls one script may make. Defaults to 200. */
  readonly maxCalls?: number | undefined
  /**
   * How many characters the model reads of what a script returns. What it logs has the same limit. Defaults to 20,000.
   */
  readonly maxResultLength?: number | undefined
  /** Orders the tools for a query of `search_tools`. By default, `McpToolSearch.index` ranks them by their words. */
  readonly rank?: Catalog.Rank<T, E, R> | undefined
}

/** How many scripts of one source run at a time. The others wait, and their time starts when they do. */
const maxScripts = 4

const searchTool = Catalog.searchTool("It gives their TypeScript signatures, for use in run_code.")

const runCode: Tool = {
  name: "run_code",
  description:
    "Runs the body of an async function, in JavaScript or TypeScript. `await tools[name](args)` calls a tool that " +
    "search_tools has found. It gives the tool's structured result, or else its text, and throws if the tool fails. " +
    "You see only what the code returns and logs with console.log, so filter and combine large results in the code. " +
    "There are no imports, files, network or timers, and nothing is kept between runs.",
  inputSchema: { type: "object", properties: { code: { type: "string" } }, required: ["code"] }
}

const own: ReadonlyArray<Tool> = [searchTool, runCode]

/**
 * A source that lists `search_tools` and `run_code`. Put filters, approval and pins inside it, where they see each call
 * of a script. A script that fails or passes a limit gives an error result, with its line where there is one.
 */
export const make = <T extends Tool, E = never, ListE = never, R = never, E2 = never, R2 = never>(
  source: McpToolSource<T, E, ListE, R>,
  options: Options<NoInfer<T>, E2, R2> = {}
): McpToolSource<Tool, E | ListE | E2 | Script.SandboxUnavailable, never, R | R2> => {
  const { maxCalls = 200, maxMemoryBytes = 128 * 1024 * 1024, maxResultLength = 20_000 } = options
  const limits = { maxCalls, maxMemoryBytes, maxResultLength }
  const timeout = Duration.fromInputUnsafe(options.timeout ?? "1 minute")
  const catalog = Catalog.make(source, searchTool, signatureOf, options.rank)
  const turns = Semaphore.makeUnsafe(maxScripts)
  return {
    name: source.name,
    listTools: () => Effect.succeed(own),
    watchTools: Stream.concat(Stream.make(own), Stream.fromEffect(Effect.never)),
    callTool: (name, args, callOptions) => {
      if (name === searchTool.name) return catalog.search(args)
      if (name !== runCode.name) {
        return Effect.succeed(errorResult(`${noSuchTool(name, [])} Use search_tools, and call tools inside run_code.`))
      }
      return Catalog.withArguments(runCode, args, ({ code }: { readonly code: string }) =>
        turns.withPermits(1)(Script.run(code, limits, timeout, (tool, input) => catalog.call(tool, input, callOptions)))
      )
    }
  }
}
