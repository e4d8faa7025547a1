/** The events extension, served from a log that outlasts every crash. A cursor is a count of the events before it. */
import * as Clock from "#effect/Clock"
import * as Effect from "#effect/Effect"
import * as Base64 from "#effect/encoding/Base64"
import * as Result from "#effect/Result"
import * as Schedule from "#effect/Schedule"
import type { Scope } from "#effect/Scope"
import * as Latch from "#major/latch"
import { hmac } from "@noble/hashes/hmac"
import { sha256 } from "@noble/hashes/sha2"
import { digest } from "#base/digest"
import { asObject, canonicalJson, type JsonObject } from "#base/json"
import * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import type { Reply, Request as Call } from "#server/era"
import type { EventType, Options, Receiver } from "./script.js"

export interface Events {
  readonly types: ReadonlyArray<JsonObject>
  readonly handle: (call: Call) => Reply
  readonly emit: (name: string, data: JsonObject, eventId?: string) => Effect.Effect<void>
  readonly setReceiver: (receiver: Receiver) => Effect.Effect<void>
  readonly subscriptions: () => number
}

interface Logged extends JsonObject {
  readonly eventId: string
  readonly name: string
  readonly data: JsonObject
}

interface Webhook {
  secret: string
  expires: number
  at: number
}

const modes: Readonly<Record<string, string>> = { poll: "poll", stream: "push", subscribe: "webhook" }
const allModes = ["push", "poll", "webhook"] as const

const retries = Schedule.upTo(Schedule.exponential("1 second"), { times: 5 })

const signed = (url: string, secret: string, id: string, messageId: string, message: JsonObject) =>
  Effect.map(Clock.currentTimeMillis, (now) => {
    const [timestamp, body] = [String(Math.floor(now / 1000)), JSON.stringify(message)]
    const key = Result.getOrUndefined(Base64.decode(secret.replace("whsec_", ""))) ?? ""
    const signature = `v1,${Base64.encode(hmac(sha256, key, `${messageId}.${timestamp}.${body}`))}`
    const headers = { "webhook-id": messageId, "webhook-timestamp": timestamp, "webhook-signature": signature }
    return new Request(url, { method: "POST", body, headers: { ...headers, "x-mcp-subscription-id": id } })
  })

