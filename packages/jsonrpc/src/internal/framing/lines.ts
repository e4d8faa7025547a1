/** One frame to a line. A newline byte is never part of a UTF-8 character, so lines are cut before they are decoded. */
import * as Bytes from "./bytes.js"
import { discard, type Discard } from "./oversized.js"
import type { Decoder, DecoderOptions, Frame } from "./types.js"

export const encode = (frames: ReadonlyArray<string>): Uint8Array =>
  Bytes.encode(frames.length === 0 ? "" : `${frames.join("\n")}\n`)

const emit = (frames: Array<Frame>, line: string): void => {
  if (line.trim() !== "") frames.push(line.endsWith("\r") ? line.slice(0, -1) : line)
}

const report = (frames: Array<Frame>, frame: Frame | undefined): void => {
  if (frame) frames.push(frame)
}

export const decoder = (options: DecoderOptions): Decoder => {
  const limit = Math.min(options.maxFrameBytes, Bytes.longestText)
  const pending = new Bytes.Pending()
  let discarding: Discard | undefined

  return {
    push: (bytes) => {
      const frames: Array<Frame> = []
      for (let start = 0; start < bytes.length;) {
        const found = bytes.indexOf(Bytes.newline, start)
        const end = found === -1 ? bytes.length : found
        const held = !discarding && pending.size + end - start > limit ? pending.take() : undefined
        if (held) discarding = discard(options)
        if (discarding) {
          for (const piece of held ?? []) report(frames, discarding(piece, false))
          report(frames, discarding(bytes.subarray(start, end), found !== -1))
          if (found !== -1) discarding = undefined
        } else if (found === -1) pending.add(bytes.subarray(start))
        else emit(frames, pending.finish(bytes.subarray(start, end)))
        start = end + 1
      }
      return frames
    },
    end: () => {
      const frames: Array<Frame> = []
      emit(frames, pending.finish(Bytes.empty))
      return frames
    }
  }
}
