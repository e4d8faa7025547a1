/** The notifications of one request, as a Stream that loses none. The read loop cannot wait, so a full one ends. */
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as Stream from "#effect/Stream"
import * as Deferred from "#major/deferred"
import * as Latch from "#major/latch"
import { fromBatches } from "#major/stream"
import { sizeOf } from "#base/json"
import { defaults } from "#jsonrpc/peer/endpoint"
import { LimitExceeded } from "effect-mcp-client/McpError"
import type { JsonObject } from "effect-mcp-client/McpSchema"
import type { McpConnection } from "../connection/connection.js"
import type { ClientContext } from "../context/context.js"

/** A notification, unchecked. */
export interface Notification {
  readonly method: string
  readonly params: JsonObject
}

export const ownNotifications = <E>(
  { limits, name: server }: ClientContext,
  method: string,
  request: (onSend: (connection: McpConnection, id: number) => void) => Effect.Effect<unknown, E>
): Stream.Stream<Notification, E | LimitExceeded> =>
  Effect.gen(function* () {
    const bounds = { maxUnread: limits.maxUnread, maxFrameBytes: limits.maxFrameBytes ?? defaults.maxFrameBytes }
    const [ready, full] = [Latch.makeUnsafe(), Deferred.makeUnsafe<never, LimitExceeded>()]
    const unread: Array<Notification> = []
    let size = 0
    let outcome: Exit.Exit<unknown, E | LimitExceeded> | undefined
    let leave = (): unknown => undefined

    const listener = (notification: string, params: JsonObject): void => {
      const option = unread.length >= bounds.maxUnread ? "maxUnread" : size > bounds.maxFrameBytes && "maxFrameBytes"
      if (option) {
        leave()
        Deferred.doneUnsafe(full, Exit.fail(new LimitExceeded({ server, method, option, limit: bounds[option] })))
        return
      }
      unread.push({ method: notification, params })
      size += sizeOf(params, bounds.maxFrameBytes)
      Latch.openUnsafe(ready)
    }
    const sent = request(({ subscriptions }, id) => {
      leave()
      subscriptions.set(id, listener)
      leave = () => subscriptions.delete(id)
    })
    const fiber = yield* Effect.forkScoped(Effect.interruptible(Effect.raceFirst(sent, Deferred.await(full))))
    fiber.addObserver((exit) => {
      leave()
      outcome = exit
      Latch.openUnsafe(ready)
    })

    const take: Effect.Effect<ReadonlyArray<Notification>, E | LimitExceeded> = Effect.suspend(() => {
      size = 0
      if (unread.length > 0) return Effect.succeed(unread.splice(0))
      if (outcome) return Effect.as(outcome, [])
      Latch.closeUnsafe(ready)
      return Effect.andThen(ready.await, take)
    })
    return fromBatches(take)
  }).pipe(Stream.unwrap)
