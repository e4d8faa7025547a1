/** The images in a result that a provider will take. One that it would refuse fails the whole request, so it stays a note. */
import type { ContentBlock } from "effect-mcp-client/McpSchema"

export type MediaType = "image/png" | "image/jpeg" | "image/gif" | "image/webp"

export interface Image {
  readonly mediaType: MediaType
  /** In base64. */
  readonly data: string
}

/** How each kind begins, in base64. */
const signatures: ReadonlyArray<readonly [MediaType, RegExp]> = [
  ["image/png", /^iVBORw0KGg/],
  ["image/jpeg", /^\/9j\//],
  ["image/gif", /^R0lGOD/],
  ["image/webp", /^UklGR.{6}XRUJQ/]
]

/** In characters of base64. */
const maxLength = 5 * 1024 * 1024
export const maxImages = 20

const isBase64 = (data: string): boolean => data.length % 4 === 0 && /^[A-Za-z0-9+/]+={0,2}$/.test(data)

const binaryOf = (block: ContentBlock): { readonly data: string; readonly mimeType?: string | undefined } | undefined =>
  block.type === "image"
    ? block
    : block.type === "resource" && "blob" in block.resource
      ? { data: block.resource.blob, mimeType: block.resource.mimeType }
      : undefined

/** The bytes decide its type where they can, since a provider refuses an image that is not what it is called. */
export const imageOf = (block: ContentBlock): Image | undefined => {
  const binary = binaryOf(block)
  if (binary === undefined || binary.data.length > maxLength || !isBase64(binary.data)) return undefined
  const { data, mimeType } = binary
  const [mediaType] =
    signatures.find(([, signature]) => signature.test(data)) ?? signatures.find(([type]) => type === mimeType) ?? []
  return mediaType && { mediaType, data }
}
