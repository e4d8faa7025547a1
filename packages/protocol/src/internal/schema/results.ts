/** Results that the client unwraps before a user sees them. */
import * as Schema from "#effect/Schema"
import { optionalField } from "#major/schema"
import { type JsonObject, optionalObject, optionalString, Strings, type WithMeta } from "./common.js"
import { hints, object, withFallback } from "./hints.js"
import { Implementation, ServerCapabilities } from "./lifecycle.js"
import { Completion } from "./prompts.js"

const capabilities = withFallback(ServerCapabilities, () => ({}))
const serverInfo = Schema.optional(Implementation)

/** How long a result may be reused, and by whom. A hint that does not fit is dropped: the result is then not cached. */
export interface Cacheable {
  readonly ttlMs?: number | undefined
  readonly cacheScope?: "public" | "private" | undefined
}
const droppable = hints({ lenient: true })
const cacheable = {
  ttlMs: optionalField(Schema.Number, droppable),
  cacheScope: optionalField(Schema.Literals(["public", "private"]), droppable)
}

/** Only a bad `protocolVersion` fails it. That is any string, so that an unknown one can be named in the error. */
export interface InitializeResult extends WithMeta {
  readonly protocolVersion: string
  readonly capabilities: ServerCapabilities
  readonly serverInfo?: Implementation | undefined
  readonly instructions?: string | undefined
}
export const InitializeResult: Schema.Codec<InitializeResult> = object(
  { protocolVersion: Schema.String, capabilities, serverInfo, instructions: optionalString, _meta: optionalObject },
  { lenient: true }
)

/** Only a bad `supportedVersions` fails it: that is how it differs from an older server's catch-all answer. */
export interface DiscoverResult extends Cacheable {
  readonly supportedVersions: ReadonlyArray<string>
  readonly capabilities: ServerCapabilities
  readonly instructions?: string | undefined
  readonly _meta?: { readonly "io.modelcontextprotocol/serverInfo"?: Implementation | undefined } | undefined
}
export const DiscoverResult: Schema.Codec<DiscoverResult> = object(
  {
    supportedVersions: Strings,
    capabilities,
    instructions: optionalString,
    ...cacheable,
    _meta: Schema.optional(object({ "io.modelcontextprotocol/serverInfo": serverInfo }))
  },
  { lenient: true }
)

/** A page of any list. Its items stay unread, under the list's own key, so that each can fail alone. */
export interface Page extends Cacheable, JsonObject {
  readonly nextCursor?: string | undefined
}
export const Page: Schema.Codec<Page> = object({ nextCursor: optionalString, ...cacheable })

export interface CompleteResult {
  readonly completion: Completion
}
export const CompleteResult: Schema.Codec<CompleteResult> = object({ completion: Completion })

/** A request inside a result. Its `params` are read once its method has chosen a handler. */
export interface InputRequest {
  readonly method: string
  readonly params?: JsonObject | undefined
}

export interface InputRequiredResult {
  readonly inputRequests?: { readonly [key: string]: InputRequest } | undefined
  /** Opaque: it goes back exactly as it came. */
  readonly requestState?: string | undefined
}
export const InputRequiredResult: Schema.Codec<InputRequiredResult> = object({
  inputRequests: Schema.optional(
    Schema.Record(Schema.String, object({ method: Schema.String, params: optionalObject }))
  ),
  requestState: optionalString
})
