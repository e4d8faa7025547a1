/** Assembles a client: the session machinery, the features on top of it, and the members that expose them. */
import * as Effect from "#effect/Effect"
import type * as Scope from "#effect/Scope"
import * as Stream from "#effect/Stream"
import { isObject } from "#base/json"
import { Opaque } from "#base/opaque"
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"
import type { McpError } from "effect-mcp-client/McpError"
import type { McpTool } from "effect-mcp-client/McpTool"
import * as Host from "./context/context.js"
import * as Inputs from "./context/inputs.js"
import type { CallOptions, Options } from "./context/options.js"
import * as Roots from "./context/roots.js"
import * as Cache from "./features/cache.js"
import type { Core } from "./features/deps.js"
import * as Logging from "./features/logging.js"
import * as Reads from "./features/reads.js"
import * as Rounds from "./features/rounds.js"
import * as Tasks from "./features/tasks.js"
import * as Catalog from "./features/toolIndex.js"
import * as Tools from "./features/tools.js"
import * as TypedTools from "./features/typedTools.js"
import * as Watch from "./features/watch.js"
import { connector } from "./session/connect.js"
import * as Operation from "./session/operation.js"
import * as Sender from "./session/sender.js"
import * as Supervisor from "./session/supervisor.js"
import type { McpClient, ToolEvent } from "./types.js"

const members = (core: Core, watch: Watch.Watch): McpClient => {
  const { host, operations, supervisor } = core
  const { run } = operations
  const reads = Reads.make(core, Cache.make(core))
  const catalog = Catalog.make(core, reads)
  const tasks = Tasks.make(core, Tools.make(core, catalog))

  const callTool: McpClient["callTool"] = (name, args, options) =>
    run({ method: "tools/call", target: name }, options, tasks.callTool(name, args))
  const streamTool: McpClient["streamTool"] = (name, args, options) =>
    operations.stream({ method: "tools/call", target: name }, options, tasks.callTool(name, args))
  const optionsOf = <I, O, E, R>(tool: McpTool<I, O>, options: CallOptions<E, R> | undefined) =>
    tool.idempotent ? { ...options, idempotent: options?.idempotent ?? true } : options
  // The input may be left out only where its type admits undefined.
  const encode = <I, O>(tool: McpTool<I, O>, input: I | undefined) => TypedTools.encode(host.name, tool, input as I)

  return {
    name: host.name,
    server: Effect.sync(() => supervisor.latest().server),
    status: supervisor.status,

    listTools: (options) => run(Reads.tools, options, catalog.list),
    listResources: (options) => run(Reads.resources, options, reads.list(Reads.resources)),
    listResourceTemplates: (options) => run(Reads.resourceTemplates, options, reads.list(Reads.resourceTemplates)),
    listPrompts: (options) => run(Reads.prompts, options, reads.list(Reads.prompts)),

    callTool,
    streamTool,
    call: (tool, ...[input, options]) =>
      encode(tool, input).pipe(
        Effect.flatMap((args) => callTool(tool.name, args, optionsOf(tool, options))),
        Effect.flatMap((result) => TypedTools.decode(host, tool, result))
      ),
    stream: <I, O, E, R>(tool: McpTool<I, O>, input?: I, options?: CallOptions<E, R>) =>
      Stream.flatMap(Stream.fromEffect(encode(tool, input)), (args) =>
        streamTool(tool.name, args, optionsOf(tool, options))
      ).pipe(
        Stream.mapEffect((event) =>
          event._tag === "Progress"
            ? Effect.succeed<ToolEvent<O>>(event)
            : Effect.map(TypedTools.decode(host, tool, event.result), (result): ToolEvent<O> => ({
                _tag: "Done",
                result
              }))
        )
      ),

    readResource: (uri, options) => run({ method: "resources/read" }, options, reads.resource(uri)),
    getPrompt: (name, args, options) => run({ method: "prompts/get", target: name }, options, reads.prompt(name, args)),
    complete: (params, options) => run({ method: "completion/complete" }, options, reads.completion(params)),
    ping: (options) => run({ method: "ping" }, options, reads.ping),
    request: (method, params, options) =>
      run({ method }, options, (operation) => {
        const meta = isObject(params?._meta) ? { ...params._meta, ...operation.meta } : operation.meta
        const request = { method, params, idempotent: options?.idempotent ?? false }
        return Rounds.complete(core, { ...operation, meta }, request, Effect.succeed)
      }),

    watchTools: watch("tools", Reads.tools.method, catalog.list),
    watchPrompts: watch("prompts", Reads.prompts.method, reads.list(Reads.prompts)),
    watchResources: watch("resources", Reads.resources.method, reads.list(Reads.resources)),
    watchResource: (uri) => watch({ uri }, "resources/read", reads.resource(uri)),

    logs: host.logs.stream,
    setLogLevel: (level, options) => run({ method: "logging/setLevel" }, options, Logging.setLevel(core, level)),
    notifications: host.notifications.stream,
    diagnostics: host.diagnostics.stream,
    stderr: host.stderr,

    [Opaque]: { tasks: tasks.api, host }
  }
}

export const make = <RE, RS>(
  transport: Transport,
  options: Options<RE, RS>
): Effect.Effect<McpClient, McpError, Scope.Scope | RE | RS> =>
  Effect.gen(function* () {
    const host = yield* Host.make(transport, options)
    const inputs = yield* Inputs.make<RE | RS>(host, options)
    const rootChanges = yield* Roots.changes(options.roots)
    if (options.forwardLogs) {
      yield* inBackground(Stream.runForEach(host.logs.stream, (log) => Logging.forward(host.name, log)))
    }

    const supervisor = yield* Supervisor.make(host, connector(host, inputs), options.reconnect)
    if (rootChanges && inputs.capabilities.roots?.listChanged) {
      yield* inBackground(Stream.runForEach(rootChanges, () => supervisor.latest().announceRoots))
    }

    const operations = Operation.make(host, supervisor)
    const core: Core = { host, inputs, supervisor, operations, sender: Sender.make(host, supervisor) }
    return members(core, yield* Watch.make(core))
  })

const inBackground = (effect: Effect.Effect<void>) => Effect.forkScoped(Effect.interruptible(effect))
