import { LanguageModel } from "#test/ai"
import { Effect, Layer, Stream } from "#test/effect"
import * as McpClient from "effect-mcp-client/McpClient"
import * as FakeServer from "effect-mcp-client/testing/FakeServer"

/** A model that gives these parts each time, and keeps what it was asked. */
export const scripted = (...parts) => {
  const requests: Array<LanguageModel.ProviderOptions> = []
  const answer = (request: LanguageModel.ProviderOptions) =>
    Effect.as(
      Effect.sync(() => requests.push(request)),
      parts
    )
  const model = LanguageModel.make({
    generateText: answer,
    streamText: (request) =>
      Stream.filter(Stream.fromIterableEffect(answer(request)), (part) => part.type === "tool-call")
  })
  return { requests, layer: Layer.effect(LanguageModel.LanguageModel, model) }
}

export const toolCall = (name: string, params: unknown = {}) => ({
  type: "tool-call",
  id: "c1",
  name,
  params
})

export const connect = <RS = never>(script: FakeServer.Options, options?: McpClient.Options<never, RS>) =>
  Effect.gen(function* () {
    const server = yield* FakeServer.make(script)
    return { server, mcp: yield* Effect.provide(McpClient.make(options), server.layer) }
  })
