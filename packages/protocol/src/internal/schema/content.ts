/** The blocks that tool results, prompts and sampled messages are made of. */
import * as Schema from "#effect/Schema"
import { annotate } from "#major/schema"
import { annotated, type Annotated, described, optionalNumber, optionalString } from "./common.js"
import { hints, type Hints, object } from "./hints.js"
import { type Resource, ResourceContents } from "./resources.js"

/** A block of plain text or Markdown. */
export interface TextContent extends Annotated {
  readonly type: "text"
  readonly text: string
}
export const TextContent: Schema.Codec<TextContent> = object({
  type: Schema.Literal("text"),
  text: Schema.String,
  ...annotated
})

const media = { data: Schema.String, mimeType: Schema.String, ...annotated }

/** A picture, sent inline. */
export interface ImageContent extends Annotated {
  readonly type: "image"
  /** The bytes, in base64. */
  readonly data: string
  readonly mimeType: string
}
export const ImageContent: Schema.Codec<ImageContent> = object({ type: Schema.Literal("image"), ...media })

/** A recording, sent inline. Since 2025-03-26. */
export interface AudioContent extends Annotated {
  readonly type: "audio"
  /** The bytes, in base64. */
  readonly data: string
  readonly mimeType: string
}
export const AudioContent: Schema.Codec<AudioContent> = object({ type: Schema.Literal("audio"), ...media })

/** Points to a resource that can be read, though the server's list may not have it. Since 2025-06-18. */
export interface ResourceLink extends Resource {
  readonly type: "resource_link"
}
export const ResourceLink: Schema.Codec<ResourceLink> = object({
  type: Schema.Literal("resource_link"),
  uri: Schema.String,
  ...described,
  mimeType: optionalString,
  size: optionalNumber,
  ...annotated
})

/** A resource's data, sent inline. */
export interface EmbeddedResource extends Annotated {
  readonly type: "resource"
  readonly resource: ResourceContents
}
export const EmbeddedResource: Schema.Codec<EmbeddedResource> = object({
  type: Schema.Literal("resource"),
  resource: ResourceContents,
  ...annotated
})

/** Stands in for a block that is broken or of a type this client does not know, so that its neighbours still arrive. */
export interface UnknownContent {
  readonly type: "unknown"
  /** The block as the server sent it. */
  readonly raw: unknown
}
export const UnknownContent: Schema.Codec<UnknownContent> = object({
  type: Schema.Literal("unknown"),
  raw: Schema.Unknown
})

/** For a union of blocks: what fits none is `UnknownContent`, and a bad annotation costs a block only that. */
export const anyBlock: Hints = { lenient: true, orElse: (raw): UnknownContent => ({ type: "unknown", raw }) }

/** A piece of a tool's result or a prompt's message. Switch on `type`. */
export type ContentBlock = TextContent | ImageContent | AudioContent | ResourceLink | EmbeddedResource | UnknownContent
export const ContentBlock: Schema.Codec<ContentBlock> = annotate(
  Schema.Union([TextContent, ImageContent, AudioContent, ResourceLink, EmbeddedResource, UnknownContent]),
  hints(anyBlock)
)
