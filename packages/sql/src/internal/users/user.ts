/** One user on one replica. All that is kept here is a hub, and the list of servers that it was last given. */
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import type { HttpClient } from "#effect/http/HttpClient"
import type { Scope } from "#effect/Scope"
import { quote } from "#base/text"
import { parseUrl } from "#base/url"
import { placeOf as catalogOf } from "#hub/catalogStore"
import * as Hub from "#hub/hub"
import { keyOf } from "#oauth/Login"
import { Unauthorized } from "effect-mcp-client/McpError"
import type { Status } from "effect-mcp-client/McpHub"
import * as OAuth from "effect-mcp-client/OAuth"
import { OAuthStore } from "effect-mcp-client/OAuthStore"
import { makeEntries } from "../entries.js"
import { makeLogins } from "../logins.js"
import { withOwner } from "../owner.js"
import type { SqlStoreFailed } from "../SqlStoreFailed.js"
import type { Tables } from "../tables.js"
import { makeValues } from "../values.js"
import * as Logins from "./logins.js"
import { type OwnServer, parse, print, type Servers } from "./records.js"
import * as Refusals from "./refusals.js"
import { checked, ofOwn, probe, type Remote, summaryOf } from "./servers.js"
import { invalid, type InvalidRequest, type Options, type Server, type User } from "./types.js"
import * as Waiting from "./waiting.js"

export interface Common<R> extends Options<R> {
  readonly tables: Tables
  readonly http: HttpClient
  readonly shared: ReadonlyArray<Remote>
}

export interface Open {
  readonly user: User
  /** Brings the hub up to date. It fails if the user has been removed, or is not there and may not be made. */
  readonly sync: (mayCreate: boolean) => Effect.Effect<void, SqlStoreFailed>
}

export const isRemoved = ({ reason }: SqlStoreFailed): boolean => reason === "Removed"

const none: Servers = { revision: 0, servers: [] }

const unknown = (name: string) => invalid("UnknownServer", `You have no server ${quote(`${name}`)} of your own.`)

const refusalOf = (status: Status | undefined) =>
  status?._tag === "Down" && status.error._tag === "Unauthorized" && status.error.needsLogin ? status.error : undefined

const hubOptionsOf = <R>({ hub }: Common<R>, id: string) => {
  const options = (typeof hub === "function" ? hub(id) : hub) ?? {}
  return { ...options, lazy: options.lazy ?? true, idleTimeout: options.idleTimeout ?? ("1 minute" as const) }
}

/** A user leaves memory once all their servers would have stopped, and half an hour after their last request at most. */
export const lingerOf = <R>(common: Common<R>, id: string): number => {
  const timeouts = [hubOptionsOf(common, id), ...common.shared.map(({ settings }) => settings)]
  return Math.min(Math.max(...timeouts.map(({ idleTimeout = 0 }) => Duration.toMillis(idleTimeout))), 1_800_000)
}

