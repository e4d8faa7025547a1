/** The life of a webhook subscription, on any replica: it is made, renewed and ended. */
import * as Cause from "#effect/Cause"
import * as Clock from "#effect/Clock"
import * as Effect from "#effect/Effect"
import type { Scope } from "#effect/Scope"
import type { Store } from "#major/keyValueStore"
import { within } from "#base/grace"
import { logWarning } from "#base/tracing"
import type { McpClient } from "effect-mcp-client/McpClient"
import type { HubError, McpHub } from "effect-mcp-client/McpHub"
import { objectionTo } from "../follow.js"
import { choose, type Event, extensionOf, find, type Gap, routingOf, Subscribe, Unsubscribe } from "../protocol.js"
import { type EventStoreFailed, stored } from "../saved.js"
import { type Index, type Record, recordIn, type Terms } from "./records.js"
import { makeSecret } from "./request.js"
import type { Ended, Failure, From, Subscription } from "./types.js"

export interface Receiver {
  readonly from: From
  readonly shared: Store
  readonly index: Index
  readonly urlOf: (id: string) => string
  readonly handler: (event: Event | Gap | Ended, subscription: Subscription) => Effect.Effect<unknown, unknown>
}

interface Place {
  readonly record: Record
  readonly clientOf: (server: string | undefined) => Effect.Effect<McpClient, HubError>
}

export interface Open extends Place {
  readonly id: string
  readonly terms: Terms
  readonly subscription: Subscription
}

/** The lifetime that is asked for. It bounds how long a server goes on sending after a logout. */
const ttlMs = 3_600_000

const placeIn = (id: string, hub: McpHub, store: Store): Place => ({
  record: recordIn(store, id),
  clientOf: (server = "") => hub.use(server, Effect.succeed)
})

const sharedPlace = (from: McpClient | McpHub, id: string, store: Store): Place =>
  "use" in from ? placeIn(id, from, store) : { record: recordIn(store, id), clientOf: () => Effect.succeed(from) }

const placeOf = ({ from, shared }: Receiver, id: string, user = ""): Effect.Effect<Place, EventStoreFailed, Scope> =>
  "find" in from
    ? Effect.map(stored(from.get(user)), ({ hub, values }) => placeIn(id, hub, values))
    : Effect.succeed(sharedPlace(from, id, shared))

/** Nothing for a subscription that has ended, or whose user has been removed. */
export const open = (receiver: Receiver, id: string): Effect.Effect<Open | undefined, EventStoreFailed, Scope> =>
  Effect.gen(function* () {
    const { from, index, shared } = receiver
    const pointer = yield* index.find(id)
    if (pointer === undefined) return undefined
    const place =
      "find" in from
        ? yield* Effect.map(stored(from.find(pointer.user ?? "")), (it) => it && placeIn(id, it.hub, it.values))
        : sharedPlace(from, id, shared)
    const terms = place && (yield* place.record.terms)
    if (place === undefined || terms === undefined) return undefined
    const { args, name, server } = terms
    // It was stored with the fields that this kind of `from` has.
    return { ...place, id, terms, subscription: { user: pointer.user, server, name, args } as Subscription }
  })

/** The server and login that the subscription began with, or that they are gone for good. */
export const reach = ({ clientOf, subscription, terms }: Open): Effect.Effect<McpClient | Ended, HubError, Scope> =>
  Effect.gen(function* () {
    const client = yield* clientOf(terms.server)
    const { keepAlive, owner } = extensionOf(client)
    const error = objectionTo(client.name, terms.owner, yield* Effect.andThen(keepAlive, owner))
    return error ? ({ _tag: "Ended", error } as const) : client
  }).pipe(
    Effect.catch((error) => {
      // A user's servers are the same on every replica. Any other hub may just not have been given this one yet.
      const isRemoved =
        error._tag === "ServerUnavailable" && error.reason === "Unknown" && subscription.user !== undefined
      return isRemoved || isFinal(error) ? Effect.succeed({ _tag: "Ended", error } as const) : Effect.fail(error)
    })
  )

/** The server's "not found", "forbidden" and "unsupported", and invalid params. */
const finalCodes = new Set([-32023, -32024, -32026, -32602])

const isFinal = (error: Failure): boolean =>
  error._tag === "UnknownEventType" ||
  (error._tag === "Unauthorized" && error.needsLogin === true) ||
  (error._tag === "RemoteError" && finalCodes.has(error.code))

export const warn =
  (what: string) =>
  (cause: Cause.Cause<unknown>): Effect.Effect<void> =>
    logWarning(`A webhook ${what}. ${Cause.pretty(cause)}`)

const forget = ({ index }: Receiver, id: string, place: Place | undefined): Effect.Effect<void, EventStoreFailed> =>
  Effect.andThen(place?.record.remove ?? Effect.void, index.remove(id))

