/**
 * Tool calls that stop where they need a person or a long wait, for a host that cannot hold a call open meanwhile.
 *
 * A call that waits for approval, for a form or for a task is plain JSON, and can go on in another process. Each step
 * passes all of the source's hooks. A server from before 2026-07-28 keeps its call open during a form, so its forms go to
 * `onElicit`.
 *
 * A paused call holds the arguments, the server's state and what has been approved. A hook that is under way when its
 * call pauses is interrupted, and starts again at the next step. There, a `run` that had finished gives its result
 * again and sends nothing. A malformed answer fails with `InvalidAnswer` before anything is sent, so a page can ask
 * again.
 */
import * as Effect from "#effect/Effect"
import type { NoInfer } from "#effect/Types"
import { Opaque } from "#base/opaque"
import { snapshotOf } from "#base/snapshot"
import { notSent } from "#jsonrpc/errors"
import type { CallOptions, McpClient } from "effect-mcp-client/McpClient"
import type { McpError } from "effect-mcp-client/McpError"
import type { ElicitParams, ElicitResult, JsonObject, Tool } from "effect-mcp-client/McpSchema"
import { unnamed } from "./internal/calls/call.js"
import type { Foreign } from "./internal/calls/foreign.js"
import { checkAll, checkOne, InvalidAnswer } from "./internal/paused/answers.js"
import {
  type AnyPaused,
  type AnyStep,
  decodePaused,
  type Paused,
  stateOf,
  type Step
} from "./internal/paused/format.js"
import { madeElsewhere, run } from "./internal/paused/run.js"
import type { McpToolSource } from "./internal/source.js"

export { type AnyPaused, type AnyStep, InvalidAnswer, type Paused, type Step }

/** The options of a call, and whether to wait for its task. */
export interface Options<E = never, R = never> extends CallOptions<E, R> {
  /**
   * With `false`, the call becomes a task if the server will make one, and gives `Running`. Defaults to `true`. On a
   * client, either value also lets the call wait for approval.
   */
  readonly waitForTask?: boolean | undefined
}

/**
 * Calls a tool on a client, up to its result or to the first round of input that has a form.
 *
 * ```ts
 * const step = yield* McpInput.start(mcp, "book", { city: "Oslo" })
 * if (step._tag === "InputRequired") yield* McpInput.resume(mcp, step.paused, answers)
 * ```
 */
export function start<E = never, R = never>(
  client: McpClient,
  name: string,
  args?: JsonObject,
  options?: CallOptions<E, R> & { readonly waitForTask?: undefined }
): Effect.Effect<Step, McpError | NoInfer<E>, NoInfer<R>>
/** Calls a tool on any source, up to its result or to the first thing that it has to wait for. */
export function start<T extends Tool, E = never, ListE = never, R = never, E2 = never, R2 = never>(
  source: McpToolSource<T, E, ListE, R>,
  name: string,
  args?: JsonObject,
  options?: Options<E2, R2>
): Effect.Effect<AnyStep, McpError | NoInfer<E | ListE | E2>, NoInfer<R | R2>>
export function start(
  source: Foreign,
  name: string,
  args?: JsonObject,
  options?: Options<unknown, unknown>
): Effect.Effect<AnyStep, unknown, unknown> {
  const waitForTask = options?.waitForTask ?? (Opaque in source ? undefined : true)
  return Effect.suspend(() =>
    run(source, { via: { name, args: snapshotOf(args) }, responses: {}, waitForTask }, false, options)
  )
}

const goOn = <E, R>(
  source: Foreign,
  stored: unknown,
  answers: unknown,
  isApproved: boolean,
  options: CallOptions<unknown, unknown> | undefined
): Effect.Effect<AnyStep, E | McpError | InvalidAnswer, R> =>
  Effect.gen(function* () {
    const here = source.name ?? unnamed
    const paused = yield* Effect.mapError(Effect.fromResult(decodePaused(stored, () => {})), ({ path, reason }) =>
      notSent(here, "tools/call", ["paused", ...path], reason)
    )
    if (paused.waitForTask === undefined && paused.server !== here) return yield* madeElsewhere(here, paused.server)
    const state = stateOf(paused)
    const responses = { ...state.responses, ...(yield* checkAll(paused.forms, answers)) }
    const approved = isApproved && paused.approval ? [...(state.approved ?? []), paused.approval.id] : state.approved
    return yield* run<E, R>(source, { ...state, responses, approved }, true, options)
  })

/**
 * Goes on with a call that a person has approved. It passes every hook again, and a refusal still refuses. It runs what
 * was shown, or fails with `ToolChanged`.
 */
export const approve = <T extends Tool, E = never, ListE = never, R = never, E2 = never, R2 = never>(
  source: McpToolSource<T, E, ListE, R>,
  paused: AnyPaused,
  options?: CallOptions<E2, R2>
): Effect.Effect<AnyStep, McpError | InvalidAnswer | NoInfer<E | ListE | E2>, NoInfer<R | R2>> =>
  goOn(source, paused, {}, true, options)

/** Goes on with a call, given an answer under each key of its `forms`. The answers are checked before anything is sent. */
export function resume<E = never, R = never>(
  client: McpClient,
  paused: Paused,
  answers: { readonly [key: string]: ElicitResult },
  options?: CallOptions<E, R>
): Effect.Effect<Step, McpError | InvalidAnswer | NoInfer<E>, NoInfer<R>>
/** Goes on with a call on any source. One that is `Running` needs no answers: this looks at its task again. */
export function resume<T extends Tool, E = never, ListE = never, R = never, E2 = never, R2 = never>(
  source: McpToolSource<T, E, ListE, R>,
  paused: AnyPaused,
  answers?: { readonly [key: string]: ElicitResult },
  options?: CallOptions<E2, R2>
): Effect.Effect<AnyStep, McpError | InvalidAnswer | NoInfer<E | ListE | E2>, NoInfer<R | R2>>
export function resume(
  source: Foreign,
  paused: AnyPaused,
  answers?: unknown,
  options?: CallOptions<unknown, unknown>
): Effect.Effect<AnyStep, unknown, unknown> {
  return goOn(source, paused, answers, false, options)
}

/** Checks an answer as the client will, and gives it with the form's defaults filled in. It works on every revision. */
export const check = (form: ElicitParams, answer: ElicitResult): Effect.Effect<ElicitResult, InvalidAnswer> =>
  checkOne(form, answer)
