/** Push and poll, as one shape: batches of steps, for as long as the server can be reached. */
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import { toBatches } from "#major/stream"
import type { JsonObject } from "#base/json"
import { quote } from "#base/text"
import { ConnectionClosed, type McpError } from "effect-mcp-client/McpError"
import type { McpExtension, Notification } from "effect-mcp-client/McpExtension"
import { type Cursor, cursorOf, type EventType, Poll, Push, routingOf } from "./protocol.js"

/** One thing that a server has said: an event, where it stands, or both. */
export interface Step {
  readonly event?: unknown
  readonly cursor?: string | undefined
  readonly isGap?: boolean | undefined
}

export interface Subscription<E> {
  readonly extension: McpExtension
  readonly server: string
  readonly type: EventType
  readonly args: JsonObject
  /** Where to go on from. It fails if no request is to be sent any more. */
  readonly cursor: Effect.Effect<Cursor, E>
  /** Waits for the reader. */
  readonly deliver: (steps: ReadonlyArray<Step>) => Effect.Effect<void, E>
}

type Delivery = <E>(subscription: Subscription<E>) => Effect.Effect<never, McpError | E>

const maxEvents = 100
const pollMillis = { least: 1000, usual: 5000, most: 3_600_000 }
const heartbeatMillis = { least: 1000, usual: 30_000, most: 3_600_000 }

const within = ({ least, most, usual }: typeof pollMillis, given: unknown): number =>
  typeof given === "number" ? Math.min(Math.max(given, least), most) : usual

export const poll: Delivery = ({ args, cursor: current, deliver, extension, type }) =>
  Effect.gen(function* () {
    const [cursor, options] = [yield* current, { ...routingOf(type, args), idempotent: true }]
    const page = yield* extension.request(Poll, { name: type.name, arguments: args, cursor, maxEvents }, options)
    const { events = [], cursor: next } = page
    // The page's cursor lies after all its events, and so only the last one gets it.
    const steps = events.map((one, at): Step => ({ event: one, cursor: at === events.length - 1 ? next : undefined }))
    const isGap = page.truncated === true && next !== undefined
    yield* deliver(steps.length === 0 ? [{ cursor: next, isGap }] : isGap ? [{ isGap }, ...steps] : steps)
    if (!page.hasMore) yield* Effect.sleep(within(pollMillis, page.nextPollMs))
    else if ((next ?? null) === cursor) yield* Effect.sleep(pollMillis.least)
  }).pipe(Effect.forever)

const [event, active, heartbeat, error, terminated] = ["event", "active", "heartbeat", "error", "terminated"].map(
  (kind) => `notifications/events/${kind}`
)

const stepOf = ({ method, params }: Notification): Step => {
  const cursor = cursorOf(params)
  if (method === event) return { event: params, cursor }
  if (method === active) return { cursor, isGap: params.truncated === true && cursor !== undefined }
  return method === heartbeat ? { cursor } : {}
}

export const push: Delivery = ({ args, cursor, deliver, extension, server, type }) =>
  Effect.gen(function* () {
    const params = { name: type.name, arguments: args, cursor: yield* cursor, heartbeatMs: heartbeatMillis.usual }
    const next = yield* toBatches(extension.stream(Push, params, routingOf(type, args)))
    const ended = (why: string) => new ConnectionClosed({ server, reason: `the stream of ${quote(type.name)} ${why}` })
    let patience = 3 * heartbeatMillis.usual
    // The wait for the first notification has the client's timeout, which stands still during a login.
    let batch = yield* next
    while (batch.length > 0) {
      const last = batch.findIndex((one) => one.method === terminated)
      const told = last < 0 ? batch : batch.slice(0, last)
      for (const one of told) {
        if (one.method === active) patience = 3 * within(heartbeatMillis, one.params.heartbeatMs)
        if (one.method === error)
          yield* extension.report({ _tag: "Skipped", message: extension.errorOf(Push.name, one.params.error).message })
      }
      if (told.length > 0) yield* deliver(told.map(stepOf))
      if (last >= 0) return yield* Effect.fail(extension.errorOf(Push.name, batch[last]?.params.error))
      const silent = () => ended(`has had no heartbeat for ${Duration.format(Duration.millis(patience))}`)
      batch = yield* Effect.timeoutOrElse(next, { duration: patience, orElse: silent })
    }
    return yield* ended("was closed by the server")
  }).pipe(Effect.scoped)
