/**
 * How frames are cut from a stream of bytes, and joined into one.
 *
 * A decoder is plain code with no I/O. It looks at each byte once and holds at most one frame.
 */
import * as ContentLength from "./internal/framing/contentLength.js"
import * as Lines from "./internal/framing/lines.js"
import type { Decoder, DecoderOptions } from "./internal/framing/types.js"

export type { Broken, Decoder, DecoderOptions, Frame, TooLarge } from "./internal/framing/types.js"

/**
 * A framing. Write one of these to put JSON-RPC on a byte stream with other rules.
 *
 * After `TooLarge` the connection goes on. If the decoder returns `Broken` or throws, it ends.
 */
export interface Framing {
  /** Joins frames into the bytes of one write. */
  readonly encode: (frames: ReadonlyArray<string>) => Uint8Array
  /** Makes a decoder for one connection. */
  readonly decoder: (options: DecoderOptions) => Decoder
}

/**
 * One frame to a line, as MCP has it. Reading accepts CRLF and a byte-order mark, and drops blank lines. A line over
 * the limit is discarded up to its newline.
 */
export const lines: Framing = { encode: Lines.encode, decoder: Lines.decoder }

/**
 * A `Content-Length` header before each frame, as LSP has it. Reading accepts other headers, any letter case and blank
 * lines between frames, and passes a banner on as text. A length that is absent or not a number is `Broken`, as is a
 * header section of over 8 KiB.
 */
export const contentLength: Framing = { encode: ContentLength.encode, decoder: ContentLength.decoder }
