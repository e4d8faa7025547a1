/** Message templates that a server offers, and suggestions for their arguments. */
import * as Schema from "#effect/Schema"
import {
  described,
  type Described,
  optionalBoolean,
  optionalNumber,
  optionalObject,
  optionalString,
  Role,
  Strings,
  type WithMeta
} from "./common.js"
import { ContentBlock } from "./content.js"
import { object, withFallback } from "./hints.js"

/** A blank in a prompt. Its value is always a string. */
export interface PromptArgument {
  readonly name: string
  /** The label to show people. */
  readonly title?: string | undefined
  readonly description?: string | undefined
  /** Absent means false. */
  readonly required?: boolean | undefined
}
export const PromptArgument: Schema.Codec<PromptArgument> = object({
  name: Schema.String,
  title: optionalString,
  description: optionalString,
  required: optionalBoolean
})

/** An entry in a server's list of prompts. Pass its `name` to `getPrompt` for the messages. */
export interface Prompt extends Described, WithMeta {
  readonly arguments?: ReadonlyArray<PromptArgument> | undefined
}
export const Prompt: Schema.Codec<Prompt> = object({
  ...described,
  arguments: Schema.optional(Schema.Array(PromptArgument)),
  _meta: optionalObject
})

/** One turn of a prompt. It holds a single block. */
export interface PromptMessage {
  readonly role: Role
  readonly content: ContentBlock
}
export const PromptMessage: Schema.Codec<PromptMessage> = object({ role: Role, content: ContentBlock })

/** A prompt with its arguments filled in. */
export interface GetPromptResult extends WithMeta {
  readonly description?: string | undefined
  readonly messages: ReadonlyArray<PromptMessage>
}
export const GetPromptResult: Schema.Codec<GetPromptResult> = object({
  description: optionalString,
  messages: Schema.Array(PromptMessage),
  _meta: optionalObject
})

/** Asks how a half-typed argument could go on. */
export interface CompleteParams {
  /** Whose argument it is: a prompt's, or a resource template's, with its `uriTemplate` as `uri`. */
  readonly ref:
    | { readonly type: "ref/prompt"; readonly name: string; readonly title?: string | undefined }
    | { readonly type: "ref/resource"; readonly uri: string }
  /** The argument, and what has been typed so far. */
  readonly argument: { readonly name: string; readonly value: string }
  /** The arguments already chosen. Since 2025-06-18. */
  readonly context?: { readonly arguments?: { readonly [name: string]: string } | undefined } | undefined
}
export const CompleteParams: Schema.Codec<CompleteParams> = object({
  ref: Schema.Union([
    object({ type: Schema.Literal("ref/prompt"), name: Schema.String, title: optionalString }),
    object({ type: Schema.Literal("ref/resource"), uri: Schema.String })
  ]),
  argument: object({ name: Schema.String, value: Schema.String }),
  context: Schema.optional(object({ arguments: Schema.optional(Schema.Record(Schema.String, Schema.String)) }))
})

/** Suggested values for an argument, best first. */
export interface Completion {
  readonly values: ReadonlyArray<string>
  /** How many there are, counting those not sent. */
  readonly total?: number | undefined
  /** Some were not sent. */
  readonly hasMore?: boolean | undefined
}
export const Completion: Schema.Codec<Completion> = object({
  values: withFallback(Strings, () => []),
  total: optionalNumber,
  hasMore: optionalBoolean
})
