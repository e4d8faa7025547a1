/** The server's requests for input. The same answers serve a request of the handshake era and a round of input. */
import * as Effect from "#effect/Effect"
import type { JsonObject } from "#base/json"
import type * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import type { InvalidPayload } from "effect-mcp-client/McpError"
import type { ClientCapabilities } from "effect-mcp-client/McpSchema"
import type { Host } from "./context.js"
import { elicit } from "./elicitation.js"
import type { Options } from "./options.js"
import * as Roots from "./roots.js"
import { sample } from "./sampling.js"

/** Its failure is the error to reply with, and holds nothing of the host's. */
export type Answer = Effect.Effect<JsonObject & { readonly _meta?: JsonObject | undefined }, Rpc.ErrorObject>

export interface Inputs {
  readonly capabilities: ClientCapabilities
  /** Gives nothing where the user gave no handler for the method. */
  readonly answer: (method: string, params: unknown, takesOneBlock?: boolean) => Answer | undefined
}

export const make = <R>(host: Host, options: Options<R>): Effect.Effect<Inputs, InvalidPayload, R> =>
  Effect.gen(function* () {
    const { onElicit, onSample, roots } = options
    const context = yield* Effect.context<R>()
    const capabilities: ClientCapabilities = {
      ...(onElicit && { elicitation: { form: {}, url: {} } }),
      ...(onSample && { sampling: { tools: {} } }),
      ...(roots && { roots: { listChanged: Roots.canChange(roots) } }),
      ...options.capabilities
    }
    if (roots) yield* Roots.check(host, roots)

    /** Gives nothing if the handler fails. Why it did is for the host's log alone. */
    const guarded =
      <P, A>(
        option: string,
        handler: (params: P, context: { readonly server: string }) => Effect.Effect<A, unknown, R>
      ) =>
      (params: P): Effect.Effect<A | undefined> =>
        Effect.suspend(() => handler(params, { server: host.name })).pipe(
          Effect.provide(context),
          Effect.catchCause((cause) => {
            host.report("Refused", `${option} failed, so the server's request was refused`)
            return Effect.as(Effect.logWarning(`${option} failed for ${host.name}`, cause), undefined)
          })
        )

    return {
      capabilities,
      answer: (method, params, takesOneBlock = false) => {
        switch (method) {
          case "elicitation/create":
            return onElicit && elicit(host, capabilities, guarded("onElicit", onElicit), params)
          case "sampling/createMessage":
            return onSample && sample(host, capabilities, guarded("onSample", onSample), params, takesOneBlock)
          case "roots/list":
            return roots && Roots.list(host, roots)
          default:
            return undefined
        }
      }
    }
  })
