/** What several parts of the protocol share. Field schemas are built once, which keeps the import cheap. */
import * as Schema from "#effect/Schema"
import { object } from "./hints.js"

/** An object whose keys the protocol leaves open. */
export interface JsonObject {
  readonly [key: string]: unknown
}
export const JsonObject: Schema.Codec<JsonObject> = Schema.Record(Schema.String, Schema.Unknown)

/** A JSON Schema, exactly as the server wrote it. Without `$schema` its dialect is 2020-12. */
export type JsonSchema = JsonObject

export const Strings: Schema.Codec<ReadonlyArray<string>> = Schema.Array(Schema.String)

type Optional<A> = Schema.optional<Schema.Codec<A>>

export const optionalString: Optional<string> = Schema.optional<Schema.Codec<string>>(Schema.String)
export const optionalNumber: Optional<number> = Schema.optional<Schema.Codec<number>>(Schema.Number)
export const optionalBoolean: Optional<boolean> = Schema.optional<Schema.Codec<boolean>>(Schema.Boolean)
export const optionalJson: Optional<unknown> = Schema.optional<Schema.Codec<unknown>>(Schema.Unknown)
export const optionalObject: Optional<JsonObject> = Schema.optional(JsonObject)
export const optionalStrings: Optional<ReadonlyArray<string>> = Schema.optional(Strings)

/** Anything that can carry metadata. */
export interface WithMeta {
  /** Data for extensions and tooling, under keys such as `com.example/trace`. */
  readonly _meta?: JsonObject | undefined
}

/** Which side of a conversation speaks, or is spoken to. */
export type Role = "user" | "assistant"
export const Role: Schema.Codec<Role> = Schema.Literals(["user", "assistant"])

/** A picture for a user interface. The server chose `src`: check its scheme and origin before you load it. */
export interface Icon {
  /** An `https:` or `data:` URI. */
  readonly src: string
  readonly mimeType?: string | undefined
  /** Each like `48x48`, or `any` for a picture that scales. */
  readonly sizes?: ReadonlyArray<string> | undefined
  /** The background it was drawn for. */
  readonly theme?: "light" | "dark" | undefined
}
export const Icon: Schema.Codec<Icon> = object({
  src: Schema.String,
  mimeType: optionalString,
  sizes: optionalStrings,
  theme: Schema.optional(Schema.Literals(["light", "dark"]))
})

/** Something that programs refer to by name and people see in a list. */
export interface Described {
  /** The identifier, and the label too when there is no `title`. */
  readonly name: string
  /** The label to show people. */
  readonly title?: string | undefined
  /** What it is for, often written for a model to read. */
  readonly description?: string | undefined
  readonly icons?: ReadonlyArray<Icon> | undefined
}
export const described: {
  readonly name: Schema.Codec<string>
  readonly title: Optional<string>
  readonly description: Optional<string>
  readonly icons: Optional<ReadonlyArray<Icon>>
} = {
  name: Schema.String,
  title: optionalString,
  description: optionalString,
  icons: Schema.optional<Schema.Codec<ReadonlyArray<Icon>>>(Schema.Array(Icon))
}

/** A server's advice on how to use a piece of content. */
export interface Annotations {
  /** Whom it is meant for. */
  readonly audience?: ReadonlyArray<Role> | undefined
  /** From 0, safe to leave out, to 1, essential. */
  readonly priority?: number | undefined
  /** An ISO 8601 time. */
  readonly lastModified?: string | undefined
}
export const Annotations: Schema.Codec<Annotations> = object({
  audience: Schema.optional(Schema.Array(Role)),
  priority: optionalNumber,
  lastModified: optionalString
})

/** Content that can carry advice and metadata. */
export interface Annotated extends WithMeta {
  readonly annotations?: Annotations | undefined
}
export const annotated: { readonly annotations: Optional<Annotations>; readonly _meta: Optional<JsonObject> } = {
  annotations: Schema.optional(Annotations),
  _meta: optionalObject
}
