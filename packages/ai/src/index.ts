// MCP for Effect's own AI modules: tools for a `LanguageModel`, and a model for a server that asks for one.
export * as McpSampling from "./McpSampling.js"
export * as McpToolkit from "./McpToolkit.js"
