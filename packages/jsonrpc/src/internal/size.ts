import { decode, exceeds } from "./framing/bytes.js"
import type { Frame } from "./framing/types.js"

/** Holds a message that arrived whole to the frame limit. */
export const frameOf = (message: string | Uint8Array | ArrayBuffer, maxFrameBytes: number): Frame => {
  if (typeof message === "string") return exceeds(message, maxFrameBytes) ? { _tag: "TooLarge" } : message
  return message.byteLength > maxFrameBytes ? { _tag: "TooLarge" } : decode(message)
}
