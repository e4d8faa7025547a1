/** A hub, a client or a bare source of tools, in the one shape that a gateway serves. */
import * as Effect from "#effect/Effect"
import * as Stream from "#effect/Stream"
import { Opaque } from "#base/opaque"
import type { CallOptions, McpClient } from "effect-mcp-client/McpClient"
import type { McpHub } from "effect-mcp-client/McpHub"
import type * as McpSchema from "effect-mcp-client/McpSchema"

type Asked<A> = Effect.Effect<A, unknown>

/** An item of a hub names its server. */
export type Placed<A> = A & { readonly server?: string }

export type Options = CallOptions & { readonly server?: string | undefined }

/** All but the tools. */
export interface Backing {
  /** `explain` words why a server is down. */
  readonly instructions: (explain: (error: unknown) => string) => Effect.Effect<string | undefined>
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
  instructions: (explain) =>
    Effect.zipWith(hub.instructions, hub.status.get, (advice, statuses) => {
      const parts = [...statuses].flatMap(([server, status]) => {
        const text = status._tag === "Down" ? `This server is down. ${explain(status.error)}` : advice.get(server)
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
  instructions: () => Effect.map(client.server, ({ instructions }) => instructions)
})

/** Nothing for a source that has only tools. */
export const of = (source: object): Backing | undefined => {
  // Only a client has these members, and only a hub has those.
  if (Opaque in source && "getPrompt" in source) return ofClient(source as McpClient)
  return "use" in source && "getPrompt" in source ? ofHub(source as McpHub) : undefined
}
