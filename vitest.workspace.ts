import { fileURLToPath } from "node:url"

const source = (path: string) => fileURLToPath(new URL(`packages/${path}.ts`, import.meta.url))

/** The package's own import paths, pointed at the source so that a test needs no build. */
const alias = [
  { find: /^#(jsonrpc|client)\/(.+)$/, replacement: source("$1/src/internal/$2") },
  { find: /^effect-mcp-client$/, replacement: source("client/src/index") },
  { find: /^effect-mcp-client\/(jsonrpc|lsp|ai|testing)$/, replacement: source("$1/src/index") },
  { find: /^effect-mcp-client\/(jsonrpc|lsp|ai|testing)\/(.+)$/, replacement: source("$1/src/$2") },
  { find: /^effect-mcp-client\/(.+)$/, replacement: source("client/src/$1") }
]

const project = (name: string, folder: string) => ({
  resolve: { alias },
  test: { name, include: [`${folder}/**/*.test.ts`], testTimeout: 60_000, hookTimeout: 60_000 }
})

export default [
  ...["jsonrpc", "client", "lsp", "ai", "testing", "cli"].map((name) => project(name, `packages/${name}/test`)),
  project("types", "test/types"),
  project("interop", "test/interop"),
  // Reads the specification's files from beside the checkout, so `npm test` leaves it out.
  project("spec", "test/spec")
]
