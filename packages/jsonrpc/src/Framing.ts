/**
 * How frames are cut from a stream of bytes, and joined into one.
 *
 * A decoder is plain code with no I/O. It looks at each byte once and holds at most one frame.
 */
import * as ContentLength from "./internal/framing/contentLength.js"
import * as Lines from "./internal/framing/lines.js"

/** What a decoder finds: the text of a frame, or a fault. */
export type Frame = string | TooLarge | Broken

/** A frame passed the size limit. The decoder reports it once, at once, and discards the rest of it. */
export interface TooLarge {
  readonly _tag: "TooLarge"
}

/** The decoder cannot tell where the next frame starts. It reports nothing more, and the connection ends. */
export interface Broken {
  readonly _tag: "Broken"
  readonly reason: string
  readonly excerpt: string
}

/** The state of reading one connection. */
export interface Decoder {
  /**
   * Takes the next bytes, however they were split, and returns the frames that they complete. It may keep the array
   * until its frame ends, so do not write to it again.
   */
  readonly push: (bytes: Uint8Array) => ReadonlyArray<Frame>
  /** Returns what the end of input completes, such as a last line with no newline. */
  readonly end: () => ReadonlyArray<Frame>
}

/** A framing. Write one of these to put JSON-RPC on a byte stream with other rules. */
export interface Framing {
  /** Joins frames into the bytes of one write. */
  readonly encode: (frames: ReadonlyArray<string>) => Uint8Array
  readonly decoder: (options: { readonly maxFrameBytes: number }) => Decoder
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
