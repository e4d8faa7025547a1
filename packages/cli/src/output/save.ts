/** Saving what a result holds. A server suggests a file's name and nothing more: not its folder, nor what it replaces. */
import { replaceFile } from "#base/files"
import { percentDecode } from "#base/url"
import { FileSystem } from "#effect/FileSystem"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import * as Effect from "#effect/Effect"
import * as Result from "#effect/Result"
import { join, parse, resolve } from "node:path"
import * as Failure from "../Failure.js"
import * as Terminal from "../terminal/terminal.js"

/** How many numbered names are tried for one file. */
const maxCopies = 10_000

const extensions = new Map(
  Object.entries({
    "image/png": "png",
    "image/jpeg": "jpg",
    "image/gif": "gif",
    "image/webp": "webp",
    "image/svg+xml": "svg",
    "audio/wav": "wav",
    "audio/mpeg": "mp3",
    "audio/ogg": "ogg",
    "application/pdf": "pdf",
    "application/json": "json",
    "application/zip": "zip",
    "application/gzip": "gz",
    "text/plain": "txt",
    "text/markdown": "md",
    "text/html": "html",
    "text/csv": "csv"
  })
)

/** One path segment that is safe on every system: never hidden, never a flag, never a Windows device. */
export const fileName = (uri: string, mimeType: string | undefined): string => {
  const last =
    uri
      .replace(/[?#].*/s, "")
      .split(/[/\\]/)
      .findLast(Boolean) ?? ""
  const safe = Array.from(
    percentDecode(last)
      .slice(-1000)
      .replace(/[^\p{L}\p{N}._-]+/gu, "_")
  ).slice(-56)
  const stem = safe.join("").replace(/^[._-]+|\.+$/g, "") || "resource"
  const name = /^(con|prn|aux|nul|(com|lpt)\p{N})(\.|$)/iu.test(stem) ? `_${stem}` : stem
  const extension = extensions.get(mimeType?.split(";")[0]?.trim().toLowerCase() ?? "") ?? "bin"
  return name.includes(".") ? name : `${name}.${extension}`
}

interface Attachment {
  readonly name: string
  readonly data: string
  readonly encoding: "base64" | "utf8"
}

const attachmentsOf = (block: McpSchema.ContentBlock): ReadonlyArray<Attachment> => {
  if (block.type === "image" || block.type === "audio") {
    return [{ name: fileName(block.type, block.mimeType), data: block.data, encoding: "base64" }]
  }
  if (block.type !== "resource") return []
  const { resource } = block
  return "text" in resource
    ? [{ name: fileName(resource.uri, resource.mimeType ?? "text/plain"), data: resource.text, encoding: "utf8" }]
    : [{ name: fileName(resource.uri, resource.mimeType), data: resource.blob, encoding: "base64" }]
}

/** The name is claimed exclusively, so this neither replaces a file nor follows a link. No part of a file is left. */
const create = (fs: FileSystem, path: string, bytes: Uint8Array) =>
  Effect.andThen(
    fs.writeFileString(path, "", { flag: "wx" }),
    Effect.onError(replaceFile(fs, path, bytes), () => Effect.ignore(fs.remove(path)))
  ).pipe(Effect.uninterruptible)

const write = (fs: FileSystem, folder: string, { data, encoding, name }: Attachment) =>
  Effect.gen(function* () {
    const { ext, name: stem } = parse(name)
    const bytes = Buffer.from(data, encoding)
    for (let copy = 1; ; copy++) {
      const path = join(folder, copy === 1 ? name : `${stem}-${copy}${ext}`)
      const outcome = yield* Effect.result(create(fs, path, bytes))
      if (Result.isSuccess(outcome)) return yield* Terminal.report("saved", { path: resolve(path) }, `Saved ${path}`)
      const isTaken = outcome.failure.reason._tag === "AlreadyExists"
      if (!isTaken || copy === maxCopies) return yield* Failure.file(`save ${path}`, outcome.failure)
    }
  })

export type Save = (blocks: ReadonlyArray<McpSchema.ContentBlock>) => Effect.Effect<void, Failure.Failure>

/** Makes the folder now, so that a bad one is found before a tool has run. With none, it only points to `--save`. */
export const prepare = (folder: string | undefined): Effect.Effect<Save, Failure.Failure, FileSystem> =>
  Effect.gen(function* () {
    if (folder === undefined) {
      return (blocks) =>
        Terminal.isInteractive && blocks.flatMap(attachmentsOf).some(({ encoding }) => encoding === "base64")
          ? Terminal.note("To keep binary content, add --save FOLDER.")
          : Effect.void
    }
    const fs = yield* FileSystem
    yield* fs.makeDirectory(folder, { recursive: true }).pipe(
      Effect.andThen(fs.access(folder, { writable: true })),
      Effect.mapError((error) => Failure.file(`use the folder ${folder}`, error))
    )
    return (blocks) => {
      const attachments = blocks.flatMap(attachmentsOf)
      return attachments.length === 0
        ? Terminal.note("The result has no image, audio or resource to save.")
        : Effect.forEach(attachments, (attachment) => write(fs, folder, attachment), { discard: true })
    }
  })
