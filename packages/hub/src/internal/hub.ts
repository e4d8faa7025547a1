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
import * as Signal from "./changes.js"
import { CallRefused, ServerUnavailable, UnknownTool } from "./errors.js"
import type { Member } from "./member.js"
import * as Roster from "./registry.js"
import type { AnyServer, AnyServers, Call, HubError, McpHub, Needs, Options, Servers, Status, Tool } from "./types.js"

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
    let failure: HubError = new UnknownTool({ tool: name })
    for (const [server, member] of members) {
      if (member.tools !== undefined || !mayBelongTo(name, server)) continue
      const started = yield* Effect.result(member.start)
      if (started._tag === "Failure") failure = started.failure
      const tool = members.get(server)?.tools?.get(name)
      if (tool !== undefined) return [member, tool]
    }
    return yield* failure
  })

const approval =
  <R>({ approve }: Options<R>, services: Context.Context<R>) =>
  (call: Call): Effect.Effect<void, CallRefused> => {
    if (approve === undefined) return Effect.void
    const refuse = (why: { readonly reason?: string; readonly cause?: unknown }) =>
      Effect.fail(new CallRefused({ server: call.tool.server, tool: call.tool.originalName, ...why }))
    return Effect.suspend(() => approve(call)).pipe(
      Effect.updateContext((own: Context.Context<never>) => Context.merge(own, services)),
      Effect.matchEffect({
        onFailure: (cause) => refuse({ reason: "it could not be approved.", cause }),
        onSuccess: (answer) => (answer === true ? Effect.void : refuse(answer ? { reason: answer.reason } : {}))
      })
    )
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
    const signal = Signal.make()
    yield* Effect.addFinalizer(() => Effect.sync(signal.end))
    const roster = yield* Roster.make(options, signal.notify)
    const { members } = roster
    const approve = approval(options, yield* Effect.context<R>())
    const named = (server: string) =>
      Effect.mapError(
        Effect.suspend(() => Effect.fromNullishOr(members.get(server))),
        () => new ServerUnavailable({ server, reason: "Unknown" })
      )
    const introduce = Effect.sync(() => members.forEach((member) => member.introduce()))
    const statuses = Effect.sync(() => statusesOf(members))
    const changes = signal.watch(() => statusesOf(members), isSameStatuses)

    const hub: Hub["hub"] = {
      status: Subscribable.make({ get: statuses, changes }),
      settled: changes.pipe(
        Stream.filter((all) => ![...all.values()].some((status) => status._tag === "Starting")),
        Stream.runHead,
        Effect.flatMap(Option.match({ onNone: () => statuses, onSome: Effect.succeed }))
      ),
      listTools: () =>
        introduce.pipe(
          Effect.flatMap(() => Effect.forEach([...members.values()], (member) => member.listed, { discard: true })),
          Effect.map(() => toolsOf(members))
        ),
      watchTools: signal.watch(() => {
        // On each look, so that a lazy server that is added later is listed too.
        members.forEach((member) => member.introduce())
        return toolsOf(members)
      }, isSameList),
      callTool: (name, args, callOptions) =>
        Effect.flatMap(locate(members, name), ([member, tool]) =>
          Effect.andThen(
            approve({ tool, args: args ?? {} }),
            member.use((client) => client.callTool(tool.originalName, args, callOptions))
          )
        ),
      use: (server, f) => Effect.flatMap(named(server), (member) => member.use(f)),
      add: <S extends AnyServer>(name: string, server: S) =>
        Effect.flatMap(runtimeFor<S>(), (runtime) => roster.change({ put: { [name]: server }, runtime })),
      remove: (name) =>
        Effect.flatMap(runtimeFor<never>(), (runtime) => roster.change({ drop: (other) => other === name, runtime })),
      replace: <S extends AnyServers>(servers: S) =>
        Effect.flatMap(runtimeFor<S[keyof S]>(), (runtime) =>
          roster.change({ put: servers, drop: () => true, runtime })
        ),
      restart: (name) => Effect.flatMap(named(name), (member) => member.restart)
    }
    const load: Hub["load"] = (servers) =>
      Effect.flatMap(runtimeFor<never>(), (runtime) => {
        const down = [...members.values()].filter((member) => member.status._tag === "Down")
        return Effect.map(roster.change({ put: servers, fromConfig: true, runtime }), () =>
          down.forEach((member) => member.wake())
        )
      })
    return { hub, load }
  })
