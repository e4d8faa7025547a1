/** The other side: a gRPC server on loopback, with an MCP server from the official SDK behind each call. */
import { Metadata, Server, ServerCredentials, type ServerDuplexStream } from "@grpc/grpc-js"
import { McpServer, type Transport } from "@modelcontextprotocol/server"
import { serveStdio } from "@modelcontextprotocol/server/stdio"
import { Effect } from "effect"
import { promisify } from "node:util"
import { z } from "zod"
import { connectPath, decode, encode } from "./service.js"

type Call = ServerDuplexStream<ReadonlyArray<string>, ReadonlyArray<string>>

export const greeter = (): McpServer => {
  const server = new McpServer({ name: "greeter", version: "1.0.0" })
  server.registerTool("greet", { inputSchema: z.object({ name: z.string() }) }, ({ name }) => ({
    content: [{ type: "text", text: `Hello, ${name}` }]
  }))
  return server
}

const transportOf = (call: Call): Transport => {
  const transport: Transport = {
    start: async () => {
      call.on("data", (frames: ReadonlyArray<string>) => {
        for (const frame of frames) transport.onmessage?.(JSON.parse(frame))
      })
      call.on("end", () => call.end()).on("close", () => transport.onclose?.())
      call.sendMetadata(new Metadata())
    },
    send: (message) => new Promise((resolve) => call.write([JSON.stringify(message)], () => resolve())),
    close: async () => void call.end()
  }
  return transport
}

/** Listens until the scope closes, and gives the address. Port 0 is any free one. */
export const serve = (makeServer: () => McpServer, port = 0) =>
  Effect.gen(function* () {
    const server = yield* Effect.acquireRelease(
      Effect.sync(() => new Server()),
      (server) => Effect.sync(() => server.forceShutdown())
    )
    // Despite its name, `serveStdio` serves any one connection, in whichever revision its client speaks.
    const connect = (call: Call) => void serveStdio(makeServer, { transport: transportOf(call) })
    server.register(connectPath, connect, encode, decode, "bidi")
    const bind = promisify(server.bindAsync.bind(server))
    return `127.0.0.1:${yield* Effect.tryPromise(() => bind(`127.0.0.1:${port}`, ServerCredentials.createInsecure()))}`
  })
