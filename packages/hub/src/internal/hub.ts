/** The set of a hub's servers, and the routing of calls to them. */
import * as Arr from "#effect/Array"
import * as Context from "#effect/Context"
import * as Effect from "#effect/Effect"
import * as Equivalence from "#effect/Equivalence"
import * as Option from "#effect/Option"
import type { Scope } from "#effect/Scope"
import * as Stream from "#effect/Stream"
import * as Runtime from "#major/runtime"
import * as Subscribable from "#major/subscribable"
import { mayBelongTo } from "#tools/modelName"
import { withFinder } from "#tools/source"
import * as McpToolSource from "effect-mcp-client/McpToolSource"
import * as Changes from "./changes.js"
import { ServerUnavailable } from "./errors.js"
import type { Member } from "./member.js"
import { permits } from "./offeredTools.js"
import * as Registry from "./registry.js"
import type { AnyServer, AnyServers, HubError, McpHub, Needs, Options, Servers, Status, Tool } from "./types.js"

type Members = ReadonlyMap<string, Member>
type Statuses = ReadonlyMap<string, Status>

const statusesOf = (members: Members): Statuses => new Map(Array.from(members, ([name, { status }]) => [name, status]))

const isSameList = Arr.makeEquivalence(Equivalence.strictEqual<unknown>())

const isSameStatuses = (a: Statuses, b: Statuses): boolean => isSameList([...a].flat(), [...b].flat())

const toolsOf = (members: Members): ReadonlyArray<Tool> => {
  const tools = new Map<string, Tool>()
  for (const member of members.values()) {
    for (const [name, tool] of member.tools ?? []) if (!tools.has(name)) tools.set(name, tool)
  }
  return [...tools.values()]
}

/** Finds a tool. If it is not listed, the servers that its name points to are started and asked. */
const locate = (members: Members, name: string): Effect.Effect<readonly [Member, Tool], HubError> =>
  Effect.gen(function* () {
    for (const member of members.values()) {
      const tool = member.tools?.get(name)
      if (tool !== undefined) return [member, tool]
    }
    let failure: HubError = new McpToolSource.UnknownTool({ tool: name })
    for (const [server, member] of members) {
      if (member.tools !== undefined || !mayBelongTo(name, server)) continue
      const started = yield* Effect.result(member.start)
      if (started._tag === "Failure") failure = started.failure
      const tool = members.get(server)?.tools?.get(name)
      if (tool !== undefined) return [member, tool]
    }
    return yield* failure
  })

/** The tools of all members, before the lists and `approve`. */
const sourceOf = (members: Members, changes: Changes.Changes): McpToolSource.McpToolSource<Tool, HubError, never> => {
  const ensureListed = () => members.forEach((member) => member.ensureListed())
  return withFinder<Tool, HubError, never, never>((name) => Effect.map(locate(members, name), ([, tool]) => tool), {
    listTools: () =>
      Effect.sync(ensureListed).pipe(
        Effect.flatMap(() => Effect.forEach([...members.values()], (member) => member.listed, { discard: true })),
        Effect.map(() => toolsOf(members))
      ),
    watchTools: changes.watch(() => {
      // On each look, so that a lazy server that is added later is listed too.
      ensureListed()
      return toolsOf(members)
    }, isSameList),
    callTool: (name, args, options) =>
      Effect.flatMap(locate(members, name), ([member, tool]) =>
        member.use((client) => client.callTool(tool.originalName, args, options))
      )
  })
}

/** The runtime that a server's Effect is run with. Its type is widened, since `Needs` has checked what it must hold. */
const runtimeFor = <S>(): Effect.Effect<Runtime.Runtime<unknown>, never, Needs<S>> =>
  Runtime.current<Needs<S>>() as Effect.Effect<Runtime.Runtime<unknown>, never, Needs<S>>

export interface Hub {
  readonly hub: Omit<McpHub, "reload">
  /** Puts a config's servers in place of those from its last reading, and tries failed servers again. */
  readonly load: <R>(servers: Servers<R>) => Effect.Effect<void, never, R>
}

export const make = <R>(options: Options<R>): Effect.Effect<Hub, never, R | Scope> =>
  Effect.gen(function* () {
    const changes = Changes.make()
    yield* Effect.addFinalizer(() => Effect.sync(changes.end))
    const registry = yield* Registry.make(options, changes.notify)
    const { members } = registry
    const { approve } = options
    const services = yield* Effect.context<R>()
    const permitted = McpToolSource.filter(
      sourceOf(members, changes),
      ({ name, originalName, server }) =>
        permits(members.get(server)?.settings ?? {}, originalName) &&
        permits(options, name, `${server}__${originalName}`)
    )
    const { callTool, listTools, watchTools } = approve
      ? McpToolSource.approve(permitted, (call) =>
          Effect.updateContext(
            Effect.suspend(() => approve(call)),
            (own: Context.Context<never>) => Context.merge(own, services)
          )
        )
      : permitted
    const named = (server: string) =>
      Effect.mapError(
        Effect.suspend(() => Effect.fromNullishOr(members.get(server))),
        () => new ServerUnavailable({ server, reason: "Unknown" })
      )
    const statuses = Effect.sync(() => statusesOf(members))
    const statusChanges = changes.watch(() => statusesOf(members), isSameStatuses)

    const hub: Hub["hub"] = {
      status: Subscribable.make({ get: statuses, changes: statusChanges }),
      settled: statusChanges.pipe(
        Stream.filter((all) => ![...all.values()].some((status) => status._tag === "Starting")),
        Stream.runHead,
        Effect.flatMap(Option.match({ onNone: () => statuses, onSome: Effect.succeed }))
      ),
      listTools,
      watchTools,
      callTool,
      use: (server, f) => Effect.flatMap(named(server), (member) => member.use(f)),
      add: <S extends AnyServer>(name: string, server: S) =>
        Effect.flatMap(runtimeFor<S>(), (runtime) => registry.change({ put: { [name]: server }, runtime })),
      remove: (name) =>
        Effect.flatMap(runtimeFor<never>(), (runtime) => registry.change({ drop: (other) => other === name, runtime })),
      replace: <S extends AnyServers>(servers: S) =>
        Effect.flatMap(runtimeFor<S[keyof S]>(), (runtime) =>
          registry.change({ put: servers, drop: () => true, runtime })
        ),
      restart: (name) => Effect.flatMap(named(name), (member) => member.restart)
    }
    const load: Hub["load"] = (servers) =>
      Effect.flatMap(runtimeFor<never>(), (runtime) => {
        const down = [...members.values()].filter((member) => member.status._tag === "Down")
        return Effect.map(registry.change({ put: servers, fromConfig: true, runtime }), () =>
          down.forEach((member) => member.wake())
        )
      })
    return { hub, load }
  })
