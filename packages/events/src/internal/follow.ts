/** One subscription, through every cut and restart: where it stands, what it has seen, and when it tries again. */
import type * as Cause from "#effect/Cause"
import * as Clock from "#effect/Clock"
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as Queue from "#effect/Queue"
import * as Random from "#effect/Random"
import * as Schema from "#effect/Schema"
import type { Scope } from "#effect/Scope"
import * as Stream from "#effect/Stream"
import { fromBatches } from "#major/stream"
import { quote } from "#base/text"
import type { McpClient } from "effect-mcp-client/McpClient"
import type { JsonObject } from "effect-mcp-client/McpSchema"
import { ConnectionClosed, HttpFailed, McpError, Unauthorized } from "effect-mcp-client/McpError"
import { poll, push, type Step } from "./deliveries.js"
import { choose, type Cursor, type Event, extensionOf, type Gap, isOutdated, isPassing, Push } from "./protocol.js"
import type { UnknownEventType } from "./protocol.js"
import * as Reader from "./reader.js"

/** A client, or an Effect that gives one. That is run again whenever the subscription has to go on after a failure. */
export type Source<E = never, R = never> = McpClient | Effect.Effect<McpClient, E, R>

/** How events come, and how their `data` is read. */
export interface Options<A = JsonObject, I = A> {
  /** Decodes each event's `data`. By default, `data` is checked against the server's `payloadSchema`. */
  readonly payload?: Schema.Codec<A, I> | undefined
  /** By default, events are pushed if their type offers that, and else polled. */
  readonly delivery?: "push" | "poll" | undefined
}

export interface Owner {
  readonly server: string
  readonly login: string
}

export interface Start {
  readonly cursor: Cursor
  /** The ids of the events that may come again from that cursor. */
  readonly seen?: ReadonlyArray<string> | undefined
  readonly isGap?: boolean | undefined
}

/** The cursor has moved with no event to show for it. */
export interface Moved {
  readonly _tag: "Moved"
  readonly cursor: Cursor
}

export type Item<A> = Event<A> | Gap | Moved

/** How many of the latest ids are remembered, at least. */
const maxSeen = 10_000

/** The waits between attempts double up to this, and start over after one that has moved on or lasted as long. */
const longestWait = 30_000

/** A server's `Retry-After` is waited out in full, up to this. */
const longestAsked = 3_600_000

const isMcpError = Schema.is(McpError)

/** The stream was closed because its reader had fallen behind. */
const isBehind = (error: McpError): boolean => error._tag === "LimitExceeded" && error.method === Push.name

const askedBy = (error: unknown): number =>
  error instanceof HttpFailed && error.retryAfter ? Math.min(Duration.toMillis(error.retryAfter), longestAsked) : 0

export const clientOf = <E, R>(source: Source<E, R>): Effect.Effect<McpClient, E, R> =>
  Effect.isEffect(source) ? source : Effect.succeed(source)

export const objectionTo = (server: string, was: Owner, is: Owner): McpError | undefined =>
  was.server !== is.server
    ? new ConnectionClosed({ server, reason: "it is no longer the server that the subscription began with" })
    : was.login !== is.login
      ? new Unauthorized({ server, reason: "the login that the subscription began under has ended" })
      : undefined

