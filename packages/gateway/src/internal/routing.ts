/** Refuses a request whose headers say other than its message, since a proxy in front may have acted on those. */
import * as Effect from "#effect/Effect"
import * as Base64 from "#effect/encoding/Base64"
import * as Result from "#effect/Result"
import { uint8ArrayToString } from "uint8array-extras"
import { asObject, childOf, isObject, type JsonObject } from "#base/json"
import { statelessVersion, versions } from "#protocol/revisions"
import { paramHeaderPlan, paramHeaders, routingHeaders } from "#protocol/routing"
import { type HttpRequest, type HttpResponse, json, messagesIn, refusal } from "#server/streamable"
import * as Rpc from "effect-mcp-client/jsonrpc/Rpc"

/** The `inputSchema` of a tool. */
export type Definition = (tool: string) => Effect.Effect<JsonObject | undefined>

/** Null for Base64 that cannot be read. */
const decoded = (value: string | undefined): string | null | undefined => {
  const encoded = /^=\?base64\?(.*)\?=$/.exec(value?.trim() ?? "")?.[1]
  if (encoded === undefined) return value?.trim()
  const bytes =
    /^([A-Za-z\d+/]{4})*([A-Za-z\d+/]{2}(==|[A-Za-z\d+/]=))?$/.test(encoded) &&
    Result.getOrUndefined(Base64.decode(encoded))
  return bytes ? uint8ArrayToString(bytes) : null
}

export const mismatchOf = (
  { body, headers }: HttpRequest,
  definitionOf: Definition
): Effect.Effect<HttpResponse | undefined> =>
  Effect.gen(function* () {
    const named = headers["mcp-protocol-version"]
    const [message] =
      named === undefined || named === statelessVersion || !("mcp-session-id" in headers) ? messagesIn(body) : []
    const expected = message?._tag === "Request" ? routingHeaders(message.method, message.params) : undefined
    if (message?._tag !== "Request" || expected === undefined) {
      if (message?._tag === "Request" && named === statelessVersion && message.method !== "initialize")
        return json(400, Rpc.error(message.id, Rpc.invalidParams("_meta needs the protocol version")))
      return named === undefined || versions.some((one) => one === named)
        ? undefined
        : refusal(400, "Unsupported protocol version")
    }
    const { _meta, arguments: args, name } = asObject(message.params)
    if (!isObject(childOf(_meta, "io.modelcontextprotocol/clientCapabilities")))
      return json(400, Rpc.error(message.id, Rpc.invalidParams("_meta needs the client's capabilities")))
    const schema = message.method === "tools/call" ? yield* definitionOf(String(name)) : undefined
    const plan = (schema && Result.getOrUndefined(paramHeaderPlan(schema))) ?? []
    const mirrored = paramHeaders(plan, args)
    const wanted = [...Object.entries(expected), ...plan.map(({ header }) => [header, mirrored[header]] as const)]
    const wrong = wanted.find(([header, value]) => decoded(headers[header.toLowerCase()]) !== decoded(value))
    return (
      wrong &&
      json(400, Rpc.error(message.id, { code: -32020, message: `The ${wrong[0]} header does not fit the message` }))
    )
  })
