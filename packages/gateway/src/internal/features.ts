/** Each request of a client, as a call to what the gateway serves. */
import * as Effect from "#effect/Effect"
import * as Predicate from "#effect/Predicate"
import * as Schema from "#effect/Schema"
import { asObject, isObject, type JsonObject } from "#base/json"
import { describe } from "#server/connection"
import type { Context } from "#server/context"
import { capabilityMissing, type ListName, type Reply } from "#server/era"
import { unknownResource } from "#server/revisions"
import type { Features } from "#server/state"
import * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import { CapabilityMissing, RemoteError } from "effect-mcp-client/McpError"
import { AmbiguousResource } from "effect-mcp-client/McpHub"
import { type CallToolResult, CompleteParams, type ProtocolVersion, type Tool } from "effect-mcp-client/McpSchema"
import type { Backing, Options } from "./backing.js"
import * as Shapes from "./shapes.js"
import { named, type Uris } from "./uris.js"

export interface Parts {
  readonly listTools: Effect.Effect<ReadonlyArray<Tool>, unknown>
  readonly callTool: (name: string, args: JsonObject, options: Options) => Effect.Effect<CallToolResult, unknown>
  readonly backing: Backing | undefined
  readonly uris: Uris
  readonly explain: (error: unknown) => string
  /** Has the changes of a list announced from now on. */
  readonly follow: (list: ListName) => Effect.Effect<void>
}

const hasTag = (error: unknown, ...tags: ReadonlyArray<string>): boolean =>
  tags.some((tag) => Predicate.isTagged(error, tag))

/** These concern the way to that server, and would mislead a client about its own. */
const ownCodes = new Set([-32020, -32022, -32042, Rpc.ErrorCode.MethodNotFound])

/** A server's questions go to the client whose call it is, if that takes them. */
const optionsOf = ({ capabilities, elicit, meta, progress, sample }: Context): Options => ({
  meta: Shapes.metaOf(meta),
  onProgress: meta.progressToken === undefined ? undefined : progress,
  onElicit: capabilities.elicitation ? (params, { key }) => elicit(params, key) : undefined,
  onSample: capabilities.sampling ? (params, { key }) => sample(params, key) : undefined
})

