/** An MCP tool as `@effect/ai` describes one. That package has no dynamic tool, so this makes one from its parts. */
import { modelName } from "#client/modelName"
import { isTooDeep } from "#jsonrpc/json"
import { excerpt, printable } from "#jsonrpc/text"
import * as AiTool from "@effect/ai/Tool"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"

/** Its parameters are whatever the model wrote: one that failed to decode would fail the whole generation. */
export type Dynamic<Success, Failure> = AiTool.Tool<
  string,
  {
    readonly parameters: Parameters
    readonly success: Schema.Schema<Success, unknown>
    readonly failure: Schema.Schema<Failure, unknown>
    readonly failureMode: "return"
  }
>

type Parameters = Schema.Schema<unknown> & Pick<AiTool.AnyStructSchema, "fields" | "make">

const annotationsOf = ({ annotations = {}, name, title }: McpSchema.Tool): Context.Context<never> =>
  Context.make(AiTool.Title, title ?? annotations.title ?? name).pipe(
    Context.add(AiTool.Readonly, annotations.readOnlyHint ?? false),
    Context.add(AiTool.Destructive, annotations.destructiveHint ?? annotations.readOnlyHint !== true),
    Context.add(AiTool.Idempotent, annotations.idempotentHint ?? false),
    Context.add(AiTool.OpenWorld, annotations.openWorldHint ?? true)
  )

export const describe = <Success, Failure>(name: string, tool: McpSchema.Tool): Dynamic<Success, Failure> => {
  // With a `type`, the annotation replaces the generated schema. Providers insist on this one.
  const anything = Schema.Unknown.annotations({ jsonSchema: { ...tool.inputSchema, type: "object" } })
  const parameters: Parameters = Object.assign(anything, { fields: {}, make: (value: unknown) => value })
  const success: Schema.Schema<Success, unknown> = Schema.Any
  const failure: Schema.Schema<Failure, unknown> = Schema.Any
  return AiTool.make(name, { description: tool.description ?? tool.title, success, failure, failureMode: "return" })
    .setParameters(parameters)
    .annotateContext(annotationsOf(tool))
}

/** Tools by the names that a model sees. One that no provider could serialise is left out, so the rest still work. */
export const byModelName = (
  tools: ReadonlyArray<McpSchema.Tool>,
  nameOf: (name: string) => string = modelName
): Effect.Effect<ReadonlyMap<string, McpSchema.Tool>> =>
  Effect.gen(function* () {
    const named = new Map<string, McpSchema.Tool>()
    for (const tool of tools) {
      const name = nameOf(tool.name)
      if (isTooDeep(tool.inputSchema)) {
        yield* Effect.logWarning(`The tool ${printable(excerpt(tool.name))} is left out: its schema nests too deeply.`)
      } else if (!named.has(name)) named.set(name, tool)
    }
    return named
  })
