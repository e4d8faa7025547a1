/**
 * Tool calls that stop where they need a person, for a host that cannot hold a call open while it waits.
 *
 * On 2026-07-28 a call that needs a form gives plain JSON, which any client of that server can resume, also in another
 * process. An older server keeps its call open, so there `start` puts forms to `onElicit` and always gives the result.
 */
import type * as Effect from "#effect/Effect"
import type { NoInfer } from "#effect/Types"
import { Opaque } from "#base/opaque"
import type { McpError } from "effect-mcp-client/McpError"
import type { ElicitParams, ElicitResult, JsonObject } from "effect-mcp-client/McpSchema"
import * as Pausing from "./internal/features/pausing.js"
import type { CallOptions, McpClient } from "./McpClient.js"

export { InvalidAnswer, type Paused, type Step } from "./internal/features/pausing.js"

/** Calls a tool, up to its result or to the first round of input that has a form. */
export const start = <E = never, R = never>(
  client: McpClient,
  name: string,
  args?: JsonObject,
  options?: CallOptions<E, R>
): Effect.Effect<Pausing.Step, McpError | NoInfer<E>, NoInfer<R>> => client[Opaque].pausing.start(name, args, options)

/** Goes on with a call, given an answer under each key of its `forms`. The answers are checked before anything is sent. */
export const resume = <E = never, R = never>(
  client: McpClient,
  paused: Pausing.Paused,
  answers: { readonly [key: string]: ElicitResult },
  options?: CallOptions<E, R>
): Effect.Effect<Pausing.Step, McpError | Pausing.InvalidAnswer | NoInfer<E>, NoInfer<R>> =>
  client[Opaque].pausing.resume(paused, answers, options)

/** Checks an answer as the client will, and gives it with the form's defaults filled in. It works on every revision. */
export const check = (form: ElicitParams, answer: ElicitResult): Effect.Effect<ElicitResult, Pausing.InvalidAnswer> =>
  Pausing.check(form, answer)
