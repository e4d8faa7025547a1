import { McpClient, McpProtocol } from "../../packages/effect4/bench/peer.mjs"
import * as Platform from "../../packages/effect4/bench/platform.mjs"
import { fromEffects, withPlatform } from "./effects.mjs"

const start = await withPlatform(Platform)

export const open = async (server) => {
  const options = { name: "bench", version: "1", protocol: McpProtocol.v2025_11_25 }
  const runtime = start(
    server,
    server.url
      ? McpClient.layerHttp({ ...options, url: server.url })
      : McpClient.layerStdio({ ...options, command: Platform.commandOf(server) })
  )
  const mcp = await runtime.runPromise(McpClient.McpClient)
  return fromEffects(Platform.Effect, {
    call: (name, args) => mcp.callTool({ tool: { name, inputSchema: { type: "object" } }, arguments: args }),
    list: () => mcp.listTools(),
    close: () => runtime.dispose()
  })
}
