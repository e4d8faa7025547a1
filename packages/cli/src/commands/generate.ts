/** `generate`: the files and flags around the generator. */
import { when } from "#base/files"
import { FileSystem } from "#effect/FileSystem"
import * as Effect from "#effect/Effect"
import { writeText } from "../arguments/files.js"
import * as Failure from "../Failure.js"
import { drift, majorOf } from "../generate/drift.js"
import * as Generator from "../generate/generate.js"
import { projectMajor } from "../generate/project.js"
import type { Major } from "../generate/syntax.js"
import * as Layout from "#base/layout"
import * as Connection from "../server/connect.js"
import * as Terminal from "../terminal/terminal.js"
import * as Flags from "../usage/flags.js"
import * as Values from "../usage/values.js"
import * as Command from "./command.js"

interface GenerateFlags extends Flags.ServerFlags {
  readonly out: string | undefined
  readonly effect: Major | undefined
}

const existing = (file: string) =>
  Effect.flatMap(FileSystem, (fs) => fs.readFileString(file)).pipe(
    when("NotFound", undefined),
    Effect.mapError((error) => Failure.file(`read ${file}`, error))
  )

/** A server that has gone before the file is touched leaves the file as it was. */
const toolsOf = (flags: Flags.ServerFlags) =>
  Effect.scoped(Effect.flatMap(Connection.open(flags), ({ tools }) => tools.listTools()))

const moduleOf = (flags: GenerateFlags) =>
  Effect.gen(function* () {
    const tools = yield* toolsOf(flags)
    const { source, warnings } = Generator.generate(tools, flags.effect ?? (yield* projectMajor(flags.out)))
    for (const warning of warnings) yield* Terminal.note(`Warning: ${warning}`)
    return { source, size: Layout.count(tools.length, "tool") }
  })

const write = (file: string, flags: GenerateFlags) =>
  Effect.gen(function* () {
    const before = yield* existing(file)
    if (before?.trim() && !before.includes(Generator.mark)) {
      return yield* Failure.usage(`${file} was not written by generate. Remove it, or choose another --out.`)
    }
    const { size, source } = yield* moduleOf(flags)
    yield* writeText(file, source)
    yield* Terminal.note(`Wrote ${size} to ${file}.`)
  })

const check = (file: string, flags: GenerateFlags) =>
  Effect.gen(function* () {
    const negative = (text: string) => new Failure.Failure({ kind: "Negative", text })
    const before = yield* existing(file)
    if (before === undefined) return yield* negative(`${file} does not exist. Run generate without --check.`)
    // Only a major that was asked for is compared: the default depends on what happens to be installed.
    const major = majorOf(before)
    if (flags.effect !== undefined && major !== undefined && major !== flags.effect) {
      return yield* negative(`${file} was written for Effect ${major}. Run generate without --check to update it.`)
    }
    const changes = drift(before, yield* toolsOf(flags))
    if (changes.length === 0) return yield* Terminal.note(`${file} is up to date.`)
    const list = Layout.indent(changes.join("\n"))
    return yield* negative(`${file} is not up to date:\n${list}\nRun generate without --check to update it.`)
  })

export const generate: Command.Command = Command.make(
  "generate",
  "Write a TypeScript module of typed McpTool definitions.",
  {
    out: Flags.text("out", "FILE", "The module's file. Default: print it."),
    check: Flags.boolean("check", "Write nothing, and fail if the server has changed or the file was edited."),
    effect: Flags.optional(
      "effect",
      "3|4",
      "The major of Effect to write for. Default: the project's, or else 3.",
      Values.oneOf([3, 4])
    ),
    ...Flags.server
  },
  function* (flags) {
    if (flags.out !== undefined) return yield* (flags.check ? check : write)(flags.out, flags)
    if (flags.check) return yield* Failure.usage("--check needs --out FILE, the file to compare with.")
    yield* Terminal.print((yield* moduleOf(flags)).source)
  }
)