export const make = (options: Options, nextPollMs: number, scope: Scope): Events => {
  const types = new Map(Object.entries(options.events ?? {}))
  const log: Array<Logged> = []
  const readers = new Set<Latch.Latch>()
  const webhooks = new Map<string, Webhook>()
  let receiver: Receiver = () => Effect.succeed(new Response(null, { status: 502 }))
  let [streams, messages] = [0, 0]

  const viewOf = ({ match, retain = Infinity }: EventType, { arguments: args, cursor, name }: JsonObject) => {
    const asked = typeof cursor === "string" && retain > 0 ? Number(cursor) : log.length
    const from = Math.min(Math.max(asked || 0, log.length - retain), log.length)
    const cursorAt = (at: number) => (retain > 0 ? String(at) : null)
    /** The events from one place on, each with the place after it. */
    const since = (start: number) =>
      log
        .slice(start)
        .map((event, index) => ({ event, at: start + index + 1 }))
        .filter(({ event }) => event.name === name && (match?.(event.data, asObject(args)) ?? true))
    return { from, cursorAt, since, opening: { cursor: cursorAt(from), truncated: from !== asked } }
  }
  type View = ReturnType<typeof viewOf>

  /** Runs `step` now, and again after each event or pause. */
  const forEachChange = (pause: number, step: (isQuiet: boolean) => Effect.Effect<unknown>): Effect.Effect<never> =>
    Effect.suspend(() => {
      const changed = Latch.makeUnsafe(true)
      readers.add(changed)
      const next = Effect.timeoutOrElse(Effect.as(changed.await, false), {
        duration: pause,
        orElse: () => Effect.succeed(true)
      })
      return Effect.flatMap(Effect.tap(next, changed.close), step).pipe(
        Effect.forever,
        Effect.ensuring(Effect.sync(() => readers.delete(changed)))
      )
    })

  const poll = ({ cursorAt, from, opening, since }: View, { maxEvents }: JsonObject): JsonObject => {
    const all = since(from)
    const page = all.slice(0, typeof maxEvents === "number" ? maxEvents : Infinity)
    const hasMore = page.length < all.length
    const cursor = cursorAt(hasMore ? (page.at(-1)?.at ?? from) : log.length)
    return { ...opening, events: page.map(({ event }) => event), cursor, hasMore, nextPollMs }
  }

  const stream = ({ cursorAt, from, opening, since }: View, { connection, id, params }: Call): Reply => {
    const heartbeatMs = typeof params.heartbeatMs === "number" ? params.heartbeatMs : 30_000
    const _meta = { "io.modelcontextprotocol/subscriptionId": id }
    const tell = (kind: string, fields: JsonObject) =>
      connection.notify(`notifications/events/${kind}`, { ...fields, _meta })
    let end = from
    const step = (isQuiet: boolean) => {
      const events = since(end)
      end = log.length
      return isQuiet && events.length === 0
        ? tell("heartbeat", { cursor: cursorAt(end) })
        : Effect.forEach(events, ({ at, event }) => tell("event", { ...event, cursor: cursorAt(at) }), {
            discard: true
          })
    }
    return Effect.acquireUseRelease(
      Effect.sync(() => streams++),
      () => Effect.andThen(tell("active", { ...opening, heartbeatMs }), forEachChange(heartbeatMs, step)),
      () => Effect.sync(() => streams--)
    )
  }

  const subscribe = ({ cursorAt, from, opening, since }: View, id: string, { delivery, ttlMs }: JsonObject): Reply =>
    Effect.gen(function* () {
      const { secret, url } = asObject(delivery)
      if (typeof secret !== "string" || typeof url !== "string") return yield* Effect.fail(Rpc.invalidParams())
      const now = yield* Clock.currentTimeMillis
      const expires = now + (typeof ttlMs === "number" ? ttlMs : 3_600_000)
      const refreshBefore = new Date(expires).toISOString()
      const live = webhooks.get(id)
      if (live && live.expires > now) {
        Object.assign(live, { secret, expires })
        return { id, refreshBefore, cursor: cursorAt(live.at), truncated: false }
      }
      const webhook: Webhook = { secret, expires, at: from }
      const post = (messageId: string, message: JsonObject) =>
        Effect.flatMap(signed(url, webhook.secret, id, messageId, message), (request) => receiver(request))
      const challenge = `challenge-${++messages}`
      const answer = yield* post(challenge, { type: "verification", challenge })
      if (!answer.ok || !(yield* Effect.promise(() => answer.text())).includes(challenge))
        return yield* Effect.fail({ code: -32027, message: "The endpoint did not answer the challenge" })
      webhooks.set(id, webhook)

      const send = ({ at, event }: { at: number; event: Logged }) =>
        Effect.flatMap(Clock.currentTimeMillis, (time) => {
          if (webhooks.get(id) === webhook && webhook.expires <= time) webhooks.delete(id)
          if (webhooks.get(id) !== webhook) return Effect.interrupt
          const sent = Effect.suspend(() => post(`message-${id}-${at}`, { ...event, cursor: cursorAt(at) }))
          const isOver = ({ ok, status }: Response) => ok || status === 410 || status === 413
          return Effect.map(Effect.repeat(sent, { schedule: retries, until: isOver }), () => (webhook.at = at))
        })
      const sending = forEachChange(Infinity, () => Effect.forEach(since(webhook.at), send))
      yield* Effect.forkIn(Effect.interruptible(sending), scope)
      return { id, refreshBefore, ...opening }
    })

  return {
    types: Array.from(types, ([name, { delivery = allModes, description, inputSchema, payloadSchema }]) => ({
      name,
      description,
      delivery,
      inputSchema: inputSchema ?? { type: "object" },
      payloadSchema: payloadSchema ?? { type: "object" }
    })),
    handle: (call) => {
      const { method, params, user } = call
      const type = types.get(String(params.name))
      if (type === undefined)
        return Effect.fail({ code: -32023, message: `Unknown event type: ${String(params.name)}` })
      const id = digest(
        user,
        String(asObject(params.delivery).url),
        String(params.name),
        canonicalJson(params.arguments)
      )
      if (method === "events/unsubscribe") return Effect.sync(() => (webhooks.delete(id), {}))
      const mode = modes[method.slice("events/".length)]
      if (!(type.delivery ?? allModes).some((one) => one === mode))
        return Effect.fail({ code: -32026, message: `It is not delivered by ${mode}` })
      const view = viewOf(type, params)
      return mode === "poll"
        ? Effect.succeed(poll(view, params))
        : mode === "push"
          ? stream(view, call)
          : subscribe(view, id, params)
    },
    emit: (name, data, eventId) =>
      Effect.map(Clock.currentTimeMillis, (now) => {
        log.push({ eventId: eventId ?? `event-${log.length + 1}`, name, timestamp: new Date(now).toISOString(), data })
        readers.forEach(Latch.openUnsafe)
      }),
    setReceiver: (next) => Effect.sync(() => void (receiver = next)),
    subscriptions: () => streams + webhooks.size
  }
}
