/** The server's requests for input. The same answers serve a request of the handshake era and a round of input. */
import * as Effect from "#effect/Effect"
import type { InvalidPayload } from "effect-mcp-client/McpError"
import type { ClientCapabilities } from "effect-mcp-client/McpSchema"
import type { Answer } from "./answer.js"
import type { ClientContext } from "./context.js"
import { elicit } from "./elicitation.js"
import type { Options } from "./options.js"
import * as Roots from "./roots.js"
import { sample } from "./sampling.js"

export interface Inputs {
  readonly capabilities: ClientCapabilities
  /** Gives nothing where the user gave no handler for the method. */
  readonly answer: (method: string, params: unknown) => Answer | undefined
}

export const make = <R>(context: ClientContext, options: Options<R>): Effect.Effect<Inputs, InvalidPayload, R> =>
  Effect.gen(function* () {
    const { onElicit, onSample, roots } = options
    const services = yield* Effect.context<R>()
    const capabilities: ClientCapabilities = {
      ...(onElicit && { elicitation: { form: {}, url: {} } }),
      ...(onSample && { sampling: { tools: {} } }),
      ...(roots && { roots: { listChanged: Roots.canChange(roots) } }),
      ...options.capabilities
    }
    if (roots) yield* Roots.check(context, roots)

    /** Gives nothing if the handler fails. Why it did is for the host's log alone. */
    const guarded =
      <P, A>(
        option: string,
        handler: (params: P, context: { readonly server: string }) => Effect.Effect<A, unknown, R>
      ) =>
      (params: P): Effect.Effect<A | undefined> =>
        Effect.suspend(() => handler(params, { server: context.name })).pipe(
          Effect.provide(services),
          Effect.catchCause((cause) => {
            context.report("Refused", `${option} failed, so the server's request was refused`)
            return Effect.as(Effect.logWarning(`${option} failed for ${context.name}`, cause), undefined)
          })
        )

    return {
      capabilities,
      answer: (method, params) => {
        switch (method) {
          case "elicitation/create":
            return onElicit && elicit(context, capabilities, guarded("onElicit", onElicit), params)
          case "sampling/createMessage":
            return onSample && sample(context, capabilities, guarded("onSample", onSample), params)
          case "roots/list":
            return roots && Roots.list(context, roots)
          default:
            return undefined
        }
      }
    }
  })
