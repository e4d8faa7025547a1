// Where the bundlers find the source.
import { fileURLToPath } from "node:url"

export const root = fileURLToPath(new URL("..", import.meta.url))

/** The package's own import paths, pointed at the source so that no other build has to come first. */
const paths = {
  "#jsonrpc/*": ["./packages/jsonrpc/src/internal/*.ts"],
  "#client/*": ["./packages/client/src/internal/*.ts"],
  "effect-mcp-client/jsonrpc/*": ["./packages/jsonrpc/src/*.ts"],
  "effect-mcp-client/*": ["./packages/client/src/*.ts"]
}

export const tsconfigRaw = { compilerOptions: { target: "ES2022", baseUrl: root, paths } }
