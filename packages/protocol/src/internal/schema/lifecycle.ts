/** Who each side is and what it can do. */
import * as Schema from "#effect/Schema"
import { annotate } from "#major/schema"
import { described, type Described, JsonObject, optionalBoolean, optionalObject, optionalString } from "./common.js"
import { hints, type Hints, object, withFallback } from "./hints.js"

/** A revision that this client speaks. The first four open with a handshake; 2026-07-28 is stateless. */
export type ProtocolVersion = "2024-11-05" | "2025-03-26" | "2025-06-18" | "2025-11-25" | "2026-07-28"
export const ProtocolVersion: Schema.Literals<
  readonly ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]
> = Schema.Literals(["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"])

/** What a client or server says it is. Nothing proves it, so show it and decide nothing by it. */
export interface Implementation extends Described {
  /** Empty when a server gives none. */
  readonly version: string
  readonly websiteUrl?: string | undefined
}
export const Implementation: Schema.Codec<Implementation> = object({
  ...described,
  version: withFallback(Schema.String, () => ""),
  websiteUrl: optionalString
})

/** Servers also declare a capability as `true`, or as `[]` where their language cannot tell that from `{}`. */
const declared: Hints = {
  orElse: (raw) => (raw === true || (Array.isArray(raw) && raw.length === 0) ? {} : undefined)
}
const flag = Schema.optional(annotate(JsonObject, hints(declared)))
const changing = Schema.optional(object({ listChanged: optionalBoolean }, declared))

/** What a server offers. A field that is present declares the feature, even as `{}`. */
export interface ServerCapabilities {
  /** With `listChanged`, here and below, the server announces changes to the list. */
  readonly tools?: { readonly listChanged?: boolean | undefined } | undefined
  readonly prompts?: { readonly listChanged?: boolean | undefined } | undefined
  /** With `subscribe`, single resources can be watched. */
  readonly resources?:
    | { readonly subscribe?: boolean | undefined; readonly listChanged?: boolean | undefined }
    | undefined
  readonly logging?: JsonObject | undefined
  /** Servers on 2024-11-05 may complete arguments without declaring it. */
  readonly completions?: JsonObject | undefined
  /** Tasks in their 2025-11-25 form. Later they are an extension. */
  readonly tasks?:
    | {
        readonly list?: JsonObject | undefined
        readonly cancel?: JsonObject | undefined
        readonly requests?: { readonly tools?: { readonly call?: JsonObject | undefined } | undefined } | undefined
      }
    | undefined
  /** Each extension's settings, by an id such as `io.modelcontextprotocol/skills`. */
  readonly extensions?: JsonObject | undefined
  /** Features outside the specification. */
  readonly experimental?: JsonObject | undefined
}
export const ServerCapabilities: Schema.Codec<ServerCapabilities> = object(
  {
    tools: changing,
    prompts: changing,
    resources: Schema.optional(object({ subscribe: optionalBoolean, listChanged: optionalBoolean }, declared)),
    logging: flag,
    completions: flag,
    tasks: Schema.optional(
      object({
        list: flag,
        cancel: flag,
        requests: Schema.optional(object({ tools: Schema.optional(object({ call: flag })) }))
      })
    ),
    extensions: optionalObject,
    experimental: optionalObject
  },
  { lenient: true, orElse: () => ({}) }
)

/** What a client offers. It follows from the handlers that the client was given. */
export interface ClientCapabilities {
  readonly roots?: { readonly listChanged?: boolean | undefined } | undefined
  /** `tools` admits requests that offer the model tools; `context` admits `includeContext`. */
  readonly sampling?: { readonly context?: JsonObject | undefined; readonly tools?: JsonObject | undefined } | undefined
  /** The modes on offer. With neither, it means forms. */
  readonly elicitation?: { readonly form?: JsonObject | undefined; readonly url?: JsonObject | undefined } | undefined
  /** Which of the server's requests the client can run as tasks. Only in 2025-11-25. */
  readonly tasks?: JsonObject | undefined
  /** Each extension's settings, by an id such as `io.modelcontextprotocol/tasks`. */
  readonly extensions?: JsonObject | undefined
  /** Features outside the specification. */
  readonly experimental?: JsonObject | undefined
}
export const ClientCapabilities: Schema.Codec<ClientCapabilities> = object({
  roots: changing,
  sampling: Schema.optional(object({ context: flag, tools: flag })),
  elicitation: Schema.optional(object({ form: flag, url: flag })),
  tasks: optionalObject,
  extensions: optionalObject,
  experimental: optionalObject
})
