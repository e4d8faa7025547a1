/** Assembles a client: the session machinery, the features on top of it, and the members that expose them. */
import * as Effect from "#effect/Effect"
import type * as Scope from "#effect/Scope"
import * as Stream from "#effect/Stream"
import { isObject } from "#base/json"
import { Opaque } from "#base/opaque"
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"
import type { McpError } from "effect-mcp-client/McpError"
import type { McpTool } from "effect-mcp-client/McpTool"
import * as Context from "./context/context.js"
import { named } from "./context/defaultName.js"
import { heedsExpected } from "./context/definition.js"
import * as Inputs from "./context/inputs.js"
import type { ToolEvent } from "./context/model.js"
import type { CallOptions, Options } from "./context/options.js"
import * as Roots from "./context/roots.js"
import * as Cache from "./features/cache.js"
import type { FeatureDeps } from "./features/deps.js"
import * as Logging from "./features/logging.js"
import * as Reads from "./features/reads.js"
import * as Rounds from "./features/rounds.js"
import * as Tasks from "./features/tasks.js"
import * as ToolIndex from "./features/toolIndex.js"
import * as Tools from "./features/tools.js"
import * as TypedTools from "./features/typedTools.js"
import * as Watch from "./features/watch.js"
import { connector } from "./session/connect.js"
import * as HangCheck from "./session/hang.js"
import * as Operation from "./session/operation.js"
import * as Sender from "./session/sender.js"
import * as Supervisor from "./session/supervisor.js"
import { labelOf } from "./session/telemetry.js"
import type { McpClient } from "./types.js"

const members = (deps: FeatureDeps, watch: Watch.Watch, hangCheck: HangCheck.HangCheck): McpClient => {
  const { context, operations, supervisor } = deps
  const { run } = operations
  const reads = Reads.make(deps, Cache.make(deps))
  const toolIndex = ToolIndex.make(deps, reads)
  const tasks = Tasks.make(deps)
  const tools = Tools.make(deps, toolIndex, tasks)

  const callTool: McpClient["callTool"] = (name, args, options) =>
    run({ method: "tools/call", target: name }, options, tools.call(name, args))
  const streamTool: McpClient["streamTool"] = (name, args, options) =>
    operations.stream({ method: "tools/call", target: name }, options, tools.call(name, args))
  const optionsOf = <I, O, E, R>(tool: McpTool<I, O>, options: CallOptions<E, R> | undefined) =>
    tool.idempotent ? { ...options, idempotent: options?.idempotent ?? true } : options
  // The input may be left out only where its type admits undefined.
  const encode = <I, O>(tool: McpTool<I, O>, input: I | undefined) => TypedTools.encode(context.name, tool, input as I)

  const listTools: McpClient["listTools"] = (options) => run(Reads.tools, options, toolIndex.list)
  heedsExpected.add(listTools)

  return {
    name: context.name,
    server: Effect.sync(() => supervisor.latest().server),
    status: supervisor.status,

    listTools,
    listResources: (options) => run(Reads.resources, options, reads.list(Reads.resources)),
    listResourceTemplates: (options) => run(Reads.resourceTemplates, options, reads.list(Reads.resourceTemplates)),
    listPrompts: (options) => run(Reads.prompts, options, reads.list(Reads.prompts)),

    callTool,
    streamTool,
    call: (tool, ...[input, options]) =>
      encode(tool, input).pipe(
        Effect.flatMap((args) => callTool(tool.name, args, optionsOf(tool, options))),
        Effect.flatMap((result) => TypedTools.decode(context, tool, result))
      ),
    stream: <I, O, E, R>(tool: McpTool<I, O>, input?: I, options?: CallOptions<E, R>) =>
      Stream.flatMap(Stream.fromEffect(encode(tool, input)), (args) =>
        streamTool(tool.name, args, optionsOf(tool, options))
      ).pipe(
        Stream.mapEffect((event) =>
          event._tag === "Progress"
            ? Effect.succeed<ToolEvent<O>>(event)
            : Effect.map(TypedTools.decode(context, tool, event.result), (result): ToolEvent<O> => ({
                _tag: "Done",
                result
              }))
        )
      ),

    readResource: (uri, options) => run({ method: "resources/read" }, options, reads.resource(uri)),
    getPrompt: (name, args, options) => run({ method: "prompts/get", target: name }, options, reads.prompt(name, args)),
    complete: (params, options) =>
      run(labelOf("completion/complete", { ref: params.ref }), options, reads.completion(params)),
    ping: (options) => run({ method: "ping" }, options, reads.ping),
    request: (method, params, options) =>
      run(labelOf(method, params), options, (operation) => {
        const meta = isObject(params?._meta) ? { ...params._meta, ...operation.meta } : operation.meta
        const request = {
          method,
          idempotent: options?.idempotent ?? false,
          build: () => Effect.succeed({ method, params })
        }
        return Effect.map(Rounds.complete(deps, { ...operation, meta }, request), ({ result }) => result)
      }),

    watchTools: watch("tools", Reads.tools.method, toolIndex.list),
    watchPrompts: watch("prompts", Reads.prompts.method, reads.list(Reads.prompts)),
    watchResources: watch("resources", Reads.resources.method, reads.list(Reads.resources)),
    watchResource: (uri) => watch({ uri }, "resources/read", reads.resource(uri)),

    logs: context.logs.stream,
    setLogLevel: (level, options) => run({ method: "logging/setLevel" }, options, Logging.setLevel(deps, level)),
    notifications: context.notifications.stream,
    diagnostics: context.diagnostics.stream,
    stderr: context.stderr,

    [Opaque]: { ...deps, tools, tasks, isSuspect: () => hangCheck.isSuspect(supervisor.latest()) }
  }
}

export const make = <RE, RS>(
  transport: Transport,
  options: Options<RE, RS>
): Effect.Effect<McpClient, McpError, Scope.Scope | RE | RS> =>
  Effect.gen(function* () {
    const context = yield* Context.make(transport, yield* named(options))
    const inputs = yield* Inputs.make<RE | RS>(context, options)
    const rootChanges = yield* Roots.changes(options.roots)
    if (options.forwardLogs) {
      yield* inBackground(Stream.runForEach(context.logs.stream, (log) => Logging.forward(context.name, log)))
    }

    const supervisor = yield* Supervisor.make(context, connector(context, inputs), options.reconnect)
    if (rootChanges && inputs.capabilities.roots?.listChanged) {
      yield* inBackground(Stream.runForEach(rootChanges, () => supervisor.latest().era.announceRoots))
    }

    const hangCheck = yield* HangCheck.make(context, options.reconnect !== false)
    const operations = Operation.make(context, supervisor)
    const deps: FeatureDeps = {
      context,
      inputs,
      supervisor,
      operations,
      sender: Sender.make(context, supervisor, hangCheck)
    }
    return members(deps, yield* Watch.make(deps), hangCheck)
  })

const inBackground = (effect: Effect.Effect<void>) => Effect.forkScoped(Effect.interruptible(effect))
