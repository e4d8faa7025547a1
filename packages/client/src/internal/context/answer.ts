import * as Effect from "#effect/Effect"
import { describeIssue } from "#base/issue"
import type { JsonObject } from "#base/json"
import type { Decoder } from "#protocol/decode"
import * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import type { ClientContext } from "./context.js"

/** The answer to a server's request. Its failure is the error to reply with, and holds nothing of the host's. */
export type Answer = Effect.Effect<JsonObject & { readonly _meta?: JsonObject | undefined }, Rpc.ErrorObject>

export const decodeParams = <A>(
  context: ClientContext,
  decoder: Decoder<A>,
  method: string,
  params: unknown
): Effect.Effect<A, Rpc.ErrorObject> =>
  Effect.mapError(context.decode(decoder, method, params), (error) => Rpc.invalidParams(describeIssue(error)))
