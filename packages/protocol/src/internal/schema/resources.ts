/** Data that a server offers by URI. */
import * as Schema from "#effect/Schema"
import {
  annotated,
  type Annotated,
  described,
  type Described,
  optionalNumber,
  optionalObject,
  optionalString,
  type WithMeta
} from "./common.js"
import { object } from "./hints.js"

/** An entry in a server's list of resources. Pass its `uri` to `readResource` for the data. */
export interface Resource extends Described, Annotated {
  readonly uri: string
  readonly mimeType?: string | undefined
  /** In bytes, before any base64. */
  readonly size?: number | undefined
}
export const Resource: Schema.Codec<Resource> = object({
  uri: Schema.String,
  ...described,
  mimeType: optionalString,
  size: optionalNumber,
  ...annotated
})

/** A family of resources whose URIs follow a pattern. */
export interface ResourceTemplate extends Described, Annotated {
  /** An RFC 6570 template, such as `file:///{+path}`. */
  readonly uriTemplate: string
  /** Given only when the whole family shares it. */
  readonly mimeType?: string | undefined
}
export const ResourceTemplate: Schema.Codec<ResourceTemplate> = object({
  uriTemplate: Schema.String,
  ...described,
  mimeType: optionalString,
  ...annotated
})

/** The data of a resource that is text. */
export interface TextResourceContents extends WithMeta {
  readonly uri: string
  readonly mimeType?: string | undefined
  readonly text: string
}

/** The data of a resource that is binary. */
export interface BlobResourceContents extends WithMeta {
  readonly uri: string
  readonly mimeType?: string | undefined
  /** The bytes, in base64. */
  readonly blob: string
}

const located = { uri: Schema.String, mimeType: optionalString, _meta: optionalObject }

/** The data of a resource. `"text" in contents` tells the two kinds apart. */
export type ResourceContents = TextResourceContents | BlobResourceContents
export const ResourceContents: Schema.Codec<ResourceContents> = Schema.Union(
  // Each names the other's field, so that a null there is dropped.
  [
    object({ ...located, text: Schema.String, blob: optionalString }),
    object({ ...located, blob: Schema.String, text: optionalString })
  ]
)

/** What reading a URI gives. It can hold several items, such as the files of a folder. */
export interface ReadResourceResult extends WithMeta {
  readonly contents: ReadonlyArray<ResourceContents>
}
export const ReadResourceResult: Schema.Codec<ReadResourceResult> = object({
  contents: Schema.Array(ResourceContents),
  _meta: optionalObject
})
