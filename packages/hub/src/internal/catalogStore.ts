/** Keeps a server's catalog in a `KeyValueStore`, so that a new hub can list it with no connection. */
import * as Effect from "#effect/Effect"
import * as Result from "#effect/Result"
import * as Schema from "#effect/Schema"
import { getText, type Store } from "#major/keyValueStore"
import { sha256Of } from "#base/digest"
import { isTooDeep, parseJson } from "#base/json"
import { reveal } from "#base/secrets"
import { logWarning } from "#base/tracing"
import { exceeds } from "#base/utf8"
import { decoder } from "#protocol/decode"
import type { Offers } from "#tools/resources/holdings"
import { Prompt, Resource, ResourceTemplate, Skill, Tool } from "effect-mcp-client/McpSchema"

/** What a server offered when it was last seen. */
export interface Snapshot {
  /** When the server last confirmed it, in milliseconds since 1970. */
  readonly seenAt: number
  readonly instructions?: string | undefined
  readonly tools: ReadonlyArray<Tool>
  readonly prompts: ReadonlyArray<Prompt>
  readonly resources: ReadonlyArray<Resource>
  readonly resourceTemplates: ReadonlyArray<ResourceTemplate>
  readonly skills?: ReadonlyArray<Skill> | undefined
  /** What the server declares. Where a stored catalog does not say, its lists show it. */
  readonly offers?: Offers | undefined
}

/** A catalog as it is stored. Version 1 does not say whose it is. */
export interface Stored extends Snapshot {
  readonly owner?: string | undefined
  /** Whether its server is reached with `auth`. */
  readonly hasLogin?: boolean | undefined
}

/** One server's entry in a `KeyValueStore`. A store that fails costs only a connection, so that is just logged. */
export interface CatalogStore {
  /** Whether the server has a `key`, which says that a catalog stored under it is of the same server. */
  readonly hasKey: boolean
  readonly load: () => Effect.Effect<Stored | undefined>
  readonly save: (catalog: Stored | undefined) => Effect.Effect<void>
}

const version = 2

/** A larger catalog is not stored, and a store has this long for each step. */
const maxBytes = 8 * 1024 * 1024
const storeTimeout = "5 seconds"

const decode = decoder(
  Schema.Struct({
    version: Schema.Literals([1, version]),
    owner: Schema.optional(Schema.String),
    hasLogin: Schema.optional(Schema.Boolean),
    definition: Schema.String,
    seenAt: Schema.Number,
    instructions: Schema.optional(Schema.String),
    tools: Schema.Array(Tool),
    prompts: Schema.Array(Prompt),
    resources: Schema.Array(Resource),
    resourceTemplates: Schema.Array(ResourceTemplate),
    skills: Schema.optional(Schema.Array(Skill)),
    offers: Schema.optional(Schema.Struct({ resources: Schema.Boolean, skills: Schema.Boolean }))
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
  Effect.try({ try: () => sha256Of(JSON.stringify(reveal(key) ?? null, inFull)), catch: String })

export const placeOf = (server: string): string => `effect-mcp-client/catalog/${server}`

/** With `isForeign`, what is stored may be another server's. */
const entry = (store: Store, server: string, key: unknown, isForeign: boolean): CatalogStore => {
  const place = placeOf(server)
  const orLog = <A>(step: Effect.Effect<A, unknown>): Effect.Effect<A | undefined> =>
    Effect.catch(Effect.timeout(Effect.interruptible(step), storeTimeout), (error) =>
      Effect.as(logWarning(`The stored catalog of ${server} is out of reach`, error), undefined)
    )
  return {
    hasKey: (key ?? undefined) !== undefined,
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
            return text === undefined || exceeds(text, maxBytes) ? store.remove(place) : store.set(place, text)
          })
        )
      )
  }
}

/**
 * Gives each server of one hub its entry. A transport of the user's own may have no address but its name, so with no key a
 * stored catalog is not read once two servers have had that name. Like the store, this keeps one entry for each name.
 */
export const make = (
  store: Store
): ((name: string, server: { readonly connect: object; readonly key?: unknown }) => CatalogStore) => {
  /** The only server with no key that has had each name, or none after a second. */
  const sole = new Map<string, WeakSet<object>>()
  return (name, { connect, key }) => {
    if ((key ?? undefined) !== undefined) return entry(store, name, key, false)
    const isForeign = sole.get(name)?.has(connect) === false
    sole.set(name, new WeakSet(isForeign ? [] : [connect]))
    return entry(store, name, key, isForeign)
  }
}
