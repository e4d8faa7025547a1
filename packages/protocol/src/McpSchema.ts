/**
 * The protocol's data, as one model over every revision from 2024-11-05 to 2026-07-28.
 *
 * Values are plain readonly objects with the specification's field names, and fields that a server adds are kept. Most
 * types come with a Schema of the same name, for storing a value or sending it on. A Schema describes the value as the
 * client hands it over, that is, after nulls are dropped, defaults filled in and unknown blocks wrapped.
 *
 * JSON-RPC envelopes, pages and the handshake are left out: the client deals with those.
 *
 * The client accepts more than these Schemas do. It reports invalid fields and list items, and rounded fractions, in
 * `diagnostics`.
 *
 * | The server sends | You get |
 * | --- | --- |
 * | A field that the specification does not have | That field |
 * | `null` or a value of the wrong type in an optional field | No field |
 * | An integer beyond 2^53, outside a schema | A string of its digits |
 * | A fraction with more digits than JavaScript can hold | The rounded number |
 * | A content block that is invalid or has an unknown type | `{ type: "unknown", raw }` |
 * | A list item that is invalid or repeated | The other items |
 *
 * The Schemas describe a value after the client has mended it, so Effect's own decoder may refuse a raw reply that the
 * client accepts.
 */
export { LoggingLevel, LogMessage, Progress, Task, TaskStatus } from "./internal/schema/activity.js"
export { Annotations, Icon, type JsonObject, type JsonSchema, Role } from "./internal/schema/common.js"
export {
  AudioContent,
  ContentBlock,
  EmbeddedResource,
  ImageContent,
  ResourceLink,
  TextContent,
  UnknownContent
} from "./internal/schema/content.js"
export { ElicitFormParams, ElicitParams, ElicitResult, ElicitUrlParams, Root } from "./internal/schema/input.js"
export { ClientCapabilities, Implementation, ProtocolVersion, ServerCapabilities } from "./internal/schema/lifecycle.js"
export {
  CompleteParams,
  Completion,
  GetPromptResult,
  Prompt,
  PromptArgument,
  PromptMessage
} from "./internal/schema/prompts.js"
export {
  type BlobResourceContents,
  ReadResourceResult,
  Resource,
  ResourceContents,
  ResourceTemplate,
  type TextResourceContents
} from "./internal/schema/resources.js"
export {
  CreateMessageParams,
  CreateMessageResult,
  ModelPreferences,
  SamplingContent,
  SamplingMessage,
  ToolResultContent,
  ToolUseContent
} from "./internal/schema/sampling.js"
export { Skill, SkillResource } from "./internal/schema/skills.js"
export { CallToolResult, Tool, ToolAnnotations } from "./internal/schema/tools.js"
