/** Reading and writing the files that a command line names. */
import { replaceFile } from "#base/files"
import { FileSystem } from "#effect/FileSystem"
import * as Effect from "#effect/Effect"
import { createReadStream } from "node:fs"
import { dirname } from "node:path"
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
  Effect.flatMap(bytesOf(path), (bytes) =>
    Effect.try({
      try: () => new TextDecoder("utf-8", { fatal: true }).decode(bytes),
      catch: () => Failure.usage(`${path} is not UTF-8 text. ${advice}`.trim())
    })
  )

/** Makes the file's folder, and replaces the file whole. */
export const writeText = (
  file: string,
  text: string,
  secret = false
): Effect.Effect<void, Failure.Failure, FileSystem> =>
  Effect.tap(FileSystem, (fs) => fs.makeDirectory(dirname(file), { recursive: true })).pipe(
    Effect.flatMap((fs) => replaceFile(fs, file, text, { secret })),
    Effect.mapError((error) => Failure.file(`write ${file}`, error))
  )
