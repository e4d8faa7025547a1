/** What a server offers, as last seen, so that a hub can list it with no connection. */
import * as Effect from "#effect/Effect"
import * as Hex from "#effect/encoding/Hex"
import * as Result from "#effect/Result"
import * as Schema from "#effect/Schema"
import { getText, type Store } from "#major/keyValueStore"
import { isTooDeep, parseJson } from "#base/json"
import { reveal } from "#base/secrets"
import { decoder } from "#protocol/decode"
import type { McpClient } from "effect-mcp-client/McpClient"
import { Prompt, Resource, ResourceTemplate, Tool } from "effect-mcp-client/McpSchema"

export interface Catalog {
  /** When the server last confirmed it, in milliseconds since 1970. */
  readonly seenAt: number
  readonly instructions?: string | undefined
  readonly tools: ReadonlyArray<Tool>
  readonly prompts: ReadonlyArray<Prompt>
  readonly resources: ReadonlyArray<Resource>
  readonly resourceTemplates: ReadonlyArray<ResourceTemplate>
}

export const empty: Catalog = { seenAt: 0, tools: [], prompts: [], resources: [], resourceTemplates: [] }

/** The lists that are fetched when they are wanted. Tools are watched. */
export const lists = ["prompts", "resources", "resourceTemplates"] as const

export type List = (typeof lists)[number]

/** How long a listing may take before the last one is used in its place. */
const maxTotalTimeout = "5 seconds"

/** A list as it is now. It gives no field if the server does not answer. */
export const fetch = (client: McpClient, list: List): Effect.Effect<Partial<Catalog>> => {
  const request: Effect.Effect<ReadonlyArray<unknown>, Error> = {
    prompts: client.listPrompts,
    resources: client.listResources,
    resourceTemplates: client.listResourceTemplates
  }[list]({ maxTotalTimeout })
  return Effect.matchEffect(request, {
    onSuccess: (items) => Effect.succeed({ [list]: items }),
    onFailure: (error) => Effect.as(Effect.logWarning(`A server's ${list} may be out of date. ${error.message}`), {})
  })
}

/** One server's entry in a `KeyValueStore`. A store that fails costs only a connection, so that is just logged. */
export interface Shelf {
  readonly load: () => Effect.Effect<Catalog | undefined>
  readonly save: (catalog: Catalog | undefined) => Effect.Effect<void>
}

const version = 1

/** A larger catalog is not stored, and a store has this long for each step. */
const maxLength = 8 * 1024 * 1024
const storeTimeout = "5 seconds"

const decode = decoder(
  Schema.Struct({
    version: Schema.Literal(version),
    definition: Schema.String,
    seenAt: Schema.Number,
    instructions: Schema.optional(Schema.String),
    tools: Schema.Array(Tool),
    prompts: Schema.Array(Prompt),
    resources: Schema.Array(Resource),
    resourceTemplates: Schema.Array(ResourceTemplate)
  })
)

/** Writes out what JSON would hide. A key that cannot be written has no stored catalog: it could pass for another. */
function inFull(this: Record<string, unknown>, name: string, value: unknown): unknown {
  // `value` has been through `toJSON`.
  const shown = reveal(this[name])
  const part = shown === this[name] ? value : shown
  const isHidden = typeof part === "string" && /^<redacted(:.*)?>$/s.test(part)
  if (isHidden || typeof part === "function" || typeof part === "symbol") {
    throw new Error("its `key` has a part that is not data. Use JSON, which may hold `Redacted` values")
  }
  return part instanceof Map || part instanceof Set ? [...part] : part
}

/** A definition's `key` may hold secrets, so only its digest is stored. */
const digestOf = (key: unknown): Effect.Effect<string, unknown> =>
  Effect.tryPromise({
    try: async () => {
      const text = JSON.stringify(reveal(key) ?? null, inFull)
      return Hex.encode(new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text))))
    },
    catch: String
  })

/** With `isForeign`, what is stored is known to be another server's. */
export const shelf = (store: Store, server: string, key: unknown, isForeign: boolean): Shelf => {
  const place = `effect-mcp-client/catalog/${server}`
  const orLog = <A>(step: Effect.Effect<A, unknown>): Effect.Effect<A | undefined> =>
    Effect.catch(Effect.timeout(Effect.interruptible(step), storeTimeout), (error) =>
      Effect.as(Effect.logWarning(`The stored catalog of ${server} is out of reach`, error), undefined)
    )
  return {
    load: () =>
      orLog(
        Effect.zipWith(getText(store, place), digestOf(key), (text = "", definition) => {
          const stored = Result.getOrUndefined(decode(parseJson(text), () => {}))
          return stored?.definition === definition && !isForeign ? stored : undefined
        })
      ),
    save: (catalog) =>
      Effect.asVoid(
        orLog(
          Effect.flatMap(digestOf(key), (definition) => {
            const text =
              catalog && !isTooDeep(catalog) ? JSON.stringify({ ...catalog, version, definition }) : undefined
            return text === undefined || text.length > maxLength ? store.remove(place) : store.set(place, text)
          })
        )
      )
  }
}
