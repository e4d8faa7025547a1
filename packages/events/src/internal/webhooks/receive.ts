/** One delivery, from its request to its answer. */
import * as Effect from "#effect/Effect"
import { digest } from "#base/digest"
import type { JsonObject } from "#base/json"
import { makeTurns } from "#base/turns"
import type { McpClient } from "effect-mcp-client/McpClient"
import { cursorOf, extensionOf, isOutdated, Subscribe } from "../protocol.js"
import * as Reader from "../reader.js"
import { answer, claimOf, verifiedBody } from "./request.js"
import { end, type Open, open, reach, type Receiver, warn } from "./subscriptions.js"

export const parameter = "subscription"

/** How many deliveries of each subscription are remembered, to drop their repeats. */
const maxSeen = 1000

/** A server tries again after a 503, and not after a 410. */
const later = () => answer(503, "Try again later.")

export const make = (
  receiver: Receiver,
  renewNow: (id: string) => Effect.Effect<unknown>
): ((request: Request) => Effect.Effect<Response>) => {
  const inTurn = makeTurns()
  const readers = new WeakMap<object, Map<string, Reader.Reader<JsonObject>>>()

  const readerOf = (client: McpClient, name: string) =>
    Effect.gen(function* () {
      // A hub lends a new copy of one client each time, and all of them have its `status`.
      const known = readers.get(client.status) ?? new Map<string, Reader.Reader<JsonObject>>()
      const reader = known.get(name) ?? (yield* Reader.make<JsonObject, JsonObject>(client, name, undefined))
      readers.set(client.status, known.set(name, reader))
      return reader
    })

  const deliver = (opened: Open, mark: string, body: JsonObject) =>
    Effect.gen(function* () {
      const { id, record, subscription, terms } = opened
      const client = yield* reach(opened)
      if ("_tag" in client) return yield* Effect.as(end(receiver, opened, client), answer(410, "It has ended."))
      const progress = yield* record.progress
      if (progress.seen.includes(mark)) return answer(200, "It came before.")
      if (body.type === "terminated") {
        const error = extensionOf(client).errorOf(Subscribe.name, body.error)
        yield* isOutdated(error)
          ? Effect.andThen(
              record.advance(() => ({ due: 0 })),
              renewNow(id)
            )
          : end(receiver, opened, { _tag: "Ended", error })
        return answer(200, "")
      }
      const cursor = cursorOf(body)
      const [item] =
        body.type === "gap" ? [{ _tag: "Gap" } as const] : yield* (yield* readerOf(client, terms.name)).read([body])
      if (item) yield* receiver.handler({ ...item, cursor: cursor ?? progress.cursor }, subscription)
      yield* record.advance((last) => ({
        cursor: cursor ?? last.cursor,
        seen: [...last.seen.slice(1 - maxSeen), mark]
      }))
      return answer(200, "")
    })

  return (request: Request): Effect.Effect<Response> =>
    Effect.gen(function* () {
      const claim = yield* claimOf(request)
      const id = new URL(request.url).searchParams.get(parameter) ?? ""
      if (!/^[\da-f]{32}$/.test(id)) return answer(404, "It names no subscription.")
      const opened = yield* open(receiver, id)
      if (opened === undefined) return later()
      const body = yield* verifiedBody(request, claim, opened.terms.secret)
      if (body.type === "verification") return Response.json({ challenge: body.challenge })
      // An event that is replayed comes in a new message, so its own id is what repeats.
      const mark = digest(typeof body.eventId === "string" ? `event ${body.eventId}` : claim.id).slice(0, 16)
      return yield* inTurn(id + mark)(deliver(opened, mark, body))
    }).pipe(
      Effect.scoped,
      Effect.catchIf((error) => error instanceof Response, Effect.succeed),
      Effect.catchCause((cause) =>
        Effect.map(warn("was not handled, and its server is asked to send it again")(cause), later)
      )
    )
}
