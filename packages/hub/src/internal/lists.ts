/** The lists of all of a hub's servers, joined in the servers' order. */
import * as Effect from "#effect/Effect"
import * as Stream from "#effect/Stream"
import { modelName } from "#tools/modelName"
import { isView } from "#tools/visibility"
import type { List } from "./catalog.js"
import type { Snapshot } from "./catalogStore.js"
import { ServerUnavailable } from "./errors.js"
import type { Member } from "./member.js"
import type { McpHub, Prompt, Resource } from "./types.js"

export type Members = ReadonlyMap<string, Member>

export const named = (members: Members, server: string): Effect.Effect<Member, ServerUnavailable> =>
  Effect.mapError(
    Effect.suspend(() => Effect.fromNullishOr(members.get(server))),
    () => new ServerUnavailable({ server, reason: "Unknown" })
  )

/** Starts the servers that have to be asked, and waits for each within its `startupWait`. */
export const listed = (members: Members): Effect.Effect<void> =>
  Effect.suspend(() => {
    const all = [...members.values()]
    const unsure = all.filter((member) => member.isUnsure())
    const checks = unsure.map((member) => Effect.andThen(member.restored, member.dropOrphan))
    return Effect.all(checks, { concurrency: checks.length > 1 ? "unbounded" : 1, discard: true }).pipe(
      Effect.map(() => all.map((member) => member.list()).filter((wait) => wait !== undefined)),
      Effect.flatMap((waits) => Effect.all(waits, { concurrency: "unbounded", discard: true }))
    )
  })

/** Starts a stream once nothing is left in the catalogs of a login that has ended. */
export const withoutOrphans = <A>(members: Members, stream: Stream.Stream<A>): Stream.Stream<A> =>
  Stream.unwrap(
    Effect.suspend(() => {
      const drop = ({ catalog, dropOrphan }: Member) => Effect.when(dropOrphan, catalog.isOrphaned)
      const withLogin = [...members.values()].filter(({ catalog }) => catalog.owner?.hasLogin)
      return Effect.as(Effect.forEach(withLogin, drop, { concurrency: "unbounded" }), stream)
    })
  )

export type ItemsOf<A> = (snapshot: Snapshot, server: string) => ReadonlyArray<A>

export const promptsOf: ItemsOf<Prompt> = ({ prompts }, server) =>
  prompts.map((prompt) => ({ ...prompt, name: modelName(prompt.name, server), server, originalName: prompt.name }))

export const resourcesOf: ItemsOf<Resource> = ({ resources }, server) =>
  resources.filter(({ uri }) => !isView(uri)).map((resource) => ({ ...resource, server }))

/** What the servers were last known to have. */
export const known = <A>(members: Members, itemsOf: ItemsOf<A>): ReadonlyArray<A> =>
  [...members].flatMap(([server, { catalog }]) => (catalog.snapshot ? itemsOf(catalog.snapshot, server) : []))

export const make = (
  members: Members
): Pick<McpHub, "instructions" | "listPrompts" | "listResources" | "listResourceTemplates" | "listSkills"> => {
  const join = <A>(list: List | undefined, itemsOf: ItemsOf<A>) =>
    listed(members).pipe(
      Effect.flatMap(() =>
        Effect.forEach([...members.values()], (member) => (list ? member.refreshBriefly(list) : Effect.void), {
          concurrency: "unbounded"
        })
      ),
      Effect.map(() => known(members, itemsOf))
    )
  return {
    instructions: Effect.map(
      join(undefined, ({ instructions }, server) => (instructions ? [[server, instructions] as const] : [])),
      (entries) => new Map(entries)
    ),
    listPrompts: () => join("prompts", promptsOf),
    listResources: () => join("resources", resourcesOf),
    listResourceTemplates: () =>
      join("resourceTemplates", ({ resourceTemplates }, server) =>
        resourceTemplates.filter(({ uriTemplate }) => !isView(uriTemplate)).map((template) => ({ ...template, server }))
      ),
    listSkills: () =>
      join("skills", ({ skills = [] }, server) => skills.map((skill) => Object.assign({}, skill, { server })))
  }
}
