import { makeSpawner } from "#major/fakeProcess"
import * as Process from "#major/process"
import { Effect, FileSystem, Stream } from "#test/effect"
import { ChildProcess, NodeServices } from "#test/platform"
import { describe, expect, it } from "#test/vitest"
import { LspClient } from "effect-mcp-client/lsp"
import { fileURLToPath, pathToFileURL } from "node:url"

const installed = (path) => fileURLToPath(new URL(`../../node_modules/${path}`, import.meta.url))

const servers = [
  { name: "TypeScript 7", pulls: true, args: [installed("typescript/bin/tsc"), "--lsp", "--stdio"] },
  {
    name: "typescript-language-server",
    pulls: false,
    args: [installed("typescript-language-server/lib/cli.mjs"), "--stdio"],
    initializationOptions: { tsserver: { path: installed("typescript-5/lib/tsserver.js") } }
  }
]

describe.each(servers)("$name", ({ args, initializationOptions, pulls }) => {
  it.live("reports a type error, its repair and a hover, and is gone afterwards", () =>
    Effect.gen(function* () {
      const rootUri = pathToFileURL(yield* (yield* FileSystem.FileSystem).makeTempDirectoryScoped()).href
      const uri = `${rootUri}/@answer.ts`
      const executor = yield* Process.Spawner
      let child
      const spawn = (command) => Effect.map(Process.spawn(executor, command), (started) => (child = started))

      yield* Effect.gen(function* () {
        // Without this, tsserver would ask npm for the types of packages.
        const options = { ...initializationOptions, disableAutomaticTypingAcquisition: true }
        const lsp = yield* LspClient.makeStdio(ChildProcess.make(process.execPath, [...args]), {
          rootUri,
          initializationOptions: options
        })
        const first = (matches) =>
          Effect.flatMap(Stream.runHead(Stream.filter(lsp.diagnosticsOf(uri), matches)), Effect.fromOption)
        expect("diagnosticProvider" in lsp.server.capabilities).toBe(pulls)
        const { textDocumentSync } = lsp.server.capabilities
        expect(textDocumentSync.change ?? textDocumentSync).toBe(2)

        yield* lsp.open({ uri, languageId: "typescript", text: 'export const réponse: number = "🌍"' })
        expect(yield* first((list) => list.length > 0)).toMatchObject([
          { code: 2322, severity: 1, range: { start: { line: 0, character: 13 } } }
        ])
        yield* lsp.change(uri, 'export const réponse: string = "🌍"')
        expect(yield* first((list) => list.length === 0)).toEqual([])

        const hover = yield* lsp.request("textDocument/hover", {
          textDocument: { uri },
          position: { line: 0, character: 14 }
        })
        expect(hover.contents.value).toContain("const réponse: string")

        // Both servers ask for increments. The error's line shows that their copy has kept in step.
        const wrong = "export const wrong: number = réponse"
        const right = 'export const réponse = "🌍"'
        for (const [text, line] of [
          [`${right}\r\n\r\n${wrong}\r\n`, 2],
          [`${right}\r\n// é\r\n// 🌍\r\n\r\n${wrong}\r\n`, 4],
          [`${right}\r\n${wrong}`, 1]
        ]) {
          yield* Effect.andThen(lsp.change(uri, text), lsp.save(uri))
          const found = yield* first((list) => list.some(({ range }) => range.start.line === line))
          expect(found).toMatchObject([{ code: 2322 }])
        }
        yield* lsp.close(uri)
      }).pipe(Effect.scoped, Effect.provideService(Process.Spawner, makeSpawner(spawn)))

      expect(yield* child.isRunning).toBe(false)
    }).pipe(Effect.provide(NodeServices.layer))
  )
})
