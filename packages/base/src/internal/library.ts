/** What this library calls itself towards a server. */
export const library = { name: "effect-mcp-client", version: "0.3.0" } as const
