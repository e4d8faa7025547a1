/** Arguments that are typed by a schema, and checked against it. */
import * as Effect from "#effect/Effect"
import type { JsonObject } from "#base/json"
import { fieldsOf } from "#jsonschema/shape"
import { problemOf } from "#jsonschema/typed"
import type { Tool } from "effect-mcp-client/McpSchema"
import { type Failure, usage } from "../Failure.js"
import * as Render from "../output/render.js"
import * as Terminal from "../terminal/terminal.js"
import { noSuch } from "../usage/suggest.js"
import * as Arguments from "./arguments.js"

const invalid = (tool: Tool, reason: string) =>
  usage(`The arguments do not fit ${Render.toolSignature(tool)}:\n  ${reason}`)

/** Warns of each argument that is not declared. A server would most likely ignore it in silence. */
export const warnOfUndeclared = (args: object, declared: ReadonlyArray<string>): Effect.Effect<void> =>
  Effect.forEach(
    Object.keys(args).filter((key) => !declared.includes(key)),
    (key) => Terminal.note(`Warning: ${noSuch("argument", key, declared)}`),
    { discard: true }
  )

export const unchecked = (tool: Tool, given: Arguments.Given): Effect.Effect<JsonObject, Failure> =>
  Effect.mapError(Effect.fromResult(Arguments.typed(given, tool.inputSchema)), (reason) => invalid(tool, reason))

export const validated = (tool: Tool, given: Arguments.Given): Effect.Effect<JsonObject, Failure> =>
  Effect.gen(function* () {
    const schema = tool.inputSchema
    const args = yield* unchecked(tool, given)
    const declared = [...fieldsOf(schema).keys()]
    const isOpen = declared.length === 0 || Boolean(schema.additionalProperties ?? schema.patternProperties)
    if (!isOpen) yield* warnOfUndeclared(args, declared)
    const problem = yield* problemOf(schema, args)
    return problem === undefined ? args : yield* invalid(tool, problem)
  })
