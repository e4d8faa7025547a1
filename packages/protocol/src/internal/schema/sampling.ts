/** What a server asks of the client's language model. */
import * as Schema from "#effect/Schema"
import { annotate } from "#major/schema"
import {
  JsonObject,
  optionalNumber,
  optionalObject,
  optionalString,
  optionalStrings,
  Role,
  type WithMeta
} from "./common.js"
import { anyBlock, AudioContent, ImageContent, TextContent, UnknownContent } from "./content.js"
import { hints, object } from "./hints.js"
import { type CallToolResult, outcome, Tool } from "./tools.js"

/** The model's wish to call a tool. The server runs it. Since 2025-11-25. */
export interface ToolUseContent extends WithMeta {
  readonly type: "tool_use"
  /** Comes back as the result's `toolUseId`. */
  readonly id: string
  readonly name: string
  readonly input: JsonObject
}
export const ToolUseContent: Schema.Codec<ToolUseContent> = object({
  type: Schema.Literal("tool_use"),
  id: Schema.String,
  name: Schema.String,
  input: JsonObject,
  _meta: optionalObject
})

/** What came of a `tool_use` block in the message before. Since 2025-11-25. */
export interface ToolResultContent extends CallToolResult {
  readonly type: "tool_result"
  readonly toolUseId: string
}
export const ToolResultContent: Schema.Codec<ToolResultContent> = object({
  type: Schema.Literal("tool_result"),
  toolUseId: Schema.String,
  ...outcome
})

/** A piece of a message to or from a model. Switch on `type`. */
export type SamplingContent =
  | TextContent
  | ImageContent
  | AudioContent
  | ToolUseContent
  | ToolResultContent
  | UnknownContent
export const SamplingContent: Schema.Codec<SamplingContent> = annotate(
  Schema.Union([TextContent, ImageContent, AudioContent, ToolUseContent, ToolResultContent, UnknownContent]),
  hints(anyBlock)
)

const turn = {
  role: Role,
  // The list comes first, or it would be read as one unknown block.
  content: Schema.Union([Schema.Array(SamplingContent), SamplingContent]),
  _meta: optionalObject
}

/** One turn of a conversation with a model. */
export interface SamplingMessage extends WithMeta {
  readonly role: Role
  /** One block or, since 2025-11-25, a list. `Array.ensure` gives a list either way. */
  readonly content: SamplingContent | ReadonlyArray<SamplingContent>
}
export const SamplingMessage: Schema.Codec<SamplingMessage> = object(turn)

/** What the server would like in a model. Priorities run from 0 to 1, and the choice stays the client's. */
export interface ModelPreferences {
  /** Parts of model names, most wanted first. */
  readonly hints?: ReadonlyArray<{ readonly name?: string | undefined }> | undefined
  readonly costPriority?: number | undefined
  readonly speedPriority?: number | undefined
  readonly intelligencePriority?: number | undefined
}
export const ModelPreferences: Schema.Codec<ModelPreferences> = object({
  hints: Schema.optional(Schema.Array(object({ name: optionalString }))),
  costPriority: optionalNumber,
  speedPriority: optionalNumber,
  intelligencePriority: optionalNumber
})

/** Asks the client's model for the next turn of a conversation. */
export interface CreateMessageParams extends WithMeta {
  readonly messages: ReadonlyArray<SamplingMessage>
  /** The answer must not be longer. */
  readonly maxTokens: number
  readonly systemPrompt?: string | undefined
  readonly modelPreferences?: ModelPreferences | undefined
  /** Whose context the server would like added to the prompt. Absent means `none`. */
  readonly includeContext?: "none" | "thisServer" | "allServers" | undefined
  readonly temperature?: number | undefined
  readonly stopSequences?: ReadonlyArray<string> | undefined
  /** Settings meant for the model's provider. */
  readonly metadata?: JsonObject | undefined
  /** Tools that the model may ask for with `tool_use` blocks. */
  readonly tools?: ReadonlyArray<Tool> | undefined
  /** Whether the model may, must or must not use a tool. Absent means `auto`. */
  readonly toolChoice?: { readonly mode?: "auto" | "required" | "none" | undefined } | undefined
}
export const CreateMessageParams: Schema.Codec<CreateMessageParams> = object({
  messages: Schema.Array(SamplingMessage),
  maxTokens: Schema.Number,
  systemPrompt: optionalString,
  modelPreferences: Schema.optional(ModelPreferences),
  includeContext: Schema.optional(Schema.Literals(["none", "thisServer", "allServers"])),
  temperature: optionalNumber,
  stopSequences: optionalStrings,
  metadata: optionalObject,
  tools: Schema.optional(Schema.Array(Tool)),
  toolChoice: Schema.optional(object({ mode: Schema.optional(Schema.Literals(["auto", "required", "none"])) })),
  _meta: optionalObject
})

/** The model's turn, as it goes back to the server. */
export interface CreateMessageResult extends SamplingMessage {
  /** The name of the model that answered. */
  readonly model: string
  /** `endTurn`, `stopSequence`, `maxTokens`, `toolUse`, or a reason of the provider's own. */
  readonly stopReason?: string | undefined
}
export const CreateMessageResult: Schema.Codec<CreateMessageResult> = object({
  ...turn,
  model: Schema.String,
  stopReason: optionalString
})