export const make = ({ backing, callTool, explain, follow, listTools, uris }: Parts): Features["handle"] => {
  /** The errors that are the request's own fault, or that its server has given. */
  const refusalOf = (error: unknown, protocol: ProtocolVersion): Rpc.ErrorObject | undefined => {
    if (error instanceof RemoteError && !ownCodes.has(error.code))
      return { code: error.code, message: error.remoteMessage, data: error.data }
    if (error instanceof CapabilityMissing && error.side === "client" && protocol === "2026-07-28")
      return capabilityMissing(Object.fromEntries(error.capability.split(", ").map((name) => [name, {}])))
    if (error instanceof AmbiguousResource)
      return Rpc.invalidParams(
        `Several servers have it. Read one of: ${error.servers.map((one) => named(one, error.uri)).join(", ")}`
      )
    return hasTag(error, "UnknownTool", "UnknownPrompt") ? Rpc.invalidParams(describe(error)) : undefined
  }

  const errorOf =
    (protocol: ProtocolVersion, uri?: string) =>
    (error: unknown): Rpc.ErrorObject =>
      uri !== undefined &&
      (hasTag(error, "UnknownResource") || (error instanceof RemoteError && [-32002, -32602].includes(error.code)))
        ? unknownResource(protocol, uri)
        : (refusalOf(error, protocol) ?? Rpc.internalError(explain(error)))

  const call = (name: string, args: JsonObject, context: Context, protocol: ProtocolVersion): Reply =>
    Effect.matchEffect(callTool(name, args, optionsOf(context)), {
      onSuccess: (result) => Effect.succeed(Shapes.toolResult(protocol, result)),
      // A model reads a result, and so learns that this server is down while the others work.
      onFailure: (error) => {
        const refusal = refusalOf(error, protocol)
        return refusal
          ? Effect.fail(refusal)
          : Effect.succeed({ isError: true, content: [{ type: "text", text: explain(error) }] })
      }
    })

  const ask = (
    from: Backing,
    method: string,
    params: JsonObject,
    options: Options,
    protocol: ProtocolVersion
  ): Effect.Effect<JsonObject, unknown> | Rpc.ErrorObject => {
    const list = (name: ListName, key: string, items: Effect.Effect<ReadonlyArray<object>, unknown>) =>
      Effect.map(Effect.andThen(follow(name), items), (all) => ({
        [key]: all.map((one) => Shapes.item(protocol, one))
      }))
    const { name, uri } = params
    switch (method) {
      case "prompts/list":
        return list("prompts", "prompts", from.listPrompts())
      case "resources/list":
        return list(
          "resources",
          "resources",
          Effect.map(from.listResources(), (all) => uris.listed(all, "uri"))
        )
      case "resources/templates/list":
        return list(
          "resources",
          "resourceTemplates",
          Effect.map(from.listResourceTemplates(), (all) => uris.listed(all, "uriTemplate"))
        )
      case "prompts/get": {
        if (typeof name !== "string") return Rpc.invalidParams("It needs a name")
        const args = Object.fromEntries(
          Object.entries(asObject(params.arguments)).map(([key, is]) => [key, String(is)])
        )
        return Effect.map(from.getPrompt(name, args, options), (result) => ({
          ...Shapes.passed(result),
          messages: result.messages.map(({ content, role }) => ({ role, content: Shapes.block(protocol, content) }))
        }))
      }
      case "resources/read": {
        if (typeof uri !== "string") return Rpc.invalidParams("It needs a uri")
        const place = uris.placeOf(uri)
        return Effect.map(from.readResource(place.uri, { ...options, server: place.server }), (result) => ({
          ...Shapes.passed(result),
          contents: result.contents.map((one) => (one.uri === place.uri ? { ...one, uri } : one))
        }))
      }
      case "completion/complete": {
        if (!Schema.is(CompleteParams)(params)) return Rpc.invalidParams("It needs a ref and an argument")
        const { argument, context, ref } = params
        const place = ref.type === "ref/resource" ? uris.placeOf(ref.uri) : undefined
        const asked = { argument, context, ref: place ? { ...ref, uri: place.uri } : ref }
        return from.complete(asked, { ...options, server: place?.server }).pipe(
          Effect.catchIf(
            (error) => error instanceof CapabilityMissing,
            () => Effect.succeed({ values: [] })
          ),
          Effect.map((completion) => ({ completion }))
        )
      }
      default:
        return Rpc.methodNotFound()
    }
  }

  return ({ method, params }, context, protocol) => {
    const { arguments: args = {}, cursor, name, uri } = params
    if (method.endsWith("/list") && (cursor ?? undefined) !== undefined)
      return Effect.fail(Rpc.invalidParams("Unknown cursor"))
    if (method === "tools/call") {
      return typeof name === "string" && (isObject(args) || args === null)
        ? call(name, args ?? {}, context, protocol)
        : Effect.fail(Rpc.invalidParams("It needs a name, and an object as its arguments"))
    }
    if (method === "tools/list") {
      return Effect.mapBoth(Effect.andThen(follow("tools"), listTools), {
        onSuccess: (tools) => ({ tools: tools.map((tool) => Shapes.tool(protocol, tool)) }),
        onFailure: errorOf(protocol)
      })
    }
    const asked = backing ? ask(backing, method, params, optionsOf(context), protocol) : Rpc.methodNotFound()
    return Effect.isEffect(asked)
      ? Effect.mapError(asked, errorOf(protocol, typeof uri === "string" ? uri : undefined))
      : Effect.fail(asked)
  }
}
