export * as McpCodeMode from "./McpCodeMode.js"
