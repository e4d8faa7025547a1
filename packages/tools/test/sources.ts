import { Effect, Stream } from "#test/effect"
import { McpClient } from "effect-mcp-client"
import * as FakeServer from "effect-mcp-client/testing/FakeServer"

export const names = (tools) => tools.map(({ name }) => name)

export const textOf = (result) => result.content[0].text

export const tool = (name: string, description = "", more = {}) => ({
  name,
  description,
  inputSchema: { type: "object" },
  ...more
})

/** A source of a user's own, whose list a test sets. A call gives back its name and arguments. */
export const makeSource = (...first) =>
  Effect.sync(() => {
    const source = {
      tools: first,
      calls: [],
      listTools: () => Effect.sync(() => source.tools),
      watchTools: Stream.concat(Stream.make(first), Stream.never),
      callTool: (name, args) =>
        Effect.sync(() => {
          source.calls.push([name, args])
          return { content: [{ type: "text", text: `ran ${name}` }] }
        })
    }
    return source
  })

export const connect = (tools) =>
  Effect.gen(function* () {
    const server = yield* FakeServer.make({ tools })
    return { server, mcp: yield* Effect.provide(McpClient.make({ name: "files" }), server.layer) }
  })
