/**
 * Serves a hub, a client or any tool source as one MCP server, to clients of any revision.
 *
 * ```ts
 * const hub = yield* McpHub.makeDiscovered({ client: { capabilities: McpGateway.capabilities } })
 * const gateway = yield* McpGateway.make(hub, { tools: McpToolSearch.make(hub) })
 * yield* gateway.serve(yield* StreamTransport.make({ input: stdin, output: stdout }))
 * ```
 */
import * as Effect from "#effect/Effect"
import type { Scope } from "#effect/Scope"
import * as Stream from "#effect/Stream"
import type { NoInfer } from "#effect/Types"
import { asSent } from "#base/exactJson"
import { library } from "#base/library"
import { versions } from "#protocol/revisions"
import * as Connections from "#server/connection"
import * as Eras from "#server/eras"
import * as Server from "#server/state"
import * as Streamable from "#server/streamable"
import * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import type { TransportError } from "effect-mcp-client/jsonrpc/RpcError"
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"
import type { ClientCapabilities, Implementation, Tool } from "effect-mcp-client/McpSchema"
import { around, type McpToolSource } from "effect-mcp-client/McpToolSource"
import * as Backing from "./internal/backing.js"
import * as Changes from "./internal/changes.js"
import * as Duplex from "./internal/duplex.js"
import * as Features from "./internal/features.js"
import * as Http from "./internal/http.js"
import * as Uris from "./internal/uris.js"

export type { HttpOptions } from "./internal/http.js"

/** One MCP server, which any number of clients can share. */
export interface McpGateway {
  /** Serves one client over a channel such as stdio, until that client closes it. */
  readonly serve: (transport: Transport) => Effect.Effect<void, TransportError>
  /** Makes a route of Effect's HTTP server that speaks Streamable HTTP. It takes every method at its path. */
  readonly http: (options: Http.HttpOptions) => Http.App
}

/** @inline */
type Source<R> = McpToolSource<Tool, unknown, unknown, R>

/** The settings of a gateway. `R` is what `tools` needs. */
export interface Options<R = never> {
  /** Serves these in place of the tools of the hub or client, such as pins or search over it. */
  readonly tools?: Source<R> | undefined
  /** How the gateway introduces itself. Defaults to this library's name and version. */
  readonly info?: Implementation | undefined
  /** Words a failure for the client. By default, and where it gives nothing, that is the error's message. */
  readonly explain?: ((error: unknown) => string | undefined) | undefined
}

/** The `capabilities` of the clients behind a gateway, without which their servers may not ask for forms and samples. */
export const capabilities: ClientCapabilities = { elicitation: { form: {}, url: {} }, sampling: { tools: {} } }

/** An integer beyond 2^53 goes on to its server as a number. */
const parse = (text: string): Rpc.Parsed => Rpc.parse(text, Rpc.mcp, /\d{16}/.test(text) ? asSent : undefined)

/** A hub or a client also gives its prompts, resources, instructions and logs. Closing the scope ends all calls. */
export const make = <R = never, R2 = never>(
  source: Source<R>,
  options: Options<R2> = {}
): Effect.Effect<McpGateway, never, Scope | NoInfer<R | R2>> =>
  Effect.gen(function* () {
    const [scope, services] = [yield* Effect.scope, yield* Effect.context<R | R2>()]
    const backing = Backing.of(source)
    const uris = Uris.make(backing)
    const given: Source<R | R2> = options.tools ?? source
    const tools = backing?.hasServer
      ? around(given, ({ origin }, run) => Effect.flatMap(run(), (result) => uris.linked(origin.server, result)))
      : given
    const explain = (error: unknown) => options.explain?.(error) ?? Connections.describe(error)

    let listed: ReadonlyMap<string, Tool> | undefined
    const keep = (all: ReadonlyArray<Tool>) =>
      Effect.sync(() => {
        listed = new Map(all.map((tool) => [tool.name, tool]))
        uris.noteViews(all)
      })
    const listTools = Effect.tap(Effect.suspend(tools.listTools), keep)

    const changes: Changes.Changes = yield* Changes.make(
      { tools: Stream.tap(tools.watchTools, keep), prompts: backing?.watchPrompts, resources: backing?.watchResources },
      (uri) => {
        const place = uris.placeOf(uri)
        return backing?.watchResource(place.uri, place) ?? Stream.fromEffect(Effect.fail(Rpc.methodNotFound()))
      },
      (change) => state.announce(change)
    )
    const handle = Features.make({
      uris,
      backing,
      explain,
      listTools,
      follow: changes.follow,
      callTool: (name, args, own) => Effect.provide(tools.callTool(name, args, own), services)
    })
    const offered = {
      tools: { listChanged: true },
      ...(backing && {
        prompts: { listChanged: true },
        resources: { listChanged: true, subscribe: true },
        completions: {},
        logging: {}
      })
    }
    const instructions = backing
      ? Effect.flatMap(Backing.showsOf(given), (shows) => backing.instructions(shows, explain))
      : Effect.succeed(undefined)
    const state: Server.State = Server.make(
      {
        protocols: versions,
        info: options.info ?? library,
        describe: () => Effect.map(instructions, (text) => ({ capabilities: offered, instructions: text })),
        handle,
        watch: (uri) =>
          Effect.mapError(changes.watch(uri), (error) =>
            Connections.isErrorObject(error) ? Connections.errorOf(error) : Rpc.invalidParams(explain(error))
          ),
        taskSupportOf: () => "forbidden",
        page: (_, key, items) => Effect.succeed({ [key]: items }),
        nextId: () => crypto.randomUUID(),
        caching: { ttlMs: 0, cacheScope: "private" },
        pollIntervalMs: 1000
      },
      scope
    )
    const logs = Stream.runForEach(backing?.logs ?? Stream.empty, (message) => state.announce({ _tag: "Log", message }))
    yield* Effect.forkScoped(Effect.interruptible(logs))

    const accept = Connections.accept(0, (connection) => {
      const era = Eras.open(state, connection)
      return {
        acceptsBatches: true,
        parse,
        onEnd: era.end,
        onCall: (id, method, params, origin) =>
          id === undefined ? Effect.void : era.handle({ ...origin, id, method, params })
      }
    })
    const definitionOf = (name: string) =>
      Effect.map(
        listed ? Effect.void : Effect.ignore(Effect.andThen(changes.follow("tools"), listTools)),
        () => listed?.get(name)?.inputSchema
      )
    return {
      serve: (transport) => Duplex.serve(transport, accept),
      http: (settings) =>
        Http.make(Streamable.make(state, Effect.succeed(accept), settings.maxSessions ?? 100), definitionOf, settings)
    }
  })
