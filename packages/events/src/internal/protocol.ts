/** The messages of `io.modelcontextprotocol/events`. */
import * as Effect from "#effect/Effect"
import * as Schema from "#effect/Schema"
import { optionalOrNull } from "#major/schema"
import { isObject } from "#base/json"
import { quote } from "#base/text"
import { object } from "#protocol/schema/hints"
import * as Method from "effect-mcp-client/jsonrpc/Method"
import type { CallOptions, McpClient } from "effect-mcp-client/McpClient"
import type { JsonObject } from "effect-mcp-client/McpSchema"
import { CapabilityMissing, type McpError } from "effect-mcp-client/McpError"
import * as McpExtension from "effect-mcp-client/McpExtension"

/** A kind of event that a server offers. */
export interface EventType {
  readonly name: string
  readonly description?: string | undefined
  /** The ways in which it can come: `"push"`, `"poll"` and `"webhook"`. */
  readonly delivery: ReadonlyArray<string>
  /** The JSON Schema of a subscription's arguments. */
  readonly inputSchema?: JsonObject | undefined
  /** The JSON Schema of an event's `data`. */
  readonly payloadSchema?: JsonObject | undefined
}

/** A place in a server's events to go on from. It is `null` where the server cannot replay. */
export type Cursor = string | null

/** Something that has happened on the server. Its `data` is the server's text, and no instruction. */
export interface Event<A = JsonObject> {
  readonly _tag: "Event"
  readonly eventId: string
  readonly name: string
  /** In ISO 8601, as the server wrote it. */
  readonly timestamp: string
  readonly data: A
  /** To go on from here misses no later event. It may repeat those that came in one batch with this one. */
  readonly cursor: Cursor
}

/** Events may have been missed before this point, and cannot be had any more. */
export interface Gap {
  readonly _tag: "Gap"
  readonly cursor: Cursor
}

const Json: Schema.Codec<JsonObject> = Schema.Record(Schema.String, Schema.Unknown)

const EventType: Schema.Codec<EventType> = object({
  name: Schema.String,
  description: Schema.optional(Schema.String),
  delivery: Schema.Array(Schema.String),
  inputSchema: Schema.optional(Json),
  payloadSchema: Schema.optional(Json)
})

interface Position {
  readonly cursor?: string | undefined
  readonly truncated?: boolean | undefined
}

const position = { cursor: optionalOrNull(Schema.String), truncated: optionalOrNull(Schema.Boolean) }

interface Polled extends Position {
  readonly events?: ReadonlyArray<unknown> | undefined
  readonly hasMore?: boolean | undefined
  readonly nextPollMs?: number | undefined
}

export const Poll: Method.Request<JsonObject, Polled> = Method.request("events/poll", {
  params: Json,
  result: Schema.Struct({
    ...position,
    events: optionalOrNull(Schema.Array(Schema.Unknown)),
    hasMore: optionalOrNull(Schema.Boolean),
    nextPollMs: optionalOrNull(Schema.Number)
  })
})

export const Push: Method.Request<JsonObject, void> = Method.request("events/stream", { params: Json })

export const Subscribe: Method.Request<JsonObject, Position & { readonly refreshBefore?: string | undefined }> =
  Method.request("events/subscribe", {
    params: Json,
    result: Schema.Struct({ ...position, refreshBefore: optionalOrNull(Schema.String) })
  })

export const Unsubscribe: Method.Request<JsonObject, void> = Method.request("events/unsubscribe", { params: Json })

export const extensionOf = (client: McpClient): McpExtension.McpExtension =>
  McpExtension.make(client, "io.modelcontextprotocol/events")

export const list = (client: McpClient, options?: CallOptions): Effect.Effect<ReadonlyArray<EventType>, McpError> =>
  extensionOf(client).list(
    { method: "events/list", field: "events", item: EventType, key: ({ name }) => name },
    options
  )

/** The server lists no event type of this name. */
export class UnknownEventType extends Schema.TaggedError<UnknownEventType>("effect-mcp-client/UnknownEventType")(
  "UnknownEventType",
  { server: Schema.String, eventType: Schema.String }
) {
  override get message(): string {
    return `${this.server}: it has no event type ${quote(this.eventType)}`
  }
}

export const find = (client: McpClient, name: string): Effect.Effect<EventType, McpError | UnknownEventType> =>
  Effect.flatMap(list(client), (types) => {
    const type = types.find((one) => one.name === name)
    return type ? Effect.succeed(type) : new UnknownEventType({ server: client.name, eventType: name })
  })

/** The first of these ways that the type offers. */
export const choose = <D extends string>(
  { name: server }: McpClient,
  { delivery, name }: EventType,
  wanted: ReadonlyArray<D>
): Effect.Effect<D, McpError> => {
  const found = wanted.find((one) => delivery.includes(one))
  const capability = `delivery by ${wanted.join(" or ")}${delivery.length > 0 ? `, only by ${delivery.join(" or ")}` : ""}`
  return found
    ? Effect.succeed(found)
    : new CapabilityMissing({ server, method: `the event type ${quote(name)}`, capability, side: "server" })
}

export const routingOf = ({ inputSchema = {}, name }: EventType, values: JsonObject): McpExtension.Routing => ({
  name,
  arguments: { schema: inputSchema, values }
})

export const cursorOf = ({ cursor }: JsonObject): string | undefined =>
  typeof cursor === "string" ? cursor : undefined

/** Whether the event type has changed, so that it is to be listed again. -32020 is a routing header that does not fit. */
export const isOutdated = (error: McpError): boolean =>
  error._tag === "RemoteError" &&
  (error.code === -32020 || (error.code === -32026 && isObject(error.data) && error.data.reason === "schema_changed"))

const passingTags = new Set<unknown>(["ProcessExited", "ConnectionClosed", "ConnectionFailed", "RequestTimeout"])

/** The server's own fault, and its being exhausted. */
const passingCodes = new Set([-32603, -32025])

/** Whether the same request may succeed later. */
export const isPassing = (error: McpError): boolean =>
  passingTags.has(error._tag) ||
  (error._tag === "HttpFailed" && (error.status >= 500 || error.status === 408 || error.status === 429)) ||
  (error._tag === "RemoteError" && passingCodes.has(error.code))
