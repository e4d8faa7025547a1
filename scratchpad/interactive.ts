/** A tool that reports progress and stops to ask a question. It asks on the terminal, or takes the default without one. */
import { Terminal } from "@effect/platform"
import { NodeContext, NodeRuntime } from "@effect/platform-node"
import { Console, Effect, Layer, Stream } from "effect"
import { McpClient, type McpSchema } from "effect-mcp-client"
import { FakeServer } from "effect-mcp-client/testing"

const Server = FakeServer.layer({
  tools: {
    deploy: (_, { elicit, progress }) =>
      Effect.gen(function* () {
        yield* progress({ progress: 1, total: 3, message: "built" })
        const { content } = yield* elicit({
          message: "Deploy to which environment?",
          requestedSchema: { type: "object", properties: { target: { type: "string", default: "staging" } } }
        })
        yield* progress({ progress: 2, total: 3, message: "uploaded" })
        yield* progress({ progress: 3, total: 3, message: "healthy" })
        return `Deployed to ${String(content?.target)}`
      })
  }
})

/** It needs `Terminal`, so the client's Layer does too. A field that it leaves out gets the form's default. */
const onElicit = (params: McpSchema.ElicitParams) =>
  Effect.gen(function* () {
    const terminal = yield* Terminal.Terminal
    yield* terminal.display(`${params.message}\n`)
    const target = (yield* terminal.isTTY) ? yield* terminal.readLine : ""
    return { action: "accept", content: target === "" ? {} : { target } } as const
  })

const program = Effect.gen(function* () {
  const mcp = yield* McpClient.McpClient
  yield* Stream.runForEach(mcp.streamTool("deploy"), (event) =>
    Console.log(event._tag === "Progress" ? `${event.progress}/${event.total} ${event.message}` : event.result.content)
  )
})

const Live = McpClient.layer({ onElicit }).pipe(Layer.provide([Server, NodeContext.layer]))

NodeRuntime.runMain(Effect.provide(program, Live))
