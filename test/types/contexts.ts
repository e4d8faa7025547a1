/**
 * A type parameter that nothing is passed for keeps its default wherever the call stands. The lists of `Effect.all` and
 * `Effect.provide` expect `any`, which the compiler would otherwise take from there.
 */
import type { LanguageModel } from "@effect/ai"
import { Command, type CommandExecutor, type HttpClient, type SocketServer } from "@effect/platform"
import { type ConfigError, Context, Effect, Layer, Schema, type Scope, Sink, Stream } from "effect"
import {
  HttpTransport,
  McpClient,
  McpConfig,
  type McpError,
  McpHub,
  type McpSchema,
  McpTask,
  McpTool,
  OAuth,
  OAuthLogin
} from "effect-mcp-client"
import { McpSampling } from "effect-mcp-client/ai"
import {
  Method,
  Peer,
  Router,
  type RpcError,
  RpcServer,
  StreamTransport,
  type Transport
} from "effect-mcp-client/jsonrpc"
import { LspClient } from "effect-mcp-client/lsp"
import { is, typeOf } from "./exact.js"

class Files extends McpClient.Tag("Files")<Files>() {}
class Screen extends Context.Tag("Screen")<Screen, number>() {}
class Full extends Schema.TaggedError<Full>()("Full", {}) {}

type Failure = McpError.McpError
type Unread = Failure | ConfigError.ConfigError
type Wire = Transport.Transport
type Executor = CommandExecutor.CommandExecutor
type Http = HttpClient.HttpClient
type Scoped<R> = R | Scope.Scope

declare const mcp: McpClient.McpClient
declare const hub: McpHub.McpHub
declare const peer: Peer.Peer
declare const entry: McpConfig.Entry
declare const config: McpConfig.McpConfig
declare const sample: McpSchema.CreateMessageParams

const command = Command.make("a")
const url = "https://example.test/mcp"
const pipes = { input: Stream.empty, output: Sink.drain }
const discard = { discard: true } as const
const run = Effect.void

typeOf(Effect.provide(run, [McpClient.layer(), Files.layer()])).is<Effect.Effect<void, Failure, Wire>>()
typeOf(Effect.provide(run, [McpClient.layerStdio(command), Files.layerStdio(command)])).is<
  Effect.Effect<void, Failure, Executor>
>()
typeOf(Effect.provide(run, [McpClient.layerHttp(url), Files.layerHttp(url, { auth: OAuth.deviceCode() })])).is<
  Effect.Effect<void, Failure, Http>
>()
typeOf(Effect.provide(run, [McpClient.layerStdioConfig(command), Files.layerHttpConfig(url)])).is<
  Effect.Effect<void, Unread, Executor | Http>
>()
typeOf(Effect.provide(run, [McpClient.layer({ onSample: McpSampling.handler() })])).is<
  Effect.Effect<void, Failure, Wire | LanguageModel.LanguageModel>
>()
typeOf(Effect.provide(run, [HttpTransport.layer(url), StreamTransport.layer(pipes)])).is<
  Effect.Effect<void, RpcError.ConnectionFailed, Http>
>()
typeOf(Effect.provide(run, [OAuthLogin.layer({ redirectUri: url, visit: () => Effect.succeed(url) })])).is<
  Effect.Effect<void, never>
>()
typeOf(Effect.provide(run, [McpHub.layer({}), McpHub.layer(McpHub.serversOf(config))])).is<
  Effect.Effect<void, never, Executor>
>()
typeOf(Effect.provide(run, [McpHub.layerFile("mcp.json")])).is<
  Effect.Effect<void, McpConfig.InvalidConfig, McpHub.Platform>
>()
typeOf(Effect.provide(run, [Peer.layer()])).is<Effect.Effect<void, RpcError.TransportError, Wire>>()
typeOf(Effect.provide(run, [RpcServer.layer(Router.empty)])).is<Effect.Effect<void, never, SocketServer.SocketServer>>()
typeOf(Effect.provide(run, [LspClient.layer(), LspClient.layerStdio(command)])).is<
  Effect.Effect<void, RpcError.RpcError, Wire | Executor>
>()
is<Files | McpClient.McpClient, Failure, Executor | Http>()(
  Layer.mergeAll(Files.layerStdio(command), McpClient.layerHttp(url))
)

is<void, Failure, Scoped<Wire | Executor | Http>>()(
  Effect.all(
    [McpClient.make(), McpClient.makeStdio(command), McpClient.makeHttp(url), HttpTransport.make(url)],
    discard
  )
)
is<void, Failure | McpConfig.InvalidConfig | McpConfig.InvalidEntry, Scoped<McpHub.Platform>>()(
  Effect.all([McpHub.make({}), McpHub.makeFile("mcp.json"), McpConfig.connect(entry)], discard)
)
is<void, RpcError.RpcError, Scoped<Wire | Executor>>()(
  Effect.all([Peer.make(), LspClient.make(), LspClient.makeStdio(command), StreamTransport.make(pipes)], discard)
)
is<void, RpcError.TransportError | SocketServer.SocketServerError, Wire | SocketServer.SocketServer>()(
  Effect.all([RpcServer.serve(Router.empty), RpcServer.run(Router.empty)], discard)
)
is<void, Failure>()(
  Effect.all(
    [
      mcp.listTools(),
      mcp.callTool("a"),
      mcp.getPrompt("a"),
      mcp.request("a"),
      mcp.setLogLevel("info"),
      McpTask.start(mcp, "a")
    ],
    discard
  )
)
is<[McpSchema.CallToolResult], Failure | McpError.ToolFailed>()(Effect.all([mcp.call(McpTool.make("a"))]))
is<[McpSchema.CallToolResult, void], McpHub.HubError>()(Effect.all([hub.callTool("a"), hub.replace({})]))
is<[void, void], RpcError.RpcError>()(
  Effect.all([peer.request(Method.request("a")), peer.notify(Method.notification("a"))])
)
is<void, never, LanguageModel.LanguageModel>()(
  Effect.ignore(Effect.all([McpSampling.handler()(sample, { server: "a" })]))
)

// What is inferred is an ordinary union, from which one member can be caught or provided.
const busy = mcp.callTool("a", {}, { onProgress: () => Effect.zipRight(Effect.all([Screen, Files]), new Full()) })
is<McpSchema.CallToolResult, Failure, Files>()(
  busy.pipe(
    Effect.catchTag("Full", () => Effect.never),
    Effect.provideService(Screen, 1)
  )
)

// A program's own generic functions can pass their parameters through.
export const mine = <R>(
  options: McpClient.Options<R>
): Layer.Layer<McpClient.McpClient, Failure, Wire | Exclude<R, Scope.Scope>> => McpClient.layer(options)
export const call = <E, R>(options: McpClient.CallOptions<E, R>): Effect.Effect<unknown, Failure | E, R> =>
  mcp.callTool("a", {}, options)

// @ts-expect-error A tool with no Schemas does not take on the types that are asked of it.
export const tool: McpTool.McpTool<{ readonly a: string }, number> = McpTool.make("a")
// @ts-expect-error Nor does a method.
export const method: Method.Request<[string], number> = Method.request("a")
