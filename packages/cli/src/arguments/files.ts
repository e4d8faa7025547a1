/** Reading the files that a command line names as its input. */
import * as Effect from "effect/Effect"
import { createReadStream } from "node:fs"
import * as Failure from "../Failure.js"

const maxBytes = 64 * 2 ** 20

/** The path `-` is stdin. */
export const bytesOf = (path: string): Effect.Effect<Buffer, Failure.Failure> =>
  Effect.tryPromise({
    try: async (signal) => {
      const pieces: Array<Buffer> = []
      let size = 0
      const stream: AsyncIterable<Buffer> = path === "-" ? process.stdin : createReadStream(path, { signal })
      for await (const piece of stream) {
        size += piece.length
        if (size > maxBytes) throw new Error("it is over 64 MiB")
        pieces.push(piece)
      }
      return Buffer.concat(pieces)
    },
    catch: (cause) =>
      Failure.file(`read ${path === "-" ? "stdin" : path}`, cause instanceof Error ? cause : { message: String(cause) })
  })

/** Without a byte-order mark. Bytes that are not UTF-8 are refused, since decoding would change them. */
export const textOf = (path: string, advice = ""): Effect.Effect<string, Failure.Failure> =>
  Effect.tryMap(bytesOf(path), {
    try: (bytes) => new TextDecoder("utf-8", { fatal: true }).decode(bytes),
    catch: () => Failure.usage(`${path} is not UTF-8 text. ${advice}`.trim())
  })
