/** The tools of the one server that is named, or else of a whole config. Only the latter loads the hub. */
import * as Effect from "#effect/Effect"
import type { Scope } from "#effect/Scope"
import * as Failure from "../Failure.js"
import type { Platform } from "../platform.js"
import type { Options } from "../server/client.js"
import * as Connection from "../server/connect.js"
import { type AcrossFlags, isAcross } from "../usage/flags.js"
import { namesOf, noSuch } from "../usage/suggest.js"
import type { Found, Gathered } from "./types.js"

type Outcome<A> = Effect.Effect<A, Failure.Failure | Failure.LibraryError, Platform | Scope>

const settled = Effect.promise(() => import("./settled.js"))

export const gather = (flags: AcrossFlags, options?: Options): Outcome<Gathered> =>
  Effect.gen(function* () {
    if (isAcross(flags)) return yield* (yield* settled).gather(flags, options)
    const { mask, mcp, tools: source } = yield* Connection.open(flags, options)
    return {
      source,
      tools: yield* source.listTools(),
      instructions: Effect.map(mcp.server, ({ instructions = "" }) => new Map([["", instructions]])),
      mask: (_, text) => mask(text),
      failures: []
    }
  })

/** The failures as `--json` shows them. A single server has none. */
export const failuresOf = (flags: AcrossFlags, { failures }: Gathered): { readonly failures?: ReadonlyArray<object> } =>
  isAcross(flags) ? { failures: failures.map(({ failure, server }) => ({ server, ...Failure.toJson(failure) })) } : {}

/** With `noValidate`, a server that is named need not list the tool. */
export const find = (
  name: string,
  flags: AcrossFlags & { readonly noValidate: boolean },
  options: Options
): Outcome<Found> =>
  Effect.gen(function* () {
    if (isAcross(flags)) return yield* (yield* settled).find(name, flags, options)
    const { mask, mcp, permits } = yield* Connection.open(flags, options)
    const listed = yield* flags.noValidate ? Effect.orElseSucceed(mcp.listTools(), () => []) : mcp.listTools()
    const tool = listed.find((one) => one.name === name) ?? (flags.noValidate ? { name, inputSchema: {} } : undefined)
    // An allow list keeps out a mistyped name too, which is better answered with a suggestion.
    if (tool === undefined) return yield* Failure.usage(noSuch("tool", name, namesOf(listed.filter(permits))))
    if (!permits(tool)) return yield* Failure.usage(`The config entry of ${mcp.name} turns off the tool "${name}".`)
    return { tool, call: (args, own) => mcp.callTool(name, args, own), mask }
  })
