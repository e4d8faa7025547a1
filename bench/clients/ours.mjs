// The built package with its default settings.
import { fromEffects, withPlatform } from "./effects.mjs"

export const forMajor = async (major, checkout = "../..") => {
  const load = (path) => import(`${checkout}/packages/effect${major}/${path}`)
  const Platform = await load("bench/platform.mjs")
  const McpClient = await load("dist/McpClient.js")
  const { commandOf, Effect, KeyValueStore, Layer } = Platform
  const start = await withPlatform(Platform)

  const open = async (server) => {
    const runtime = start(
      server,
      server.url ? McpClient.layerHttp(server.url) : McpClient.layerStdio(commandOf(server), { env: server.env })
    )
    const mcp = await runtime.runPromise(McpClient.McpClient)
    return fromEffects(Effect, { call: mcp.callTool, list: mcp.listTools, close: () => runtime.dispose() })
  }

  /** The same server in a hub, behind pins and then approval. */
  const openGuarded = async (server) => {
    const [McpHub, Pins, Source] = await Promise.all(
      ["McpHub", "McpToolPins", "McpToolSource"].map((name) => load(`dist/${name}.js`))
    )
    const hub = McpHub.layer({ bench: McpClient.makeStdio(commandOf(server), { env: server.env }) })
    const runtime = start(server, Layer.merge(hub, KeyValueStore.layerMemory))
    const pinned = await runtime.runPromise(Effect.flatMap(McpHub.McpHub, (hub) => Pins.make(hub)))
    const source = Source.approve(pinned, () => Effect.succeed(true))
    const tools = await runtime.runPromise(source.listTools())
    const names = new Map(tools.map((tool) => [tool.originalName, tool.name]))
    return fromEffects(Effect, {
      call: (name, args) => source.callTool(names.get(name), args),
      close: () => runtime.dispose()
    })
  }

  return { open, openGuarded }
}