/** `startOf` runs before the first request, and again if that has led to a login. */
export const follow = <A, I, E, R, E2>(
  source: Source<E, R>,
  name: string,
  args: JsonObject,
  { delivery, payload }: Options<A, I>,
  startOf: (owner: Owner) => Effect.Effect<Start, E2>
): Stream.Stream<Item<A>, McpError | UnknownEventType | E | E2, Exclude<R, Scope>> => {
  type Failure = McpError | UnknownEventType | E | E2

  const run = (emit: (items: ReadonlyArray<Item<A>>) => Effect.Effect<unknown>) =>
    Effect.gen(function* () {
      let [seen, older] = [new Set<string>(), new Set<string>()]
      let cursor: Cursor = null
      let owner: Owner | undefined
      let client: McpClient | undefined
      let [hasBegun, isGap, isFinal, wait] = [false, false, false, 0]

      const isNew = (id: string): boolean => {
        if (seen.has(id) || older.has(id)) return false
        if (seen.add(id).size >= maxSeen) [seen, older] = [new Set(), seen]
        return true
      }

      const itemsOf = (steps: ReadonlyArray<Step>, events: ReadonlyArray<Reader.Read<A> | undefined>) => {
        const items: Array<Item<A>> = isGap ? [{ _tag: "Gap", cursor }] : []
        let [at, told] = [0, cursor]
        for (const step of steps) {
          const event = "event" in step ? events[at++] : undefined
          cursor = step.cursor ?? cursor
          if (step.isGap) items.push({ _tag: "Gap", cursor: (told = cursor) })
          else if (event && isNew(event.eventId)) items.push(Object.assign(event, { cursor: (told = cursor) }))
        }
        if (told !== cursor) items.push({ _tag: "Moved", cursor })
        return items
      }

      /** It succeeds only where it has to begin anew, under a login that its first request has led to. */
      const attempt = Effect.gen(function* () {
        const next = yield* clientOf(source)
        const status = yield* next.status.get
        isFinal = next === client && status._tag === "Down"
        if (isFinal && status._tag === "Down") return yield* Effect.fail(status.error)
        const extension = extensionOf((client = next))
        yield* extension.keepAlive
        const checkOwner = Effect.flatMap(extension.owner, (now) => {
          const objection = owner && objectionTo(next.name, owner, now)
          isFinal = hasBegun && objection !== undefined
          return objection ? Effect.fail(objection) : Effect.void
        })
        if (hasBegun) yield* checkOwner
        const reader = yield* Reader.make(next, name, payload)
        const way = yield* choose(next, reader.type(), delivery ? [delivery] : (["push", "poll"] as const))
        if (!hasBegun) {
          const start = yield* startOf((owner = yield* extension.owner))
          cursor = start.cursor
          seen = new Set(start.seen)
          isGap = start.isGap ?? false
        }
        // With no cursor to go on from, what happened during the cut is lost.
        isGap ||= hasBegun && cursor === null
        const deliver = (steps: ReadonlyArray<Step>) =>
          Effect.gen(function* () {
            yield* checkOwner
            const events = yield* reader.read(steps.filter((step) => "event" in step).map(({ event }) => event))
            const items = itemsOf(steps, events)
            ;[hasBegun, isGap] = [true, false]
            if (items.some(({ _tag }) => _tag === "Event")) wait = 0
            if (items.length > 0) yield* emit(items)
          })
        const type = reader.type()
        const current = Effect.map(checkOwner, () => cursor)
        const delivered = (way === "push" ? push : poll)({
          extension,
          server: next.name,
          type,
          args,
          deliver,
          cursor: current
        })
        return yield* Effect.catch(delivered, (error) =>
          hasBegun || error._tag !== "Unauthorized"
            ? Effect.fail(error)
            : Effect.flatMap(extension.owner, (now) => (now.login && now.login !== owner?.login ? Effect.void : error))
        )
      })

      while (true) {
        const since = yield* Clock.currentTimeMillis
        const error: Failure | void = yield* Effect.match(Effect.scoped(attempt), {
          onFailure: (error) => error,
          onSuccess: () => {}
        })
        if (error !== undefined) {
          const mayGoOn = isMcpError(error) && (isBehind(error) || isOutdated(error) || isPassing(error))
          if (!mayGoOn || isFinal || client === undefined) return yield* Effect.fail(error)
          if (isBehind(error) && wait === 0) continue
          const message = `the events of ${quote(name)} are asked for again. ${error.message}`
          yield* extensionOf(client).report({ _tag: "Skipped", message })
          if ((yield* Clock.currentTimeMillis) - since > longestWait) wait = 0
        }
        wait = Math.min(Math.max(2 * wait, 250), longestWait)
        yield* Effect.sleep(askedBy(error) + wait * (yield* Random.nextBetween(0.5, 1)))
      }
    })

  return Effect.gen(function* () {
    const batches = yield* Queue.bounded<Exit.Exit<ReadonlyArray<Item<A>>, Failure>>(1)
    const failed = (cause: Cause.Cause<Failure>) => Queue.offer(batches, Exit.failCause(cause))
    const running = run((items) => Queue.offer(batches, Exit.succeed(items)))
    yield* Effect.forkScoped(Effect.interruptible(Effect.catchCause(running, failed)))
    return fromBatches(Effect.flatten(Queue.take(batches)))
  }).pipe(Stream.unwrap)
}
