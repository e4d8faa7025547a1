/** Gets a type error and a hover from TypeScript's own language server. */
import { Command } from "@effect/platform"
import { NodeContext, NodeRuntime } from "@effect/platform-node"
import { Console, Effect, Schema, Stream } from "effect"
import { Method } from "effect-mcp-client/jsonrpc"
import { LspClient } from "effect-mcp-client/lsp"

const Hover = Method.request("textDocument/hover", {
  params: Schema.Object,
  result: Schema.Struct({ contents: Schema.Struct({ value: Schema.String }) })
})

const program = Effect.gen(function* () {
  const lsp = yield* LspClient.makeStdio(Command.make("node", "node_modules/typescript/bin/tsc", "--lsp", "--stdio"))
  const uri = "file:///example/answer.ts"
  yield* lsp.open({ uri, languageId: "typescript", text: 'export const answer: number = "42"' })

  const problems = yield* Effect.flatten(Stream.runHead(lsp.diagnosticsOf(uri)))
  for (const { code, message } of problems) yield* Console.log(`TS${code}: ${message}`)

  const hover = yield* lsp.request(Hover, { textDocument: { uri }, position: { line: 0, character: 14 } })
  yield* Console.log(hover.contents.value)
})

program.pipe(Effect.scoped, Effect.provide(NodeContext.layer), NodeRuntime.runMain)
