/** One frame to a line. A newline byte is never part of a UTF-8 character, so lines are cut before they are decoded. */
import * as Bytes from "./bytes.js"
import type { Decoder, Frame } from "./types.js"

export const encode = (frames: ReadonlyArray<string>): Uint8Array =>
  Bytes.encode(frames.length === 0 ? "" : `${frames.join("\n")}\n`)

const emit = (frames: Array<Frame>, line: string): void => {
  if (line.trim() !== "") frames.push(line.endsWith("\r") ? line.slice(0, -1) : line)
}

export const decoder = (options: { readonly maxFrameBytes: number }): Decoder => {
  const limit = Math.min(options.maxFrameBytes, Bytes.longestText)
  const pending = new Bytes.Pending()
  let discarding = false

  return {
    push: (bytes) => {
      const frames: Array<Frame> = []
      for (let start = 0; start < bytes.length;) {
        const found = bytes.indexOf(Bytes.newline, start)
        const end = found === -1 ? bytes.length : found
        if (!discarding && pending.size + end - start > limit) {
          discarding = true
          pending.clear()
          frames.push({ _tag: "TooLarge" })
        }
        if (discarding) discarding = found === -1
        else if (found === -1) pending.add(bytes.subarray(start))
        else emit(frames, pending.finish(bytes.subarray(start, end)))
        start = end + 1
      }
      return frames
    },
    end: () => {
      const frames: Array<Frame> = []
      emit(frames, pending.finish(new Uint8Array()))
      return frames
    }
  }
}
