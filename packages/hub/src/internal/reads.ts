/** Finds the server of a prompt, a resource or a skill, and borrows its client as a tool call does. */
import * as Effect from "#effect/Effect"
import * as Stream from "#effect/Stream"
import { Opaque } from "#base/opaque"
import { keepAlive } from "#client/features/deps"
import { mayBelongTo, modelName } from "#tools/modelName"
import { claimants, type Holdings, noHoldings } from "#tools/resources/holdings"
import type { CallOptions, McpClient } from "effect-mcp-client/McpClient"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import * as McpSkills from "effect-mcp-client/McpSkills"
import { AmbiguousResource, UnknownPrompt, UnknownResource } from "./errors.js"
import { listed, type Members, named } from "./lists.js"
import type { Member } from "./member.js"
import type { HubError, McpHub, ReadOptions } from "./types.js"
import { borrow, withinLimits } from "./waiting.js"

/** A running server is asked, and a stopped one is not started. */
export const holdingsOf = (member: Member): Effect.Effect<Holdings> =>
  Effect.map(member.refresh(["resources", "resourceTemplates", "skills"]), () => {
    const { resources, resourceTemplates, skills = [] } = member.catalog.snapshot ?? noHoldings
    return { resources, resourceTemplates, skills }
  })

const holderOf = (members: Members, uri: string): Effect.Effect<string, UnknownResource | AmbiguousResource> =>
  Effect.gen(function* () {
    yield* listed(members)
    const all = yield* Effect.forEach(
      [...members],
      ([server, member]) => Effect.map(holdingsOf(member), (holdings) => [server, holdings] as const),
      { concurrency: "unbounded" }
    )
    const { servers } = claimants(all, uri)
    if (servers.length > 1) return yield* new AmbiguousResource({ uri, servers })
    const silent = [...members].filter(([, { catalog, status }]) => !catalog.snapshot && status._tag !== "Disabled")
    return servers[0] ?? (yield* new UnknownResource({ uri, unavailable: silent.map(([server]) => server) }))
  })

interface Place {
  readonly server: string
  /** The server's own name for the prompt. */
  readonly name: string
}

/** A name that is not known starts and asks the servers that it points to. */
const placeOf = (members: Members, prompt: string): Effect.Effect<Place, HubError | UnknownPrompt> =>
  Effect.gen(function* () {
    let failure: HubError | UnknownPrompt = new UnknownPrompt({ prompt })
    for (const [server, member] of members) {
      if (!mayBelongTo(prompt, server)) continue
      const among = (prompts: ReadonlyArray<McpSchema.Prompt> = []) =>
        prompts.find(({ name }) => modelName(name, server) === prompt)
      const known = among(member.catalog.snapshot?.prompts)
      if (known) return { server, name: known.name }
      const asked = yield* Effect.result(member.use((client) => client.listPrompts({ cache: false })))
      if (asked._tag === "Failure") failure = asked.failure
      const found = asked._tag === "Success" && among(asked.success)
      if (found) return { server, name: found.name }
    }
    return yield* failure
  })

export const make = (
  members: Members
): Pick<McpHub, "complete" | "getPrompt" | "readResource" | "readSkill" | "watchResource"> => {
  type Send<A, E, R, E2, R2> = (client: McpClient, left: CallOptions<E2, R2> | undefined) => Effect.Effect<A, E, R>

  const on = <A, E, R, E2, R2>(
    server: string,
    method: string,
    options: CallOptions<E2, R2> | undefined,
    send: Send<A, E, R, E2, R2>
  ) => Effect.flatMap(named(members, server), (member) => borrow(member, method, options, send))

  const withPrompt = <A, E, R, E2, R2>(
    prompt: string,
    method: string,
    options: CallOptions<E2, R2> | undefined,
    send: (name: string) => Send<A, E, R, E2, R2>
  ) =>
    Effect.suspend(() =>
      withinLimits([...members.keys()].find((one) => mayBelongTo(prompt, one)) ?? prompt, method, options, (served) =>
        Effect.flatMap(placeOf(members, prompt), ({ name, server }) => on(server, method, served(), send(name)))
      )
    )

  const withResource = <A, E, R, E2, R2>(
    uri: string,
    method: string,
    options: ReadOptions<E2, R2> | undefined,
    send: Send<A, E, R, E2, R2>
  ) =>
    options?.server === undefined
      ? withinLimits("hub", method, options, (served) =>
          Effect.flatMap(holderOf(members, uri), (server) => on(server, method, served(), send))
        )
      : on(options.server, method, options, send)

  return {
    getPrompt: (prompt, args, options) =>
      withPrompt(prompt, "prompts/get", options, (name) => (client, left) => client.getPrompt(name, args, left)),
    readResource: (target, options) =>
      withResource(
        typeof target === "string" ? target : target.uriTemplate,
        "resources/read",
        options,
        (client, left) => client.readResource(target, left)
      ),
    watchResource: (uri, options) =>
      withResource(uri, "resources/read", options, (client) => Effect.succeed(client)).pipe(
        Effect.tap((client) => keepAlive(client[Opaque])),
        Effect.map((client) => client.watchResource(uri)),
        Stream.unwrap
      ),
    complete: (params, options) => {
      const [{ ref }, method] = [params, "completion/complete"]
      return ref.type === "ref/resource"
        ? withResource(ref.uri, method, options, (client, left) => client.complete(params, left))
        : withPrompt(
            ref.name,
            method,
            options,
            (name) => (client, left) => client.complete({ ...params, ref: { ...ref, name } }, left)
          )
    },
    readSkill: (skill, file, options) =>
      on(skill.server, "resources/read", options, (client, left) => McpSkills.read(client, skill, file, left))
  }
}
