// This folder is a package of its own, so the root's is reached by its path.
export * as McpClient from "../packages/effect3/dist/McpClient.js"
