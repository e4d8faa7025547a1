/**
 * A value in a `KeyValueStore` that outlasts a kill in the middle of a write. Some stores write in place, so it has two
 * keys, which are written in turn: the newer one that can be read counts.
 */
import * as Effect from "#effect/Effect"
import * as Schema from "#effect/Schema"
import { getText, type Store } from "#major/keyValueStore"
import { parseAsSent, stringifyExact } from "#base/exactJson"
import { isObject, type JsonObject, parseJson } from "#base/json"

/** The `KeyValueStore` has failed, or holds a form that a later release wrote. */
export class EventStoreFailed extends Schema.TaggedError<EventStoreFailed>("effect-mcp-client/EventStoreFailed")(
  "EventStoreFailed",
  {
    reason: Schema.String,
    cause: Schema.optional(Schema.Defect())
  }
) {
  override get message(): string {
    return `The store of a subscription ${this.reason}`
  }
}

export const version = 1

export const stored = <A, R>(effect: Effect.Effect<A, Error, R>): Effect.Effect<A, EventStoreFailed, R> =>
  Effect.mapError(effect, (cause) => new EventStoreFailed({ reason: `has failed: ${cause.message}`, cause }))

/** Text that was cut short is no record. */
export const recordOf = (text: string | undefined): JsonObject | undefined => {
  const value = parseJson(text ?? "", undefined, parseAsSent)
  return isObject(value) ? value : undefined
}

export const read = <A>(
  store: Store,
  key: string,
  schema: Schema.Codec<A>
): Effect.Effect<A | undefined, EventStoreFailed> =>
  Effect.flatMap(stored(getText(store, key)), (text) => {
    const record = recordOf(text)
    if (record === undefined || (record.version === version && Schema.is(schema)(record))) return Effect.succeed(record)
    const reason = record.version === version ? "is damaged" : `has version ${String(record.version)}, not ${version}`
    return new EventStoreFailed({ reason: `holds a record under ${key} that ${reason}` })
  })

export const write = (store: Store, key: string, record: object): Effect.Effect<void, EventStoreFailed> =>
  stored(store.set(key, stringifyExact({ version, ...record })))

export interface Saved<A> {
  /** As it was when it was opened. */
  readonly value: A | undefined
  readonly save: (value: A) => Effect.Effect<void, EventStoreFailed>
}

export const open = <A>(store: Store, key: string, value: Schema.Codec<A>): Effect.Effect<Saved<A>, EventStoreFailed> =>
  Effect.map(
    Effect.forEach([0, 1], (slot) => read(store, `${key}.${slot}`, Schema.Struct({ count: Schema.Number, value }))),
    ([even, odd]) => {
      const last = (even?.count ?? -1) > (odd?.count ?? -1) ? even : odd
      let count = (last?.count ?? -1) + 1
      return {
        value: last?.value,
        save: (next) =>
          Effect.map(
            Effect.suspend(() => write(store, `${key}.${count % 2}`, { count, value: next })),
            () => void (count += 1)
          )
      }
    }
  )
