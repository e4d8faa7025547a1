/** Functions that a server offers, and what they return. */
import * as Schema from "#effect/Schema"
import { annotate, type RequiredField } from "#major/schema"
import {
  described,
  type Described,
  JsonObject,
  type JsonSchema,
  optionalBoolean,
  optionalJson,
  optionalObject,
  optionalString,
  type WithMeta
} from "./common.js"
import { ContentBlock } from "./content.js"
import { hints, object, withFallback } from "./hints.js"

/** What a server claims about a tool's behaviour. Trust the claims no more than you trust the server. */
export interface ToolAnnotations {
  /** A label, for when the tool itself has no `title`. */
  readonly title?: string | undefined
  /** It changes nothing. Absent means false. */
  readonly readOnlyHint?: boolean | undefined
  /** Its changes may overwrite or delete. Absent means true. */
  readonly destructiveHint?: boolean | undefined
  /** Repeating a call changes nothing further. Absent means false. */
  readonly idempotentHint?: boolean | undefined
  /** It reaches beyond a closed set of things, as a web search does. Absent means true. */
  readonly openWorldHint?: boolean | undefined
}
export const ToolAnnotations: Schema.Codec<ToolAnnotations> = object({
  title: optionalString,
  readOnlyHint: optionalBoolean,
  destructiveHint: optionalBoolean,
  idempotentHint: optionalBoolean,
  openWorldHint: optionalBoolean
})

/** An entry in a server's list of tools. Pass its `name` to `callTool`. */
export interface Tool extends Described, WithMeta {
  /** Describes the arguments. `{ type: "object" }` when the server gives none. */
  readonly inputSchema: JsonSchema
  /** Describes the `structuredContent` of a result that is not an error. */
  readonly outputSchema?: JsonSchema | undefined
  readonly annotations?: ToolAnnotations | undefined
  /** Whether a call runs as a task, in 2025-11-25. Absent means `forbidden`. */
  readonly execution?: { readonly taskSupport?: "forbidden" | "optional" | "required" | undefined } | undefined
}
export const Tool: Schema.Codec<Tool> = object({
  ...described,
  inputSchema: withFallback(JsonObject, () => ({ type: "object" })),
  outputSchema: optionalObject,
  annotations: Schema.optional(ToolAnnotations),
  execution: Schema.optional(
    object({ taskSupport: Schema.optional(Schema.Literals(["forbidden", "optional", "required"])) })
  ),
  _meta: optionalObject
})

/** What a tool returned, whether it succeeded or not. */
export interface CallToolResult extends WithMeta {
  /** The result as a model or a person would read it. Empty when the server gives none. */
  readonly content: ReadonlyArray<ContentBlock>
  /** The result as data: an object before 2026-07-28, and from then on any JSON value, null included. */
  readonly structuredContent?: unknown
  /** The tool ran and failed; `content` says why. */
  readonly isError?: boolean | undefined
}
export const outcome: {
  readonly content: RequiredField<ReadonlyArray<ContentBlock>>
  readonly structuredContent: typeof optionalJson
  readonly isError: typeof optionalBoolean
  readonly _meta: typeof optionalObject
} = {
  content: withFallback(Schema.Array(ContentBlock), () => []),
  structuredContent: optionalJson,
  // Dropping these two would turn a failure into a success.
  isError: Schema.optional(
    annotate(Schema.Boolean, hints({ orElse: (raw) => raw === "true" || raw === 1 || undefined }))
  ),
  _meta: optionalObject
}
export const CallToolResult: Schema.Codec<CallToolResult> = object(outcome)
