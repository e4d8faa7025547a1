/** Calls an MCP tool over gRPC. Run it from the project's root: `npx tsx scratchpad/grpc/main.ts` */
import { NodeRuntime } from "@effect/platform-node"
import { credentials } from "@grpc/grpc-js"
import { Console, Effect, Layer } from "effect"
import { McpClient } from "effect-mcp-client"
import * as GrpcTransport from "./GrpcTransport.js"
import { greeter, serve } from "./server.js"

const Grpc = Layer.unwrapScoped(
  Effect.map(serve(greeter), (address) => GrpcTransport.layer(address, credentials.createInsecure()))
)

const program = Effect.gen(function* () {
  const mcp = yield* McpClient.McpClient
  const { info, protocolVersion } = yield* mcp.server
  yield* Console.log(`${info.name} speaks MCP ${protocolVersion} over gRPC`)
  const result = yield* mcp.callTool("greet", { name: "Ada" })
  yield* Console.log(result.content)
})

NodeRuntime.runMain(Effect.provide(program, Layer.provide(McpClient.layer(), Grpc)))
