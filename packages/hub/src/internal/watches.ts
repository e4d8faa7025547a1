/** The prompts and resources of a hub's servers as they change. Only servers that run anyway are watched, and none is waited for. */
import * as Effect from "#effect/Effect"
import * as Stream from "#effect/Stream"
import { canonicalJson } from "#base/json"
import type { McpClient } from "effect-mcp-client/McpClient"
import type { Changes } from "./changes.js"
import { type ItemsOf, known, type Members, promptsOf, resourcesOf, withoutOrphans } from "./lists.js"
import type { Member } from "./member.js"
import type { McpHub } from "./types.js"

const retryDelay = "5 seconds"

const clientOf = ({ state }: Member): McpClient | undefined => (state._tag === "Running" ? state.pool.first : undefined)

export const make = (members: Members, changes: Changes): Pick<McpHub, "watchPrompts" | "watchResources"> => {
  /** A listing that fails leaves the last one in place, and is tried again for as long as this client serves. */
  const follow = (list: "prompts" | "resources", member: Member, client: McpClient): Effect.Effect<void> =>
    Effect.gen(function* () {
      const watch: Stream.Stream<unknown, unknown> = list === "prompts" ? client.watchPrompts : client.watchResources
      const accept = (items: unknown) => {
        if (clientOf(member) === client) member.catalog.setLists(client, { [list]: items })
        changes.notify()
        return member.catalog.save
      }
      const isOffered = Effect.map(client.server, ({ capabilities }) => capabilities[list] !== undefined)
      while (clientOf(member) === client && (yield* isOffered)) {
        yield* Effect.ignore(Stream.runForEach(watch, accept))
        yield* Effect.sleep(retryDelay)
      }
    })

  const watch = <A>(list: "prompts" | "resources", itemsOf: ItemsOf<A>): Stream.Stream<ReadonlyArray<A>> =>
    Effect.gen(function* () {
      const followed = new WeakSet<McpClient>()
      const followNew = (member: Member) => {
        member.ensureListed(false)
        const client = clientOf(member)
        if (client === undefined || followed.has(client)) return Effect.void
        followed.add(client)
        return Effect.forkIn(Effect.interruptible(follow(list, member, client)), scope)
      }
      const scope = yield* Effect.scope
      const looks = changes.watch(
        () => [...members.values()],
        () => false
      )
      const sourcesOf = () => [...members.values()].map(({ catalog }) => catalog.snapshot?.[list])
      return Stream.mapEffect(looks, (all) =>
        Effect.map(Effect.forEach(all, followNew, { discard: true }), sourcesOf)
      ).pipe(
        Stream.changesWith((a, b) => a.length === b.length && a.every((items, at) => items === b[at])),
        Stream.map(() => known(members, itemsOf)),
        Stream.changesWith((a, b) => a.length === b.length && canonicalJson(a) === (canonicalJson(b) ?? ""))
      )
    }).pipe(Stream.unwrap)

  return {
    watchPrompts: withoutOrphans(members, watch("prompts", promptsOf)),
    watchResources: withoutOrphans(members, watch("resources", resourcesOf))
  }
}
