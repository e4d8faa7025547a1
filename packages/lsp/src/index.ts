export * as LspClient from "./LspClient.js"
