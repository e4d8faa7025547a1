/**
 * The model writes a script that calls tools, and reads only what the script returns. The script runs in QuickJS, compiled
 * to WebAssembly, on a thread of its own. It reaches nothing but its tools.
 *
 * ```ts
 * const source = McpCodeMode.make(McpToolSource.approve(hub, ask))
 * ```
 *
 * A thread that is interrupted while it loads first finishes loading, for up to five seconds, because Node would leave
 * its files open.
 */
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Semaphore from "#effect/Semaphore"
import * as Stream from "#effect/Stream"
import type { NoInfer } from "#effect/Types"
import { parseExact } from "#base/exactJson"
import { parseJson } from "#base/json"
import { excerpt } from "#base/text"
import { behind, carrier } from "#tools/calls/carrier"
import type { Core, Prepared, Route } from "#tools/calls/route"
import * as Catalog from "#tools/search/catalog"
import { sourceOf } from "#tools/source"
import { CallRefused, type ToolChanged } from "effect-mcp-client/McpError"
import type { Tool } from "effect-mcp-client/McpSchema"
import type { McpToolSource } from "effect-mcp-client/McpToolSource"
import * as Script from "./internal/script.js"
import { signatureOf } from "./internal/signature.js"

export { SandboxUnavailable } from "./internal/script.js"

/**
 * The limits of one script, and how tools are ranked.
 *
 * These limits have no option of their own:
 *
 * - The log holds 100,000 entries. The code may have a million characters, and the stack 256 KiB.
 * - When images fill their share of memory, the oldest make room, and the output says if one is missing.
 * - The running calls may have one value in their arguments for each 512 bytes of memory, and at least 250,000.
 * - 16 calls run at a time, where each 250,000 characters of arguments count as one call.
 * - Four scripts of one source run at a time.
 *
 * A call that waits for its turn keeps its arguments in the script's memory, and its turn lasts until the script takes
 * the result. The host therefore holds at most 16 results for a script, however many calls it makes. A script that runs
 * out of memory gives an error result that says so.
 */
export interface Options<T extends Tool = Tool, E = never, R = never> {
  /**
   * How long a whole script may take, with its calls and their approval. Defaults to 1 minute.
   *
   * It follows a `TestClock`, though the thread is real.
   */
  readonly timeout?: Duration.Input | undefined
  /**
   * The size of a script's memory. Its images may take a quarter as much besides, and the arguments of one call a
   * sixteenth, or four million characters if that is more. Defaults to 128 MiB. A script always gets at least 16 MiB.
   */
  readonly maxMemoryBytes?: number | undefined
  /** How many tool calls one script may make. Defaults to 200. */
  readonly maxCalls?: number | undefined
  /**
   * How many characters the model reads of what a script returns. What it logs has the same limit. Defaults to 20,000,
   * and to 16 million inside `McpLargeResults`.
   */
  readonly maxResultLength?: number | undefined
  /** Orders the tools for a query of `search_tools`. By default, `McpToolSearch.index` ranks them by their words. */
  readonly rank?: Catalog.Rank<T, E, R> | undefined
}

/** How many scripts of one source run at a time. The others wait, and their time starts when they do. */
const maxScripts = 4

/** What QuickJS's build starts with. */
const leastMemoryBytes = 16 * 1024 * 1024

const searchTool = Catalog.searchTool("It gives their TypeScript signatures, for use in run_code.")

const runCode: Tool = carrier({
  name: "run_code",
  description:
    "Runs the body of an async function, in JavaScript or TypeScript. `await tools[name](args)` calls a tool that " +
    "search_tools has found. It gives the tool's structured result, or else its text as a string (use JSON.parse if " +
    "that is JSON), and throws if the tool fails. " +
    "You see only what the code returns and logs with console.log, so filter and combine large results in the code. " +
    "To see an image that a tool gave, return the tool's text or an item of the array `images`. " +
    "There are no imports, files, network or timers, and nothing is kept between runs.",
  inputSchema: {
    type: "object",
    properties: {
      code: { type: "string" },
      tool: {
        type: "string",
        description:
          "Only for a call that needs approval: the tool to call with no script. `code` is then its arguments, as JSON."
      }
    },
    required: ["code"]
  }
})

