/** Tells a server that has hung from one that is only busy, once a call to it has timed out. */
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import type * as Fiber from "#effect/Fiber"
import * as FiberSet from "#effect/FiberSet"
import type * as Scope from "#effect/Scope"
import { hasEnded, interruptUnsafe } from "#major/fiber"
import { ConnectionClosed } from "effect-mcp-client/McpError"
import type { ClientContext } from "../context/context.js"
import type { Session } from "./session.js"

export interface HangCheck {
  /** Notes that a call has timed out. */
  readonly suspect: (session: Session) => void
  /** Whether the session has said nothing since. */
  readonly isSuspect: (session: Session) => boolean
}

interface Suspicion {
  readonly session: Session
  readonly heard: number
  readonly fiber: Fiber.Fiber<unknown, unknown>
}

/** How often the calls from before the timeout are looked at, once the server's time is up. */
const pollInterval = "1 second"

const unlimited = { timeout: Infinity, maxTotalTimeout: Infinity }

/** Ends the connection, unless the server says anything in time. A ping goes out when half of that has passed. */
const check = ({ hangTimeout, name }: ClientContext, { connection, era }: Session): Effect.Effect<unknown> => {
  const heard = connection.heard()
  const hasEarlierCall = connection.pendingCalls()
  const unlessHeard = (step: Effect.Effect<unknown>) =>
    Effect.suspend(() => (connection.heard() === heard ? step : Effect.void))
  const ping = Effect.suspend(() => {
    const _meta = era.requestMeta()
    return connection.call({
      id: connection.nextId(),
      method: era.ping.method,
      params: _meta && { _meta },
      timeouts: unlimited
    })
  })
  const reason = `it has hung: it said nothing for ${Duration.format(Duration.millis(hangTimeout))} after a call timed out. If it was only busy, raise \`hangTimeout\``
  // A busy server may not answer a ping, so it has for as long as any earlier caller gave it.
  const verdict: Effect.Effect<unknown> = unlessHeard(
    Effect.suspend(() =>
      hasEarlierCall()
        ? Effect.delay(verdict, pollInterval)
        : Effect.sync(() => connection.retire(new ConnectionClosed({ server: name, reason })))
    )
  )
  const half = hangTimeout / 2
  return Effect.delay(unlessHeard(Effect.raceFirst(Effect.ignore(ping), Effect.delay(verdict, half))), half)
}

/** Without `replaces`, a server is only suspected: there would be none to take its place. */
export const make = (context: ClientContext, replaces: boolean): Effect.Effect<HangCheck, never, Scope.Scope> =>
  Effect.map(FiberSet.makeRuntime<never>(), (fork) => {
    let latest: Suspicion | undefined
    const isSuspect = (session: Session) =>
      latest?.session === session && latest.heard === session.connection.heard() && !hasEnded(latest.fiber)
    return {
      isSuspect,
      suspect: (session) => {
        if (isSuspect(session) || !session.connection.isOpen()) return
        interruptUnsafe(latest?.fiber)
        const task = replaces && context.hangTimeout < Infinity ? check(context, session) : Effect.never
        const fiber = fork(Effect.interruptible(Effect.raceFirst(task, session.connection.closed)))
        latest = { session, heard: session.connection.heard(), fiber }
      }
    }
  })
