/** A hub, a client or a bare source of tools, in the one shape that a gateway serves. */
import * as Effect from "#effect/Effect"
import { constUndefined } from "#effect/Function"
import * as Stream from "#effect/Stream"
import { Opaque } from "#base/opaque"
import type { Foreign } from "#tools/calls/foreign"
import type { Guard } from "#tools/calls/route"
import { coreOf } from "#tools/source"
import type { CallOptions, McpClient } from "effect-mcp-client/McpClient"
import type { McpHub } from "effect-mcp-client/McpHub"
import type * as McpSchema from "effect-mcp-client/McpSchema"

type Asked<A> = Effect.Effect<A, unknown>

/** An item of a hub names its server. */
export type Placed<A> = A & { readonly server?: string }

export type Options = CallOptions & { readonly server?: string | undefined }

type Shows = (server: string, instructions: string | undefined) => string | undefined

/** Lists a source, to learn which instructions its pins hold back. If that fails, none is shown. */
export const showsOf = (source: Foreign): Effect.Effect<Shows> =>
  Effect.suspend(() => {
    const guards = new Set<Guard>()
    const admit: Guard["admit"] = (tools, _, all) => Effect.sync(() => (all.forEach((one) => guards.add(one)), tools))
    const shows: Shows = (server, text) =>
      text && ![...guards].some(({ withholds }) => withholds?.(server, text)) ? text : undefined
    // A listing needs no service.
    const listed = coreOf(source).list({ guards: [{ admit }], looksInside: true }) as Effect.Effect<unknown, unknown>
    return Effect.match(listed, { onSuccess: () => shows, onFailure: () => constUndefined })
  })

/** All but the tools. */
export interface Backing {
  /** What each server has said, and why any is down, as one text. */
  readonly instructions: (shows: Shows, explain: (error: unknown) => string) => Effect.Effect<string | undefined>
  /** Only a hub has it. */
  readonly hasServer: ((name: string) => Effect.Effect<boolean>) | undefined
  readonly listPrompts: () => Asked<ReadonlyArray<McpSchema.Prompt>>
  readonly listResources: () => Asked<ReadonlyArray<Placed<McpSchema.Resource>>>
  readonly listResourceTemplates: () => Asked<ReadonlyArray<Placed<McpSchema.ResourceTemplate>>>
  readonly getPrompt: (name: string, args: Record<string, string>, options: Options) => Asked<McpSchema.GetPromptResult>
  readonly readResource: (uri: string, options: Options) => Asked<McpSchema.ReadResourceResult>
  readonly complete: (params: McpSchema.CompleteParams, options: Options) => Asked<McpSchema.Completion>
  readonly watchPrompts: Stream.Stream<unknown, unknown>
  readonly watchResources: Stream.Stream<unknown, unknown>
  readonly watchResource: (uri: string, options: Options) => Stream.Stream<unknown, unknown>
  readonly logs: Stream.Stream<McpSchema.LogMessage>
}

const ofHub = (hub: McpHub): Backing => ({
  ...hub,
  hasServer: (name) => Effect.map(hub.status.get, (all) => all.has(name)),
  instructions: (shows, explain) =>
    Effect.zipWith(hub.instructions, hub.status.get, (advice, statuses) => {
      const parts = [...statuses].flatMap(([server, status]) => {
        const text =
          status._tag === "Down"
            ? `This server is down. ${explain(status.error)}`
            : status._tag === "Starting"
              ? "This server is still starting."
              : shows(server, advice.get(server))
        return text === undefined ? [] : [`## ${server}\n\n${text}`]
      })
      return parts.join("\n\n") || undefined
    }),
  logs: Stream.map(hub.logs, ({ data, level, logger, server }) => ({
    level,
    data,
    logger: logger === undefined ? server : `${server}/${logger}`
  }))
})

const ofClient = (client: McpClient): Backing => ({
  ...client,
  hasServer: undefined,
  instructions: (shows) => Effect.map(client.server, ({ instructions }) => shows(client.name, instructions))
})

/** Nothing for a source that has only tools. */
export const of = (source: object): Backing | undefined => {
  // Only a client has these members, and only a hub has those.
  if (Opaque in source && "getPrompt" in source) return ofClient(source as McpClient)
  return "use" in source && "getPrompt" in source ? ofHub(source as McpHub) : undefined
}
