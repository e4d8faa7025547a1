/** Servers to put in a hub, and short ways to look at one. */
import { Effect, Logger, type Scope, Stream } from "#test/effect"
import { it } from "#test/vitest"
import { Transport } from "effect-mcp-client/jsonrpc/Transport"
import * as McpClient from "effect-mcp-client/McpClient"
import type * as McpHub from "effect-mcp-client/McpHub"
import * as FakeServer from "effect-mcp-client/testing/FakeServer"

export const test = <E>(name: string, body: () => Effect.Effect<void, E, Scope.Scope>) =>
  it.effect(name, () => Effect.provide(body(), Logger.layer([])))

export const says = (text: string) => () => Effect.succeed(text)
export const serverWith = (...names: Array<string>) =>
  FakeServer.make({ tools: Object.fromEntries(names.map((name) => [name, says(name)])) })
export const connectTo = (server: FakeServer.FakeServer, options?: McpClient.Options) =>
  Effect.provideService(McpClient.make(options), Transport, server.transport)

export const namesOf = (tools: ReadonlyArray<McpHub.Tool>) => tools.map((tool) => tool.name)
export const listed = (hub: McpHub.McpHub) => Effect.map(hub.listTools(), namesOf)
export const tags = (all: ReadonlyMap<string, McpHub.Status>) =>
  Object.fromEntries([...all].map(([name, s]) => [name, s._tag]))
export const until = (hub: McpHub.McpHub, server: string, tag: McpHub.Status["_tag"]) =>
  Stream.runHead(Stream.filter(hub.status.changes, (all) => all.get(server)?._tag === tag))
export const text = (hub: McpHub.McpHub, name: string) =>
  Effect.map(hub.callTool(name), ({ content: [first] }) => (first?.type === "text" ? first.text : undefined))
export const open = (server: FakeServer.FakeServer) => Effect.map(server.openConnections, (all) => all.length)
