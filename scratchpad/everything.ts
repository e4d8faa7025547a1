/** Starts a real server, lists its tools, calls one, and stops the server again. Run it with `npm start`. */
import { Command } from "@effect/platform"
import { NodeContext, NodeRuntime } from "@effect/platform-node"
import { Console, Effect, Layer } from "effect"
import { McpClient } from "effect-mcp-client"

const program = Effect.gen(function* () {
  const mcp = yield* McpClient.McpClient

  const { info, protocolVersion } = yield* mcp.server
  const tools = yield* mcp.listTools()
  yield* Console.log(`${info.name} speaks MCP ${protocolVersion} and has ${tools.length} tools:`)
  for (const tool of tools) yield* Console.log(`  ${tool.name}`)

  const result = yield* mcp.callTool("echo", { message: "Hello from Effect" })
  yield* Console.log(result.content)
})

const Everything = McpClient.layerStdio(Command.make("npx", "mcp-server-everything"), { name: "everything" })

NodeRuntime.runMain(Effect.provide(program, Layer.provide(Everything, NodeContext.layer)))
