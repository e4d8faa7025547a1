// In a folder of its own, so that `effect` here is version 4.
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import * as NodeServices from "@effect/platform-node/NodeServices"
import { McpClient, McpProtocol } from "effect/ai"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { ChildProcess } from "effect/process"
import { fromEffects } from "../clients/effects.mjs"

const platform = Layer.succeedContext(await Effect.runPromise(Effect.scoped(Layer.build(NodeServices.layer))))

// Its undici does not load on Node 20, so HTTP goes through `node:http` with keep-alive.
export const open = async ({ args, command, env, url }) => {
  const options = { name: "bench", version: "1", protocol: McpProtocol.v2025_11_25 }
  const runtime = ManagedRuntime.make(
    url
      ? Layer.provide(
          McpClient.layerHttp({ ...options, url }),
          NodeHttpClient.layerNodeHttpOptions({ keepAlive: true })
        )
      : Layer.provide(
          McpClient.layerStdio({ ...options, command: ChildProcess.make(command, args, { env }) }),
          platform
        )
  )
  const mcp = await runtime.runPromise(Effect.service(McpClient.McpClient))
  return fromEffects(Effect, {
    call: (name, args) => mcp.callTool({ tool: { name, inputSchema: { type: "object" } }, arguments: args }),
    list: () => mcp.listTools(),
    close: () => runtime.dispose()
  })
}
