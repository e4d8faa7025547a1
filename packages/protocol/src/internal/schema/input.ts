/** What a server asks of the client's user: answers, and the folders to work in. */
import * as Schema from "#effect/Schema"
import {
  JsonObject,
  type JsonSchema,
  optionalObject,
  optionalString,
  optionalStrings,
  Strings,
  type WithMeta
} from "./common.js"
import { object, withFallback } from "./hints.js"

/** A folder or file that the server is asked to work within. It is advice: nothing enforces it. */
export interface Root extends WithMeta {
  /** A `file://` URI. */
  readonly uri: string
  /** The label to show people. */
  readonly name?: string | undefined
}
export const Root: Schema.Codec<Root> = object({ uri: Schema.String, name: optionalString, _meta: optionalObject })

/** Asks the user to fill in a form. */
export interface ElicitFormParams extends WithMeta {
  /** Filled in for servers that leave it out. */
  readonly mode: "form"
  /** Why the server asks. */
  readonly message: string
  /** The form as a flat JSON Schema: each property is a string, number, boolean, choice or list of choices. */
  readonly requestedSchema: {
    readonly properties: { readonly [field: string]: JsonSchema }
    readonly required?: ReadonlyArray<string> | undefined
    readonly [keyword: string]: unknown
  }
}
export const ElicitFormParams: Schema.Codec<ElicitFormParams> = object({
  mode: withFallback<"form">(Schema.Literal("form"), () => "form"),
  message: Schema.String,
  requestedSchema: object({
    properties: withFallback(Schema.Record(Schema.String, JsonObject), () => ({})),
    required: optionalStrings
  }),
  _meta: optionalObject
})

/** Asks the user to visit a page, for what must not pass through the client, such as a password or a payment. */
export interface ElicitUrlParams extends WithMeta {
  readonly mode: "url"
  /** Why the server asks. */
  readonly message: string
  /** Show it whole, and open it only with the user's consent. */
  readonly url: string
  /** Names this visit in the notice that it is complete. Only in 2025-11-25. */
  readonly elicitationId?: string | undefined
}
export const ElicitUrlParams: Schema.Codec<ElicitUrlParams> = object({
  mode: Schema.Literal("url"),
  message: Schema.String,
  url: Schema.String,
  elicitationId: optionalString,
  _meta: optionalObject
})

/** A server's question to the user. Switch on `mode`. */
export type ElicitParams = ElicitFormParams | ElicitUrlParams
export const ElicitParams: Schema.Codec<ElicitParams> = Schema.Union([ElicitFormParams, ElicitUrlParams])

/** The user's answer to a server's question. */
export interface ElicitResult extends WithMeta {
  /** `decline` is a refusal; `cancel` means that the user left without choosing. */
  readonly action: "accept" | "decline" | "cancel"
  /** The values of an accepted form. */
  readonly content?: { readonly [field: string]: string | number | boolean | ReadonlyArray<string> } | undefined
}
export const ElicitResult: Schema.Codec<ElicitResult> = object({
  action: Schema.Literals(["accept", "decline", "cancel"]),
  content: Schema.optional(
    Schema.Record(Schema.String, Schema.Union([Schema.String, Schema.Number, Schema.Boolean, Strings]))
  ),
  _meta: optionalObject
})
