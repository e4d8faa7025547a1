/**
 * What is stored of webhook subscriptions. The shared store has their ids, and whose each is. The rest is in the store of
 * that user, if there is one, and so goes when the user does.
 */
import * as Effect from "#effect/Effect"
import * as Schema from "#effect/Schema"
import { Scope } from "#effect/Scope"
import { getText, type Store } from "#major/keyValueStore"
import type { JsonObject } from "#base/json"
import { makeTurns } from "#base/turns"
import { lease } from "#oauth/stores/lease"
import type { Owner } from "../follow.js"
import type { Cursor } from "../protocol.js"
import { EventStoreFailed, open, read, recordOf, stored, version, write } from "../saved.js"

type Stored<A> = Effect.Effect<A, EventStoreFailed>

/** It is written once. */
export interface Terms {
  readonly server?: string | undefined
  readonly name: string
  readonly args: JsonObject
  readonly secret: string
  readonly owner: Owner
}

export interface Progress {
  readonly cursor: Cursor
  /** When it is to be renewed, and when it ends otherwise, in milliseconds since 1970. */
  readonly due: number
  readonly expires: number
  /** Digests of the latest deliveries. */
  readonly seen: ReadonlyArray<string>
}

const Terms: Schema.Codec<Terms> = Schema.Struct({
  server: Schema.optional(Schema.String),
  name: Schema.String,
  args: Schema.Record(Schema.String, Schema.Unknown),
  secret: Schema.String,
  owner: Schema.Struct({ server: Schema.String, login: Schema.String })
})

const Progress: Schema.Codec<Progress> = Schema.Struct({
  cursor: Schema.Union([Schema.String, Schema.Null]),
  due: Schema.Number,
  expires: Schema.Number,
  seen: Schema.Array(Schema.String)
})

const Pointer = Schema.Struct({ user: Schema.optional(Schema.String) })

const prefix = "effect-mcp-client.webhooks"

/** Progress that a kill has cut short counts as a subscription that has lapsed. */
const blank: Progress = { cursor: null, due: 0, expires: 1, seen: [] }

export interface Record {
  readonly terms: Stored<Terms | undefined>
  readonly progress: Stored<Progress>
  readonly create: (terms: Terms) => Stored<void>
  /** It does nothing once the record has been removed. */
  readonly advance: (change: (progress: Progress) => Partial<Progress>) => Stored<unknown>
  readonly remove: Stored<unknown>
}

export const recordIn = (store: Store, id: string): Record => {
  const [terms, progress] = [`${prefix}.${id}.terms`, `${prefix}.${id}.progress`]
  const changed = (text: string, change: (progress: Progress) => Partial<Progress>) => {
    const before = { ...blank, ...recordOf(text) }
    return JSON.stringify({ version, ...before, ...change(before) })
  }
  return {
    terms: read(store, terms, Terms),
    progress: Effect.map(read(store, progress, Progress), (found) => found ?? blank),
    create: (given) => Effect.andThen(write(store, progress, { ...blank, expires: 0 }), write(store, terms, given)),
    advance: (change) => Effect.suspend(() => stored(store.modify(progress, (text) => changed(text, change)))),
    remove: Effect.forEach([terms, progress], (key) => removeIfThere(store, key))
  }
}

/** The file store fails to remove what is not there. */
const removeIfThere = (store: Store, key: string): Stored<void> =>
  stored(Effect.flatMap(getText(store, key), (text) => (text === undefined ? Effect.void : store.remove(key))))

export interface Index {
  readonly ids: Stored<ReadonlyArray<string>>
  readonly find: (id: string) => Stored<typeof Pointer.Type | undefined>
  readonly add: (id: string, user: string | undefined) => Stored<void>
  readonly remove: (id: string) => Stored<void>
  /** Runs an Effect while no other replica, and no other fiber, has the turn for this subscription. */
  readonly inTurn: (
    id: string
  ) => <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E | EventStoreFailed, R>
}

/** The ids are in sixteen lists, by their first digit. */
const shelves = "0123456789abcdef".split("")

/** `endpoint` tells apart the receivers that share a store. */
export const indexIn = (store: Store, endpoint: string): Index => {
  const local = makeTurns()
  const texts = {
    get: (key: string) => stored(getText(store, key)),
    set: (key: string, text: string) => stored(store.set(key, text)),
    remove: (key: string) => stored(store.remove(key))
  }
  const busy = new EventStoreFailed({ reason: "has been held by another replica for two minutes" })
  const inTurn: Index["inTurn"] = (name) => (effect) =>
    Effect.scopedWith((scope) =>
      Effect.provideService(lease(texts, `${prefix}.${name}.lease`), Scope, scope).pipe(
        Effect.filterOrFail(
          (isHeld) => isHeld,
          () => busy
        ),
        Effect.andThen(effect)
      )
    ).pipe(local(name))
  const listOf = (shelf: string) => open(store, `${prefix}.${endpoint}.${shelf}`, Schema.Array(Schema.String))
  const change = (id: string, added: ReadonlyArray<string>) =>
    Effect.flatMap(listOf(id.charAt(0)), ({ save, value = [] }) =>
      save([...value.filter((other) => other !== id), ...added])
    ).pipe(inTurn(`${endpoint}.${id.charAt(0)}`))
  return {
    inTurn,
    ids: Effect.map(Effect.forEach(shelves, listOf), (lists) => lists.flatMap(({ value = [] }) => value)),
    find: (id) => read(store, `${prefix}.${id}`, Pointer),
    add: (id, user) => Effect.andThen(change(id, [id]), write(store, `${prefix}.${id}`, { user })),
    remove: (id) => Effect.andThen(removeIfThere(store, `${prefix}.${id}`), change(id, []))
  }
}
