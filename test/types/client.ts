/** What each part of the client needs, gives and fails with. */
import { Command, type CommandExecutor, type HttpClient } from "@effect/platform"
import { Config, type ConfigError, Context, Effect, Schema, type Scope } from "effect"
import { McpClient, type McpError, type McpSchema, McpTask, McpTool, OAuth } from "effect-mcp-client"
import type { Transport } from "effect-mcp-client/jsonrpc"
import { is, type Same } from "./exact.js"

class Person extends Context.Tag("Person")<Person, McpSchema.ElicitResult>() {}
class Model extends Context.Tag("Model")<Model, McpSchema.CreateMessageResult>() {}
class Vault extends Context.Tag("Vault")<Vault, Record<string, string>>() {}
class Files extends McpClient.Tag("Files")<Files>() {}

type Client = McpClient.McpClient
type Failure = McpError.McpError
type Wire = Transport.Transport
type Executor = CommandExecutor.CommandExecutor
type Http = HttpClient.HttpClient

const command = Command.make("my-server")
const url = "https://example.test/mcp"
const handlers = { onElicit: () => Person, onSample: () => Model }

// What the handlers need is what the Layer needs. Their failures and their Scope are not the Layer's.
is<Client, Failure, Wire>()(McpClient.layer())
is<Client, Failure, Executor>()(McpClient.layerStdio(command))
is<Client, Failure, Http>()(McpClient.layerHttp(url))
is<Client, Failure, Wire | Person>()(McpClient.layer({ onElicit: () => Person }))
is<Client, Failure, Wire | Model>()(McpClient.layer({ onSample: () => Model }))
is<Client, Failure, Wire>()(McpClient.layer({ onElicit: () => Effect.fail("no") }))
is<Client, Failure, Wire | Person>()(McpClient.layer({ onElicit: () => Effect.zipRight(Effect.scope, Person) }))
is<Client, Failure, Executor | Person | Model>()(McpClient.layerStdio(command, handlers))
is<Client, Failure, Http | Person | Model | Vault>()(McpClient.layerHttp(url, { ...handlers, headers: Vault }))
is<Client, Failure, Wire | Scope.Scope>()(McpClient.make())
is<Client, Failure, Executor | Scope.Scope | Person | Model>()(McpClient.makeStdio(command, handlers))
is<Client, Failure, Http | Scope.Scope | Vault>()(McpClient.makeHttp(url, { headers: Vault }))

// A Tag's Layers provide that tag, and no other.
is<Files, Failure, Wire>()(Files.layer())
is<Files, Failure, Executor | Person | Model>()(Files.layerStdio(command, handlers))
is<Files, Failure, Http | Vault>()(Files.layerHttp(url, { headers: Vault }))

// A setting from `Config` adds `ConfigError`, and changes nothing else.
type Unread = Failure | ConfigError.ConfigError
const key = Config.redacted("KEY")
const auth = Config.map(key, (clientSecret) =>
  OAuth.jwtBearer({ clientId: "a", clientSecret, assertion: () => Effect.as(Vault, "") })
)
is<Client, Unread, Http>()(McpClient.layerHttpConfig(Config.url("URL"), { headers: { a: key, b: "plain" } }))
is<Client, Unread, Http | Vault>()(McpClient.layerHttpConfig(url, { headers: Vault, timeout: Config.duration("T") }))
is<Files, Unread, Http | Vault | Person | Model>()(Files.layerHttpConfig(Config.string("URL"), { ...handlers, auth }))
is<Files, Unread, Executor | Person>()(
  Files.layerStdioConfig(command, {
    env: { KEY: key },
    onElicit: ({ message }) => Effect.zipRight(Effect.log(message), Person)
  })
)
// @ts-expect-error A `Config` has to give the option's type.
McpClient.layerStdioConfig(command, { tracing: Config.string("T") })

const ping = Effect.flatMap(Files, (files) => files.ping())
is<void, Failure, Files>()(ping)

const Size = McpTool.make("size", { input: Schema.Struct({ path: Schema.String }), output: Schema.NumberFromString })
const Plain = McpTool.make("plain")

type Result = McpSchema.CallToolResult
type Typed = Failure | McpError.ToolFailed

/** A call adds what its `onProgress` needs and fails with. Only a typed tool adds `ToolFailed`. */
export const calls = (mcp: Client): ReadonlyArray<unknown> => {
  const listening = { onProgress: () => Effect.zipRight(Person, Effect.fail("stop" as const)) }
  const caught = Effect.catchTag(mcp.callTool("a"), "ProcessExited", () => Effect.succeed(undefined))
  return [
    is<McpClient.Server, never>()(mcp.server),
    is<Result, Failure>()(mcp.callTool("a")),
    is<Result, Failure | "stop", Person>()(mcp.callTool("a", {}, listening)),
    is<[Result, void], Failure>()(Effect.all([mcp.callTool("a"), mcp.ping()])),
    is<ReadonlyArray<McpSchema.Tool>, Failure>()(mcp.listTools({ cache: false })),
    is<McpSchema.ReadResourceResult, Failure | "stop", Person>()(mcp.readResource("a:1", listening)),
    is<unknown, Failure>()(mcp.request("x/y")),
    is<number, Typed>()(mcp.call(Size, { path: "a" })),
    is<Result, Typed | "stop", Person>()(mcp.call(Plain, undefined, listening)),
    is<Result, Typed>()(mcp.call(Plain)),
    is<McpClient.ToolEvent<number>, Typed>()(mcp.stream(Size, { path: "a" })),
    is<McpClient.ToolEvent<Result>, Failure | "stop", Person>()(mcp.streamTool("a", {}, listening)),
    is<ReadonlyArray<McpSchema.Tool>, Failure>()(mcp.watchTools),
    is<McpSchema.LogMessage, never>()(mcp.logs),
    is<McpTask.Started, Failure>()(McpTask.start(mcp, "a")),
    is<McpSchema.Task, Failure>()(McpTask.watch(mcp, "id")),
    is<Result, Failure>()(McpTask.result(mcp, "id")),
    is<Result | undefined, Exclude<Failure, McpError.ProcessExited>>()(caught),
    // @ts-expect-error The input is required.
    mcp.call(Size),
    // @ts-expect-error The input has another type.
    mcp.call(Size, { path: 1 }),
    // @ts-expect-error The check itself refuses an error type that is too wide,
    is<Result, Typed>()(mcp.callTool("a")),
    // @ts-expect-error and a requirement that is left out.
    is<Result, Failure | "stop">()(mcp.callTool("a", {}, listening))
  ]
}

export const input: Same<McpTool.Input<typeof Size>, { readonly path: string }> = true
export const output: Same<McpTool.Output<typeof Size>, number> = true
