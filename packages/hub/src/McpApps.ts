/**
 * The host's half of MCP Apps, in which a tool has a view: a page of HTML that shows its result and can call its server.
 * The frames, and the messages between them, are for your page. `AppBridge` of `@modelcontextprotocol/ext-apps` fits.
 *
 * ```ts
 * const view = yield* McpApps.read(hub, tool)
 * const result = yield* McpApps.gate(approved, tool).callTool(params.name, params.arguments)
 * ```
 *
 * Views are not among a hub's resources, nor among those that a model can list.
 */
import * as Effect from "#effect/Effect"
import * as Base64 from "#effect/encoding/Base64"
import * as Result from "#effect/Result"
import * as Stream from "#effect/Stream"
import { childOf, valueAt } from "#base/json"
import { Opaque } from "#base/opaque"
import { originOf, statedOriginOf } from "#tools/calls/call"
import { isCarrier } from "#tools/calls/carrier"
import { guarded, type Tools } from "#tools/calls/route"
import { modelName } from "#tools/modelName"
import { coreOf, sourceOf } from "#tools/source"
import * as Visibility from "#tools/visibility"
import type { CallOptions, McpClient } from "effect-mcp-client/McpClient"
import { InvalidPayload, type ToolChanged, UnknownTool } from "effect-mcp-client/McpError"
import type { ClientCapabilities, ReadResourceResult, Tool } from "effect-mcp-client/McpSchema"
import type { McpToolSource } from "effect-mcp-client/McpToolSource"
import { allowOf, policyOf } from "./internal/viewPolicy.js"
import type { HubError, McpHub } from "./McpHub.js"

const mimeType = "text/html;profile=mcp-app"

/** For a client's `capabilities`. A server may offer views only to a client that declares this. */
export const capabilities: ClientCapabilities = {
  extensions: { "io.modelcontextprotocol/ui": { mimeTypes: [mimeType] } }
}

/** The URI of a tool's view, if it has one. */
export const uriOf = (tool: Tool): string | undefined =>
  [valueAt(tool, ["_meta", "ui", "resourceUri"]), valueAt(tool, ["_meta", "ui/resourceUri"])].find(
    (uri): uri is string => typeof uri === "string" && Visibility.isView(uri)
  )

/** Whether a model may call a tool. Toolkits and search offer no others, so this is for a loop of your own. */
export const isForModel = (tool: Tool): boolean => Visibility.isForModel(tool)

/** A view, as plain JSON for a page. */
export interface View {
  readonly uri: string
  readonly html: string
  /** The `Content-Security-Policy` to load it under. It has the origins that the server declares, and no other text of its. */
  readonly csp: string
  /** The `allow` of its frame, such as `camera; microphone`. */
  readonly allow: string
  /** Whether it wants a border around it, if it says. */
  readonly prefersBorder: boolean | undefined
}

/** Reads a resource for a tool's view, from that tool's server and no other. */
export const readResource = (
  servers: McpClient | McpHub,
  tool: Tool,
  uri: string,
  options?: CallOptions
): Effect.Effect<ReadResourceResult, HubError> =>
  Opaque in servers
    ? servers.readResource(uri, options)
    : servers.use(statedOriginOf(tool)?.server ?? "", (client) => client.readResource(uri, options))

/**
 * Reads the view of one of these servers' tools, or gives nothing if the tool has none.
 *
 * The view's policy is closed but for the origins that the server declares, up to 16 of each kind. Whatever else a
 * server lists there, such as `*`, is left out.
 */
export const read = (
  servers: McpClient | McpHub,
  tool: Tool,
  options?: CallOptions
): Effect.Effect<View | undefined, HubError> =>
  Effect.gen(function* () {
    const uri = uriOf(tool)
    if (uri === undefined) return undefined
    const { contents } = yield* readResource(servers, tool, uri, options)
    const page = contents.find((one) => one.mimeType?.replaceAll(/[\s"]/g, "").toLowerCase().startsWith(mimeType))
    const bytes = page && "blob" in page ? Result.getOrUndefined(Base64.decode(page.blob)) : undefined
    const html = page && "text" in page ? page.text : bytes && new TextDecoder().decode(bytes)
    if (html === undefined) {
      const { server } = originOf(Opaque in servers ? servers : {}, tool)
      const reason = `a view must be text or Base64 of the type ${mimeType}`
      return yield* new InvalidPayload({
        server,
        method: "resources/read",
        direction: "incoming",
        path: ["contents"],
        reason
      })
    }
    const ui = valueAt(page, ["_meta", "ui"])
    const border = childOf(ui, "prefersBorder")
    return {
      uri,
      html,
      csp: policyOf(childOf(ui, "csp")),
      allow: allowOf(childOf(ui, "permissions")),
      prefersBorder: typeof border === "boolean" ? border : undefined
    }
  })

/**
 * The tools that the view of one of a source's tools may call, under their server's own names: those of that server that
 * are visible to an app. A call passes the source's filters, pins and hooks, and can wait for approval through `McpInput`.
 */
export const gate = <T extends Tool, E = never, ListE = never, R = never>(
  source: McpToolSource<T, E, ListE, R>,
  tool: Tool
): McpToolSource<T, E | ListE | UnknownTool | ToolChanged, ListE, R> => {
  const { server, tool: own } = originOf(source, tool)
  const hasPrefix = tool.name === modelName(own, server)
  const isOpen = (one: Tool, listing: { readonly name?: string | undefined }) =>
    originOf(listing, one).server === server && Visibility.isForApp(one)
  const core = guarded(coreOf(source), {
    admit: (tools, listing) => Effect.succeed(tools.filter((one) => isOpen(one, listing))),
    check: (one, listing) => (isOpen(one, listing) ? Effect.void : Effect.fail(new UnknownTool({ tool: one.name })))
  })
  const renamed = (tools: Tools) =>
    tools.filter((one) => !isCarrier(one)).map((one) => Object.assign({}, one, { name: originOf(source, one).tool }))
  const prepare: typeof core.prepare = (name, args, options, route) =>
    Effect.filterOrFail(
      // A view shows all of a result, as a script reads it.
      core.prepare(hasPrefix ? modelName(name, server) : name, args, options, { ...route, whole: new Map() }),
      ({ call }) => !isCarrier(call.tool) && call.origin.tool === name,
      () => new UnknownTool({ tool: name })
    )
  return sourceOf(undefined, {
    list: (route, options) => Effect.map(core.list(route, options), renamed),
    watch: (guards) => Stream.map(core.watch(guards), renamed),
    prepare,
    call: (name, args, options, route) => Effect.flatMap(prepare(name, args, options, route), ({ run }) => run(options))
  })
}
