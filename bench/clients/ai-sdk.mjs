import { createMCPClient } from "@ai-sdk/mcp"
import { Experimental_StdioMCPTransport } from "@ai-sdk/mcp/mcp-stdio"
import { fromPromises } from "./promises.mjs"

export const open = async (server) => {
  const transport = server.url ? { type: "http", url: server.url } : new Experimental_StdioMCPTransport(server)
  const client = await createMCPClient({ transport })
  return fromPromises({
    call: (name, args) => client.callTool({ name, args }),
    list: async () => (await client.listTools()).tools.length,
    close: () => client.close()
  })
}