/** The handler is told first, so that one that fails is told again. */
export const end = (receiver: Receiver, opened: Open, ended: Ended): Effect.Effect<void, unknown> =>
  Effect.andThen(receiver.handler(ended, opened.subscription), forget(receiver, opened.id, opened))

/** Subscribes, or does so again. It gives what is to be saved once any gap has been told. */
const request = ({ urlOf }: Receiver, { id, record, terms }: Omit<Open, "subscription">, client: McpClient) =>
  Effect.gen(function* () {
    const type = yield* find(client, terms.name)
    yield* choose(client, type, ["webhook"])
    const { cursor, expires: before } = yield* record.progress
    const delivery = { mode: "webhook", url: urlOf(id), secret: terms.secret }
    const params = { name: terms.name, arguments: terms.args, delivery, cursor, ttlMs }
    const options = { ...routingOf(type, terms.args), idempotent: true }
    const granted = yield* extensionOf(client).request(Subscribe, params, options)
    const now = yield* Clock.currentTimeMillis
    // A clock that is ahead of the server's must not make it renew without a pause.
    const lifetime = Math.min(Math.max(Date.parse(granted.refreshBefore ?? "") - now, 2000), ttlMs) || ttlMs
    const next = granted.cursor ?? cursor
    const isGap = cursor === null ? before > 0 && before < now : granted.truncated === true
    const save = record.advance((latest) => ({
      due: now + lifetime / 2,
      expires: now + lifetime,
      cursor: latest.cursor === cursor ? next : latest.cursor
    }))
    return { save, gap: isGap ? ({ _tag: "Gap", cursor: next } as const) : undefined }
  })

/** Renews a subscription that is due, and gives when it is next. It gives nothing for one that has ended. */
export const renew = (receiver: Receiver, id: string): Effect.Effect<number | undefined, unknown> =>
  Effect.gen(function* () {
    const opened = yield* open(receiver, id)
    const due = opened ? (yield* opened.record.progress).due : 0
    return due > (yield* Clock.currentTimeMillis) ? due : yield* renewInTurn(receiver, id)
  }).pipe(Effect.scoped)

/** Another replica may have done it while this one waited. */
const renewInTurn = (receiver: Receiver, id: string): Effect.Effect<number | undefined, unknown> =>
  Effect.gen(function* () {
    const opened = yield* open(receiver, id)
    if (opened === undefined) return yield* Effect.as(forget(receiver, id, undefined), undefined)
    if ((yield* opened.record.progress).due <= (yield* Clock.currentTimeMillis)) {
      const client = yield* reach(opened)
      const outcome =
        "_tag" in client
          ? client
          : yield* Effect.catch(request(receiver, opened, client), (error) =>
              error._tag !== "EventStoreFailed" && isFinal(error)
                ? Effect.succeed({ _tag: "Ended", error } as const)
                : Effect.fail(error)
            )
      if ("_tag" in outcome) return yield* Effect.as(end(receiver, opened, outcome), undefined)
      if (outcome.gap) yield* receiver.handler(outcome.gap, opened.subscription)
      yield* outcome.save
    }
    return (yield* opened.record.progress).due
  }).pipe(Effect.scoped, receiver.index.inTurn(id))

export const subscribe = (
  receiver: Receiver,
  id: string,
  { args = {}, name, server, user }: Subscription
): Effect.Effect<void, Failure> =>
  Effect.gen(function* () {
    const place = yield* placeOf(receiver, id, user)
    const client = yield* place.clientOf(server)
    // This may lead to a login, and so comes before the owner is read.
    yield* find(client, name)
    const [owner, old] = [yield* extensionOf(client).owner, yield* open(receiver, id)]
    if (old && !objectionTo(client.name, old.terms.owner, owner) && (yield* old.record.progress).expires > 0) return
    const terms = { server, name, args, owner, secret: makeSecret() }
    // The server verifies the endpoint before it answers, so all is stored first.
    yield* receiver.index.add(id, user).pipe(
      Effect.andThen(place.record.create(terms)),
      Effect.andThen(request(receiver, { ...place, id, terms }, client)),
      Effect.flatMap(({ save }) => save),
      Effect.onError(() => within(Effect.ignore(forget(receiver, id, place)), "10 seconds"))
    )
  }).pipe(Effect.scoped, receiver.index.inTurn(id))

export const unsubscribe = (receiver: Receiver, id: string): Effect.Effect<void, EventStoreFailed> =>
  Effect.gen(function* () {
    const opened = yield* open(receiver, id)
    yield* forget(receiver, id, opened)
    if (opened === undefined) return
    const { args, name } = opened.terms
    const tell = Effect.gen(function* () {
      const client = yield* reach(opened)
      if ("_tag" in client) return
      const params = { name, arguments: args, delivery: { url: receiver.urlOf(id) } }
      yield* extensionOf(client).request(Unsubscribe, params, routingOf(yield* find(client, name), args))
    })
    yield* Effect.ignore(Effect.timeout(tell, "10 seconds"))
  }).pipe(Effect.scoped, receiver.index.inTurn(id))
