// Effect 4's own client.
export { McpClient, McpProtocol } from "effect/ai"
