import { Command } from "@effect/platform"
import { NodeContext } from "@effect/platform-node"
import { Effect, Option, Stream } from "effect"
import { McpClient } from "effect-mcp-client"
import { fileURLToPath } from "node:url"

/** Connects to a Node program, given by its path from this folder. */
export const start = (program: string, args: Array<string> = [], options = {}) =>
  McpClient.makeStdio(
    Command.make(process.execPath, fileURLToPath(new URL(program, import.meta.url)), ...args),
    options
  ).pipe(Effect.provide(NodeContext.layer))

export const reference = (name: string) => `../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`

export const textOf = (result) => result.content.map((block) => block.text).join("\n")

export const first = (stream, predicate = (_value) => true) =>
  Effect.map(Stream.runHead(Stream.filter(stream, predicate)), Option.getOrThrow)

/** Runs a stream in the background, and gives an Effect that takes its next value. */
export const follow = (stream) => Effect.map(Stream.toQueueOfElements(stream), (queue) => Effect.flatten(queue.take))

export const sampled = { role: "assistant", model: "scripted", content: { type: "text", text: "Built to last" } }
