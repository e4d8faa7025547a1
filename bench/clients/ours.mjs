// The built package with its default settings. `effect` here is the root's, version 3.
import * as NodeContext from "@effect/platform-node/NodeContext"
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import * as Command from "@effect/platform/Command"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { McpClient } from "../package.mjs"
import { fromEffects } from "./effects.mjs"

// An Effect program has its platform before it connects to anything.
const platform = Layer.succeedContext(await Effect.runPromise(Effect.scoped(Layer.build(NodeContext.layer))))

export const open = async ({ args, command, env, url }) => {
  const runtime = ManagedRuntime.make(
    url
      ? Layer.provide(McpClient.layerHttp(url), NodeHttpClient.layerUndici)
      : Layer.provide(McpClient.layerStdio(Command.make(command, ...args), { env }), platform)
  )
  const mcp = await runtime.runPromise(McpClient.McpClient)
  return fromEffects(Effect, { call: mcp.callTool, list: mcp.listTools, close: () => runtime.dispose() })
}
