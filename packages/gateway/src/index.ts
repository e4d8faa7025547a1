// A hub, a client or any tool source, served as one MCP server.
export * as McpGateway from "./McpGateway.js"
