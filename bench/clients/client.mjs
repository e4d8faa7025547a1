import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { fromOfficial } from "./promises.mjs"

export const open = (server) =>
  fromOfficial(
    new Client({ name: "bench", version: "1" }),
    server.url ? new StreamableHTTPClientTransport(new URL(server.url)) : new StdioClientTransport(server)
  )
