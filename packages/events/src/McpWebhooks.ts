/**
 * A server's events, delivered to an HTTP endpoint of yours. Secrets, cursors and renewals are in the `KeyValueStore`, so
 * any replica takes any delivery, and one of them renews. The extension is in Beta, and exists only on 2026-07-28.
 *
 * ```ts
 * const hooks = yield* McpWebhooks.make({ url: "https://app.example/hooks", from: hub, handler: Console.log })
 * yield* hooks.subscribe({ server: "mail", name: "email.received" })
 * ```
 */
import * as Clock from "#effect/Clock"
import * as Effect from "#effect/Effect"
import * as FiberSet from "#effect/FiberSet"
import * as HttpServerRequest from "#effect/http/HttpServerRequest"
import * as HttpServerResponse from "#effect/http/HttpServerResponse"
import { KeyValueStore } from "#effect/persistence/KeyValueStore"
import * as Random from "#effect/Random"
import type { Scope } from "#effect/Scope"
import * as Semaphore from "#effect/Semaphore"
import type { NoInfer } from "#effect/Types"
import * as Latch from "#major/latch"
import { digest } from "#base/digest"
import { canonicalJson } from "#base/json"
import { isPublic } from "#base/reach"
import { parseUrl } from "#base/url"
import { snapshotOf } from "#base/snapshot"
import { notSent } from "#jsonrpc/errors"
import type { InvalidPayload } from "effect-mcp-client/McpError"
import * as Receive from "./internal/webhooks/receive.js"
import { indexIn } from "./internal/webhooks/records.js"
import * as Subscriptions from "./internal/webhooks/subscriptions.js"
import type { From, McpWebhooks, Options, Subscription } from "./internal/webhooks/types.js"

export type { Ended, From, McpWebhooks, Options, Subscription, Users } from "./internal/webhooks/types.js"

/** How often a replica looks for the subscriptions that others have made, and how long it waits at most after a failure. */
const lookInterval = 30_000

/** How many subscriptions one replica renews at a time. */
const maxRenewals = 32

/** Makes a receiver, which renews every stored subscription to its `url` until the scope closes. */
export const make = <F extends From, R = never>({
  from,
  handler,
  url: given
}: Options<F, R>): Effect.Effect<McpWebhooks<F>, InvalidPayload, KeyValueStore | Scope | NoInfer<R>> =>
  Effect.gen(function* () {
    const url = parseUrl(String(given))
    if (url?.protocol !== "https:" && (url?.protocol !== "http:" || isPublic(url)))
      return yield* notSent("webhooks", "events/subscribe", ["url"], "expected a whole https URL")
    const [shared, services, fork] = [
      yield* KeyValueStore,
      yield* Effect.context<R>(),
      yield* FiberSet.makeRuntime<never>()
    ]
    const shortDigest = (...parts: ReadonlyArray<string | undefined>) => digest(url.href, ...parts).slice(0, 32)
    const idOf = ({ args = {}, name, server, user }: Subscription) =>
      shortDigest(user, server, name, canonicalJson(args))
    const receiver: Subscriptions.Receiver = {
      from,
      shared,
      index: indexIn(shared, shortDigest()),
      urlOf: (id) => {
        const own = new URL(url)
        own.searchParams.set(Receive.parameter, id)
        return own.href
      },
      handler: (event, subscription) =>
        // Each was made by `subscribe`, for this kind of `from`.
        Effect.provide(
          Effect.suspend(() => handler(event, subscription as Subscription<F>)),
          services
        )
    }

    const kept = new Map<string, Latch.Latch>()
    const few = Semaphore.makeUnsafe(maxRenewals).withPermits(1)
    const renewals = (id: string, woken: Latch.Latch) =>
      Effect.gen(function* () {
        for (let wait = 1000; ;) {
          const due = yield* Effect.catchCause(
            few(Effect.andThen(woken.close, Subscriptions.renew(receiver, id))),
            (cause) =>
              Effect.as(
                Subscriptions.warn("subscription was not renewed, and is tried again")(cause),
                "failed" as const
              )
          )
          if (due === undefined) return
          wait = due === "failed" ? Math.min(2 * wait, lookInterval) : 1000
          const left = due === "failed" ? wait : Math.max(due - (yield* Clock.currentTimeMillis), 0)
          // The jitter keeps replicas from asking for the turn at one moment.
          yield* Effect.raceFirst(woken.await, Effect.sleep(left * (yield* Random.nextBetween(1, 1.2))))
        }
      })
    const keep = (id: string): void => {
      if (kept.has(id)) return
      const woken = Latch.makeUnsafe()
      kept.set(id, woken)
      fork(Effect.interruptible(renewals(id, woken))).addObserver(() => kept.delete(id))
    }
    const wake = (id: string) => Effect.suspend(() => kept.get(id)?.open ?? Effect.sync(() => keep(id)))
    const look = Effect.catchCause(
      Effect.map(receiver.index.ids, (ids) => ids.forEach(keep)),
      Subscriptions.warn("receiver could not list its subscriptions")
    )
    fork(Effect.interruptible(Effect.forever(Effect.andThen(look, Effect.sleep(lookInterval)))))

    const handle = Receive.make(receiver, wake)
    return {
      subscribe: (subscription) => {
        const [id, args] = [idOf(subscription), snapshotOf(subscription.args)]
        return Effect.asVoid(Effect.andThen(Subscriptions.subscribe(receiver, id, { ...subscription, args }), wake(id)))
      },
      unsubscribe: (subscription) => Subscriptions.unsubscribe(receiver, idOf(subscription)),
      handle,
      app: Effect.flatMap(HttpServerRequest.HttpServerRequest, (request) => HttpServerRequest.toWeb(request)).pipe(
        Effect.matchEffect({ onFailure: () => Effect.succeed(new Response(null, { status: 400 })), onSuccess: handle }),
        Effect.map(HttpServerResponse.fromWeb)
      )
    }
  })
