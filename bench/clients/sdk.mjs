import { Client } from "@modelcontextprotocol/sdk/client/index.js"
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js"
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js"
import { fromOfficial } from "./promises.mjs"

export const open = (server) =>
  fromOfficial(
    new Client({ name: "bench", version: "1" }),
    server.url ? new StreamableHTTPClientTransport(new URL(server.url)) : new StdioClientTransport(server)
  )
