/** The server's requests for input. The same answers serve a request of the handshake era and a round of input. */
import * as Effect from "#effect/Effect"
import { logWarning } from "#base/tracing"
import type { ErrorObject } from "effect-mcp-client/jsonrpc/Rpc"
import { InputRefused, type InvalidPayload } from "effect-mcp-client/McpError"
import type {
  ClientCapabilities,
  CreateMessageParams,
  CreateMessageResult,
  ElicitParams,
  ElicitResult
} from "effect-mcp-client/McpSchema"
import * as Allowance from "./allowance.js"
import type { Answer } from "./answer.js"
import type { ClientContext } from "./context.js"
import { elicit } from "./elicitation.js"
import type { Handler, Options } from "./options.js"
import * as Roots from "./roots.js"
import { keepingReason, sample } from "./sampling.js"

export type FormHandler = (params: ElicitParams, key?: string) => Effect.Effect<ElicitResult, unknown>

/** The handlers of one call, with its caller's services. */
export interface Own {
  readonly onElicit?: FormHandler | undefined
  readonly onSample?:
    | ((params: CreateMessageParams, key?: string) => Effect.Effect<CreateMessageResult, unknown>)
    | undefined
}

/** The failure of an answer whose handler took longer than `inputTimeout`. */
export const tooLate: ErrorObject = { code: -1, message: "nobody answered within `inputTimeout`" }

/** The error of a call whose server was given `error` in place of an answer to `input`. */
export const inputRefused = (server: string, method: string, input: string, error: ErrorObject): InputRefused =>
  new InputRefused({
    server,
    method,
    input,
    reason: error.message,
    ...(error === tooLate && { option: "inputTimeout" })
  })

export const withForms = (capabilities: ClientCapabilities): ClientCapabilities => ({
  elicitation: { form: {}, url: {} },
  ...capabilities
})

export interface Inputs {
  readonly capabilities: ClientCapabilities
  /** A client that offers no sampling has none, and its calls pay nothing for it. */
  readonly allowance: Allowance.Allowance | undefined
  /** Gives nothing where the user gave no handler for the method. */
  readonly answer: (method: string, params: unknown, own?: Own, key?: string) => Answer | undefined
}

const keyed = <P, A>(handler: ((params: P, key?: string) => A) | undefined, key: string | undefined) =>
  handler && ((params: P) => handler(params, key))

export const make = <R>(context: ClientContext, options: Options<R>): Effect.Effect<Inputs, InvalidPayload, R> =>
  Effect.gen(function* () {
    const { onElicit, onSample, roots } = options
    const services = yield* Effect.context<R>()
    const capabilities: ClientCapabilities = {
      // oxlint-disable-next-line typescript/no-misused-spread -- plain data
      ...(onElicit && withForms({})),
      ...(onSample && { sampling: { tools: {} } }),
      ...(roots && { roots: { listChanged: Roots.canChange(roots) } }),
      // oxlint-disable-next-line typescript/no-misused-spread -- plain data
      ...options.capabilities
    }
    if (roots) yield* Roots.check(context, roots)

    const withServices =
      <P, A>(handler: Handler<P, A, R>) =>
      (params: P): Effect.Effect<A, unknown> =>
        Effect.provide(
          Effect.suspend(() => handler(params, { server: context.name })),
          services
        )

    /** Gives nothing if the handler fails. Why it did is for the host's log alone. */
    const guarded =
      <P, A>(option: string, handler: (params: P) => Effect.Effect<A, unknown>) =>
      (params: P): Effect.Effect<A | undefined> =>
        handler(params).pipe(
          Effect.catchCause((cause) => {
            context.report("Refused", `${option} failed, so the server's request was refused`)
            return Effect.as(logWarning(`${option} failed for ${context.name}`, cause), undefined)
          })
        )

    const inTime = (answer: Answer): Answer =>
      Effect.timeoutOrElse(Effect.interruptible(answer), {
        duration: context.inputTimeout,
        orElse: () => Effect.fail(tooLate)
      })

    return {
      capabilities,
      allowance: (onSample ?? capabilities.sampling) && Allowance.make(context.limits.maxSamples),
      answer: (method, params, own, key) => {
        switch (method) {
          case "elicitation/create": {
            const handler = keyed(own?.onElicit, key) ?? (onElicit && withServices(onElicit))
            const declared = own?.onElicit ? withForms(capabilities) : capabilities
            return handler && inTime(elicit(context, declared, guarded("onElicit", handler), params))
          }
          case "sampling/createMessage": {
            const handler = keyed(own?.onSample, key) ?? (onSample && withServices(onSample))
            return handler && inTime(sample(context, capabilities, guarded("onSample", keepingReason(handler)), params))
          }
          case "roots/list":
            return roots && Roots.list(context, roots)
          default:
            return undefined
        }
      }
    }
  })
