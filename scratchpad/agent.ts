/**
 * An agent over the servers in a config file, one of which is broken. Their tools are pinned, each call is approved, and
 * the model finds them by search. It is scripted, so this needs no key: put `AnthropicLanguageModel.layer` or another
 * provider's in its place.
 *
 * Run it from the project's root: `npx tsx scratchpad/agent.ts`
 */
import { Chat, LanguageModel, type Response } from "@effect/ai"
import { FileSystem, KeyValueStore } from "@effect/platform"
import { NodeContext, NodeRuntime } from "@effect/platform-node"
import { Console, Effect, Layer, Stream } from "effect"
import { McpHub, McpToolPins, McpToolSearch, McpToolSource } from "effect-mcp-client"
import { McpToolkit } from "effect-mcp-client/ai"
import assert from "node:assert/strict"

const agent = Effect.gen(function* () {
  const hub = yield* McpHub.McpHub
  for (const [name, status] of yield* hub.settled) yield* Console.log(`${name}: ${status._tag}`)

  const approved = McpToolSource.approve(yield* McpToolPins.make(hub), ({ tool }) =>
    Effect.succeed(!tool.originalName.startsWith("delete") || { reason: "this agent may delete nothing." })
  )
  const toolkit = McpToolkit.make(McpToolSearch.make(approved))
  const chat = yield* Chat.fromPrompt("Read note.txt and remember what it says.")
  while (true) {
    const response = yield* chat.generateText({ prompt: [], toolkit })
    if (response.toolResults.length === 0) return response.text
    for (const part of response.toolResults) yield* Console.log(`${part.name} ->`, part.encodedResult)
  }
})

const call = (name: string, args: object) => ({ name: "call_tool", params: { name, arguments: args } })

/** Searches, forgets an argument, reads the note, stores it, is refused a deletion, and answers from memory. */
const scriptedModel = (folder: string) =>
  LanguageModel.make({
    streamText: () => Stream.empty,
    generateText: ({ prompt }) => {
      const results = prompt.content.flatMap((message) => (message.role === "tool" ? message.content : []))
      const last = String(results.at(-1)?.result)
      const steps = [
        { name: "search_tools", params: { query: "read a text file", detail: "summary", limit: 2 } },
        call("files__read_text_file", {}),
        call("files__read_text_file", { path: `${folder}/note.txt` }),
        call("memory__create_entities", { entities: [{ name: "note", entityType: "file", observations: [last] }] }),
        call("memory__delete_entities", { entityNames: ["note"] }),
        call("memory__open_nodes", { names: ["note"] })
      ]
      const step = steps[results.length]
      const part: Response.PartEncoded = step
        ? { type: "tool-call", id: `call-${results.length}`, ...step }
        : { type: "text", text: `I remember: ${JSON.parse(last).entities[0].observations[0]}` }
      return Effect.succeed([part])
    }
  })

const main = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const folder = yield* fs.makeTempDirectoryScoped()
  yield* fs.writeFileString(`${folder}/note.txt`, "The key is under the mat.")

  const answer = yield* Effect.provide(agent, [
    McpHub.layerFile("scratchpad/agent.mcp.json", { inputs: { folder } }),
    KeyValueStore.layerMemory,
    Layer.effect(LanguageModel.LanguageModel, scriptedModel(folder))
  ])
  yield* Console.log(answer)
  assert.equal(answer, "I remember: The key is under the mat.")
})

main.pipe(Effect.scoped, Effect.provide(NodeContext.layer), NodeRuntime.runMain)
