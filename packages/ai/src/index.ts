export * as McpSampling from "./McpSampling.js"
export * as McpToolkit from "./McpToolkit.js"
