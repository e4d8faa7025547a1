/**
 * The MCP side of a back end with many users. Each has a hub, with everyone's servers and their own, and their logins and
 * waiting calls. All of it is in the SQL store, so any replica can serve any request.
 *
 * ```ts
 * const users = yield* McpUsers.make({ redirectUri: "https://app.example/callback" })
 * const ada = yield* users.get("ada")
 * const { wants } = yield* ada.addServer("notes", { url: "https://notes.example/mcp" })
 * ```
 */
import * as Context from "#effect/Context"
import * as Effect from "#effect/Effect"
import { HttpClient } from "#effect/http/HttpClient"
import * as Layer from "#effect/Layer"
import * as RcMap from "#effect/RcMap"
import { Scope } from "#effect/Scope"
import type { NoInfer } from "#effect/Types"
import { Opaque } from "#base/opaque"
import { logWarning } from "#base/tracing"
import { parseUrl } from "#base/url"
import type { McpHub } from "effect-mcp-client/McpHub"
import { sweep } from "./internal/entries.js"
import { remove } from "./internal/remove.js"
import { ofShared } from "./internal/users/servers.js"
import type { Options, User } from "./internal/users/types.js"
import { isRemoved, lingerOf, type Open, open } from "./internal/users/user.js"
import { SqlStore, type SqlStoreFailed } from "./SqlStore.js"

export type {
  Added,
  Address,
  HubOptions,
  Options,
  Server,
  Shared,
  User,
  Waiting,
  Wants
} from "./internal/users/types.js"
export { InvalidRequest } from "./internal/users/types.js"

/** All users. A user is named by any text that never changes. */
export interface McpUsers {
  /** One user, with every change that any replica has made so far. One who is not known yet is empty. */
  readonly get: (user: string) => Effect.Effect<User, SqlStoreFailed, Scope>
  /** Works like `get`, but gives `undefined` for a user who is not known or has been removed, and stores nothing of them. */
  readonly find: (user: string) => Effect.Effect<User | undefined, SqlStoreFailed, Scope>
  /**
   * Revokes a user's logins and deletes all their rows. What `get` gave before can no longer write, on any
   * replica, and has no servers: at once on this one, and within ten seconds on any other. After `NotRevoked` the user
   * is gone all the same, and another call tries again.
   */
  readonly remove: (
    user: string,
    options?: { readonly revoke?: boolean | undefined }
  ) => Effect.Effect<void, SqlStoreFailed>
}

/** The tag that `layer` provides. */
export const McpUsers: Context.Service<McpUsers, McpUsers> = Context.Service("effect-mcp-client/McpUsers")

const sweepInterval = "10 minutes"
const syncInterval = "10 seconds"

/**
 * Users' own servers need an `HttpClient` that checks addresses, such as that of `PublicHttp.layer`.
 *
 * | For one user | Limit |
 * | --- | --- |
 * | Own servers | 20 (`maxServers`), each with 16 KiB of URL and headers, lists of 1,000 items and messages of 8 MiB |
 * | Pending logins | The last 10, for ten minutes |
 * | Waiting calls  | 100, each of 1 MiB, for 24 hours (`keepFor`) |
 *
 * Expired rows are swept every ten minutes.
 */
export const make = <R = never>(
  options: Options<R>
): Effect.Effect<McpUsers, never, SqlStore | HttpClient | Scope | NoInfer<R>> =>
  Effect.gen(function* () {
    const [{ [Opaque]: tables }, http] = [yield* SqlStore, yield* HttpClient]
    const services = yield* Effect.context<R>()
    const shared = Object.entries(options.servers ?? {}).map(([name, server]) => ofShared(name, server, http))
    const common = { ...options, tables, http, shared }
    const hubs = new Map<McpHub, string>()
    const track = (user: string, hub: McpHub) =>
      Effect.acquireRelease(
        Effect.sync(() => hubs.set(hub, user)),
        () => Effect.sync(() => hubs.delete(hub))
      )
    /** Other replicas do so when they next look. */
    const stop = (user: string) =>
      Effect.suspend(() =>
        Effect.forEach(
          [...hubs].filter(([, owner]) => owner === user),
          ([hub]) => hub.replace({})
        )
      )
    // A hub outlives the request that makes it, and so takes none of that request's services.
    const lookup = (user: string) =>
      Effect.updateContext<Open, never, R | Scope, Scope>(
        Effect.tap(open(common, user), (opened) => track(user, opened.user.hub)),
        (own: Context.Context<Scope>) => Context.add(services, Scope, Context.get(own, Scope))
      )
    const users = yield* RcMap.make({ lookup, idleTimeToLive: (user: string) => lingerOf(common, user) })
    const swept = Effect.catch(sweep(tables), (error) => logWarning(`Expired rows stay for now: ${error.message}`))
    yield* Effect.forkScoped(Effect.interruptible(Effect.forever(Effect.delay(swept, sweepInterval))))

    /** A scope may last for as long as a stream of events does. */
    const followed = ({ sync }: Open) =>
      Effect.forkScoped(Effect.interruptible(Effect.forever(Effect.delay(Effect.ignore(sync(false)), syncInterval))))
    /** What this replica has in memory may be from before a removal. */
    const current = (user: string, mayCreate: boolean) => {
      const kept = Effect.flatMap(RcMap.get(users, user), (it) =>
        Effect.as(Effect.andThen(it.sync(mayCreate), followed(it)), it.user)
      )
      return Effect.catchIf(kept, isRemoved, () => Effect.andThen(RcMap.invalidate(users, user), kept))
    }
    const sharedAt = (server: URL) => shared.find(({ url }) => parseUrl(url)?.href === server.href)
    return {
      get: (user) => current(user, true),
      find: (user) => Effect.catchIf(current(user, false), isRemoved, () => Effect.succeed(undefined)),
      remove: (user, how) =>
        stop(user).pipe(
          Effect.andThen(
            remove(
              tables,
              user,
              { ...how, client: (server) => sharedAt(server)?.oauth },
              (server) => sharedAt(server)?.http ?? http
            )
          ),
          Effect.ensuring(RcMap.invalidate(users, user))
        )
    }
  })

/** Provides `McpUsers`. */
export const layer = <R = never>(
  options: Options<R>
): Layer.Layer<McpUsers, never, SqlStore | HttpClient | NoInfer<Exclude<R, Scope>>> =>
  Layer.effect(McpUsers, make(options))
