// A client for language servers, on the same JSON-RPC core.
export * as LspClient from "./LspClient.js"
