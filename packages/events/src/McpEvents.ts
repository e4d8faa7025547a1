/**
 * A server's events, by push or by poll, as a Stream that goes on from its cursor after a cut or a restart. The extension
 * is in Beta, and exists only on 2026-07-28. For delivery to an HTTP endpoint, see `McpWebhooks`.
 *
 * ```ts
 * yield* McpEvents.subscribe(client, "email.received", { from: "*@example.com" }).pipe(Stream.runForEach(Console.log))
 * ```
 */
import * as Effect from "#effect/Effect"
import * as Fiber from "#effect/Fiber"
import { KeyValueStore } from "#effect/persistence/KeyValueStore"
import * as Schema from "#effect/Schema"
import type { Scope } from "#effect/Scope"
import * as Stream from "#effect/Stream"
import type { NoInfer } from "#effect/Types"
import { digest } from "#base/digest"
import { within } from "#base/grace"
import { canonicalJson } from "#base/json"
import { snapshotOf } from "#base/snapshot"
import type { CallOptions } from "effect-mcp-client/McpClient"
import type { JsonObject } from "effect-mcp-client/McpSchema"
import type { McpError } from "effect-mcp-client/McpError"
import { clientOf, follow, type Item, type Options, type Owner, type Source } from "./internal/follow.js"
import * as Protocol from "./internal/protocol.js"
import type { Cursor, Event, EventType, Gap, UnknownEventType } from "./internal/protocol.js"
import * as Saved from "./internal/saved.js"

export type { Cursor, Event, EventType, Gap, Options, Source }
export { UnknownEventType } from "./internal/protocol.js"
export { EventStoreFailed } from "./internal/saved.js"

/** The server's event types, from every page. It fails with `CapabilityMissing` where the server lacks the extension. */
export const list = <E = never, R = never>(
  client: Source<E, R>,
  options?: CallOptions
): Effect.Effect<ReadonlyArray<EventType>, McpError | NoInfer<E>, NoInfer<R>> =>
  Effect.flatMap(clientOf(client), (found) => Protocol.list(found, options))

/**
 * The events of one type, each once, from now or from `cursor`. The Stream never ends by itself. It fails when the server
 * refuses or ends the subscription, when its login ends, and when the client gives up on the server or is closed.
 */
export const subscribe = <A = JsonObject, I = A, E = never, R = never>(
  client: Source<E, R>,
  name: string,
  args: JsonObject = {},
  options: Options<A, I> & { readonly cursor?: Cursor | undefined } = {}
): Stream.Stream<Event<NoInfer<A>> | Gap, McpError | UnknownEventType | NoInfer<E>, NoInfer<Exclude<R, Scope>>> =>
  Stream.filter(
    follow(client, name, snapshotOf(args), options, () => Effect.succeed({ cursor: options.cursor ?? null })),
    (item): item is Event<A> | Gap => item._tag !== "Moved"
  )

const Place = Schema.Struct({ cursor: Schema.Union([Schema.String, Schema.Null]), seen: Schema.Array(Schema.String) })

/** How many ids are saved of the events that have been handled since the cursor last moved. */
const maxSaved = 1000

/**
 * Runs `handler` for each event and gap, one at a time, and saves its place after each has succeeded. Run again with the
 * same `key`, server, login and arguments, it goes on from there, so only the event that a kill interrupted comes twice.
 *
 * ```ts
 * yield* McpEvents.consume(client, "email.received", {}, (event) => Console.log(event), { key: "inbox" })
 * ```
 */
export const consume = <E2, R2, A = JsonObject, I = A, E = never, R = never>(
  client: Source<E, R>,
  name: string,
  args: JsonObject | undefined,
  handler: (event: Event<NoInfer<A>> | Gap) => Effect.Effect<unknown, E2, R2>,
  options: Options<A, I> & {
    /** Names this consumer, among those that share the store. */
    readonly key: string
  }
): Effect.Effect<
  never,
  McpError | UnknownEventType | Saved.EventStoreFailed | NoInfer<E | E2>,
  KeyValueStore | NoInfer<Exclude<R, Scope> | R2>
> => {
  const kept = snapshotOf(args)
  return Effect.gen(function* () {
    const store = yield* KeyValueStore
    const keyOf = (...owner: ReadonlyArray<string>) =>
      `effect-mcp-client.events.${digest(options.key, name, canonicalJson(kept), ...owner)}`
    let place: typeof Place.Type = { cursor: null, seen: [] }
    let saved: Saved.Saved<typeof place> | undefined
    let hasRun: boolean | undefined

    /** A mark that is no owner's tells a consumer that has run before from a new one, for which nothing is missed. */
    const startOf = ({ login, server }: Owner) =>
      Effect.gen(function* () {
        saved = yield* Saved.open(store, keyOf(server, login), Place)
        place = saved.value ?? { cursor: null, seen: [] }
        hasRun ??= (yield* Saved.read(store, keyOf(), Schema.Unknown)) !== undefined
        if (!hasRun) yield* Saved.write(store, keyOf(), {})
        return { ...place, isGap: hasRun && place.cursor === null }
      })

    const save = (item: Item<A>) => {
      const earlier = item.cursor === place.cursor ? place.seen.slice(1 - maxSaved) : []
      place = { cursor: item.cursor, seen: item._tag === "Event" ? [...earlier, item.eventId] : earlier }
      return saved?.save(place) ?? Effect.void
    }
    /** An interruption waits for the place of an event that has been handled, for five seconds at most. */
    const handle = (item: Item<A>) =>
      Effect.uninterruptibleMask((restore) =>
        (item._tag === "Moved" ? Effect.void : restore(handler(item))).pipe(
          Effect.flatMap(() => Effect.forkDetach(save(item))),
          Effect.flatMap((saving) =>
            Effect.onInterrupt(restore(Fiber.join(saving)), () => within(Fiber.await(saving), "5 seconds"))
          )
        )
      )
    yield* Stream.runForEach(follow(client, name, kept, options, startOf), handle)
    return yield* Effect.never
  })
}
