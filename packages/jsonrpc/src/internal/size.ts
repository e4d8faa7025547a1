/** Holding a message that arrived whole to the frame limit. */
import type { Frame } from "../Framing.js"

const encoder = new TextEncoder()
const decoder = new TextDecoder()

// A UTF-16 unit takes from one to three bytes, so most texts need no counting.
const exceeds = (text: string, bytes: number): boolean =>
  text.length > bytes || (text.length * 3 > bytes && encoder.encode(text).length > bytes)

export const frameOf = (message: string | Uint8Array | ArrayBuffer, maxFrameBytes: number): Frame => {
  if (typeof message === "string") return exceeds(message, maxFrameBytes) ? { _tag: "TooLarge" } : message
  return message.byteLength > maxFrameBytes ? { _tag: "TooLarge" } : decoder.decode(message)
}
