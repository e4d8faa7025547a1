/** `resources` and `read`. */
import * as Effect from "#effect/Effect"
import * as Arguments from "../arguments/arguments.js"
import * as Template from "../arguments/template.js"
import { usage } from "../Failure.js"
import * as Render from "../output/render.js"
import * as Save from "../output/save.js"
import * as Connection from "../server/connect.js"
import * as Answers from "../terminal/answers.js"
import * as Flags from "../usage/flags.js"
import * as Command from "./command.js"

export const resources: Command.Command = Command.make(
  "resources",
  "List a server's resources and resource templates.",
  { ...Flags.server, json: Flags.json },
  function* (flags) {
    const { mcp } = yield* Connection.open(flags)
    const result = yield* Effect.all({
      resources: mcp.listResources(),
      resourceTemplates: mcp.listResourceTemplates()
    })
    const render = () => Render.resources([...result.resources, ...result.resourceTemplates])
    yield* Command.output(flags, result, render, "The server has no resources.")
  }
)

export const read: Command.Command = Command.make(
  "read",
  "Read a resource, by its URI or by a template and key=value.",
  {
    uri: Flags.operand("uri", "The resource's URI, or a template if variables follow."),
    ...Flags.request,
    ...Flags.server,
    json: Flags.json
  },
  function* (flags) {
    const variables = yield* Effect.mapError(Effect.fromResult(Arguments.texts(yield* Command.given(flags))), usage)
    const keys = Object.keys(variables)
    const problem = keys.length === 0 ? undefined : Template.problemOf(flags.uri, keys)
    if (problem !== undefined) return yield* usage(problem)
    const uri = keys.length === 0 ? flags.uri : { uriTemplate: flags.uri, variables }
    const save = yield* Save.prepare(flags.save)
    const answers = Answers.make(flags)
    const { mcp } = yield* Connection.open(flags, answers.options)
    const result = yield* answers.explain(mcp.readResource(uri, Connection.withProgress))
    if (flags.json || flags.save === undefined)
      yield* Command.output(flags, result, () => Render.resourceResult(result))
    yield* save(result.contents.map((resource) => ({ type: "resource", resource })))
    yield* answers.verdict
  }
)