/** A script is never paused or run again, so a call that needs a person has to be made without one. */
const askOutside =
  (name: string): Route["ask"] =>
  (_, origin) => {
    const way = `run_code with \`tool\` set to ${JSON.stringify(excerpt(name))} and the arguments as JSON in \`code\``
    return Effect.fail(
      new CallRefused({ ...origin, reason: `it needs approval, and a script cannot wait. Call ${way}.` })
    )
  }

const own: ReadonlyArray<Tool> = [searchTool, runCode]

/**
 * A source that lists `search_tools` and `run_code`. Filters, hooks and pins judge each call of a script, whether they
 * stand inside it or outside. A script that fails or passes a limit gives an error result, with its line where there is
 * one.
 *
 * A script's types are not checked.
 *
 * Models also write a script in other forms, and these run too:
 *
 * | The script | What happens |
 * | --- | --- |
 * | Is in a Markdown fence | The fence is ignored, and so are words before it |
 * | Is a function, or declares one that nothing else calls | That function runs, if it needs no arguments and the script has done nothing by then |
 * | Ends with `main()` or `(async () => { … })()` | That call is awaited, and its value is returned |
 *
 * `await tools.name(args)` returns the tool's `structuredContent`, or else its text, and throws if the call fails. The
 * name is the one that the source lists, in brackets if it is not an identifier: `tools["everything__get-sum"]`.
 * Content that is marked only for the user is left out.
 *
 * Text stays a string even if it is JSON, and `JSON.parse` reads it with each integer beyond 2^53 as a string of its
 * digits. If a script treats such a string as an object, its output ends with a note that names the tool and
 * `JSON.parse`.
 *
 * Each image that a tool gives is added to the script's array `images`, as `{ type, mimeType, data }`, and a mark such
 * as `[images[0]]` stands for it in the tool's text. The model gets the images whose marks are in what the script logs
 * or returns, so `return await tools.screenshot()` and `return images.at(-1)` both show one. Marks follow a structured
 * result that is shown whole. A script can also return an image of its own, as `{ type: "image", mimeType, data }` with
 * `data` in base64.
 */
export const make = <T extends Tool, E = never, ListE = never, R = never, E2 = never, R2 = never>(
  source: McpToolSource<T, E, ListE, R>,
  options: Options<NoInfer<T>, E2, R2> = {}
): McpToolSource<Tool, E | ListE | E2 | ToolChanged | Script.SandboxUnavailable, never, R | R2> => {
  const { maxCalls = 200, maxResultLength } = options
  const maxMemoryBytes = Math.max(options.maxMemoryBytes ?? 128 * 1024 * 1024, leastMemoryBytes)
  const timeout = Duration.fromInputUnsafe(options.timeout ?? "1 minute")
  const catalog = Catalog.make(source, searchTool, signatureOf, options.rank)
  const turns = Semaphore.makeUnsafe(maxScripts)

  const runScript =
    (code: string, { awareness, guards, toolCallId, whole }: Route): Prepared["run"] =>
    (callOptions) => {
      const callTool = (name: string, args: unknown) =>
        Effect.flatMap(
          catalog.prepare(runCode, name, args, callOptions, {
            guards,
            toolCallId,
            whole: whole ?? new Map(),
            ask: askOutside(name),
            // The script was written before any loss that one of its calls meets.
            awareness: awareness && { ...awareness }
          }),
          ({ run }) => run(callOptions)
        )
      const limits = { maxCalls, maxMemoryBytes, maxResultLength: maxResultLength ?? (whole ? 2 ** 24 : 20_000) }
      return turns.withPermits(1)(Script.run(code, limits, timeout, callTool))
    }

  const prepare: Core["prepare"] = (name, args, callOptions, route) => {
    if (name === searchTool.name) return catalog.search(args, route)
    if (name !== runCode.name) return catalog.prepare(runCode, name, args, callOptions, behind(route))
    return catalog.withArguments(
      runCode,
      args,
      route,
      ({ code, tool }: { readonly code: string; readonly tool?: string }) =>
        tool
          ? catalog.prepare(runCode, tool, parseJson(code, code, parseExact), callOptions, behind(route))
          : catalog.own(runCode, args, route, runScript(code, behind(route)))
    )
  }

  return sourceOf(source.name, {
    list: (route) => catalog.listFixed(own, route),
    watch: () => Stream.concat(Stream.make(own), Stream.fromEffect(Effect.never)),
    prepare,
    call: (name, args, callOptions, route) =>
      Effect.flatMap(prepare(name, args, callOptions, route), ({ run }) => run(callOptions))
  })
}