export const open = <R>(common: Common<R>, id: string): Effect.Effect<Open, never, R | Scope> =>
  Effect.gen(function* () {
    const { http, keepFor = "24 hours", maxServers = 20, redirectUri, shared, tables } = common
    const owner = withOwner(tables, id)
    const [store, values] = [makeLogins(tables, id, owner), makeValues(tables, owner)]
    const lists = makeEntries(tables, owner, "servers")
    const refusals = Refusals.make(lists)
    const { client, ...options } = hubOptionsOf(common, id)
    const made = Hub.make({ ...options, catalogStore: values })
    const { hub, load, retrying } = yield* Effect.provideService(made, OAuthStore, store)
    const services = yield* Effect.context<R>()
    let [revision, remotes] = [-1, shared]

    const isShared = (name: string) => shared.some((remote) => remote.name === name)
    const definitionOf = (remote: Remote) => {
      const connect = remote.connect<R, OAuthStore>({
        ...client,
        auth: remote.hasKey ? undefined : OAuth.stored(remote.oauth)
      })
      const onRefusal = (error: Unauthorized) => refusals.note(remote, error)
      return [
        remote.name,
        { ...remote.settings, onRefusal, connect: Effect.provideService(connect, OAuthStore, store) }
      ] as const
    }
    const everyones = shared.map(definitionOf)
    const apply = (list: Servers) =>
      Effect.suspend(() => {
        if (list.revision <= revision) return Effect.void
        const own = list.servers.filter(({ name }) => !isShared(name)).map((server) => ofOwn(server, http))
        revision = list.revision
        remotes = [...shared, ...own]
        const servers = Object.fromEntries([...everyones, ...own.map(definitionOf)])
        return Effect.updateContext<void, never, R, never>(load<R>(servers), () => services)
      }).pipe(tables.inTurn(`hub ${id}`), Effect.uninterruptible)
    const read = (text: string | undefined) => (text === undefined ? Effect.succeed(none) : parse<Servers>(text))
    /** A request under way may still hold the hub of a removed user, with their keys in it. */
    const checkOwner = Effect.tapError(
      owner(({ check }) => check),
      (error) => (isRemoved(error) ? hub.replace({}) : Effect.void)
    )
    const sync = Effect.flatMap(lists.get(""), (text) =>
      Effect.andThen(text === undefined ? checkOwner : Effect.void, Effect.flatMap(read(text), apply))
    )
    const find = (name: string) =>
      Effect.flatMap(sync, () => {
        const remote = remotes.find((one) => one.name === name)
        return remote ? Effect.succeed(remote) : Effect.fail(unknown(name))
      })

    /** Puts a server in the place of a name, or none. What was kept for the one before it goes, unless the URL stays. */
    const put = (name: string, server: OwnServer | undefined) =>
      Effect.gen(function* () {
        let old: OwnServer | undefined
        const next = ({ revision: last, servers }: Servers): Effect.Effect<string, InvalidRequest> => {
          old = servers.find((one) => one.name === name)
          if (!old && !server) return Effect.fail(unknown(name))
          if (!old && servers.length >= maxServers)
            return invalid("TooMany", `You have ${maxServers} servers already. Remove one first.`)
          const others = servers.filter((one) => one !== old)
          return Effect.succeed(print({ revision: last + 1, servers: server ? [...others, server] : others }))
        }
        yield* Effect.flatMap(
          Effect.flatMap(
            lists.change("", (text) => Effect.flatMap(read(text), next)),
            read
          ),
          apply
        )
        yield* refusals.forget(name)
        if (old === undefined || old.url === server?.url) return
        yield* Effect.ignore(values.remove(catalogOf(name)))
        yield* Logins.logOut(store, lists, ofOwn(old, http))
      })

    const describe = (remote: Remote) =>
      Effect.gen(function* () {
        const { isOwn, name, oauth } = remote
        const url = parseUrl(remote.url)
        const isLoggedIn = url !== undefined && (yield* store.get(keyOf(url, oauth.account))) !== undefined
        const statusNow = Effect.map(hub.status.get, (all): Status => all.get(name) ?? { _tag: "Idle" })
        // The refusal may be older than the login.
        if (isLoggedIn && refusalOf(yield* statusNow)) yield* Effect.ignore(hub.use(name, () => Effect.void))
        const status = yield* statusNow
        const wants = isLoggedIn || status._tag === "Disabled" ? "nothing" : yield* remote.wants
        const refused = (yield* refusals.get(name))?.wants ?? (refusalOf(status) && "oauth")
        const needs = wants !== "nothing" ? wants : refused
        const shown: Server["status"] = needs ? { _tag: "NeedsLogin", wants: needs } : status
        return { name, summary: summaryOf(remote), isOwn, isLoggedIn, status: shown }
      })

    const user: User = {
      hub: { ...hub, reload: retrying(Effect.ignore(sync)) },
      values,
      servers: Effect.suspend(() => Effect.forEach(remotes, describe, { concurrency: 8 })),
      addServer: (name, address) =>
        Effect.gen(function* () {
          const server = yield* checked(name, address)
          if (isShared(name))
            return yield* invalid("NameTaken", `Everyone has a server ${quote(name)}. Choose another name.`)
          const added = yield* probe(ofOwn(server, http))
          if (added.wants === "key" && Object.keys(server.headers).length > 0) {
            return yield* new Unauthorized({
              server: name,
              status: 401,
              reason: "it refused these headers. Check the key"
            })
          }
          return yield* Effect.as(put(name, { ...server, wants: added.wants }), added)
        }),
      removeServer: (name) => put(name, undefined),
      ...Logins.make({
        store,
        pendings: makeEntries(tables, owner, "pending"),
        notes: lists,
        redirectUri,
        find,
        refusals
      }),
      ...Waiting.make(makeEntries(tables, owner, "waiting"), keepFor)
    }
    return {
      user,
      sync: (mayCreate: boolean) =>
        Effect.andThen(
          owner(() => Effect.void, mayCreate),
          sync
        )
    }
  })
