/** The calls whose replies are to come on an HTTP+SSE stream. A send lasts as long, so that it can fail by itself. */
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as Deferred from "#major/deferred"
import { fromEnd, fromStart } from "#jsonrpc/framing/oversized"
import { FrameTooLarge, type TransportError } from "effect-mcp-client/jsonrpc/RpcError"
import type { Outgoing } from "effect-mcp-client/jsonrpc/Transport"
import type { HttpContext } from "./context.js"
import type { Sink } from "./events.js"

export interface Waiters extends Required<Pick<Sink, "onDiscarded" | "onTooLarge">> {
  /** Posts a request, and waits until it has been answered. The answer may come before `post` ends. */
  readonly wait: <E>(outgoing: Outgoing, post: Effect.Effect<void, E>) => Effect.Effect<void, E | TransportError>
  /** Lets go of those that have been answered. */
  readonly settle: () => void
  readonly end: (reason: TransportError) => void
}

export const make = ({ limit, onGap, server }: HttpContext): Waiters => {
  const waiting = new Map<Outgoing, Deferred.Deferred<void, TransportError>>()
  let ended: TransportError | undefined
  /** Whether a reply is being discarded, and it is not yet known whose. */
  let isUnclaimed = false

  const finish = (exit: Exit.Exit<void, TransportError>, applies: (outgoing: Outgoing) => boolean): void => {
    for (const [outgoing, done] of waiting) if (applies(outgoing)) Deferred.doneUnsafe(done, exit)
  }

  const settle = (): void => {
    finish(Exit.void, ({ isPending }) => !isPending())
    if (ended !== undefined) finish(Exit.fail(ended), () => true)
  }

  /** With no id, there is no telling whose reply it was. */
  const failTooLarge = (id: number | undefined): void =>
    finish(
      Exit.fail(new FrameTooLarge({ server, limit, mayHaveArrived: true })),
      ({ message }) => id === undefined || !("id" in message) || message.id === id
    )

  return {
    settle,
    end: (reason) => {
      ended = reason
      settle()
    },
    wait: (outgoing, post) =>
      Effect.suspend(() => {
        const done = Deferred.makeUnsafe<void, TransportError>()
        waiting.set(outgoing, done)
        if (ended !== undefined) settle()
        const answered = Effect.suspend(() => (outgoing.isPending() ? Deferred.await(done) : Effect.void))
        return Effect.ensuring(
          Effect.andThen(post, answered),
          Effect.sync(() => waiting.delete(outgoing))
        )
      }),
    onTooLarge: (start) => {
      const replyTo = fromStart(start)?.replyTo
      if (replyTo === null) onGap(`an event of over ${limit} bytes was discarded`)
      else if (replyTo !== undefined || waiting.size <= 1) failTooLarge(replyTo)
      else isUnclaimed = true
    },
    onDiscarded: (end) => {
      if (isUnclaimed) failTooLarge(fromEnd(end).replyTo ?? undefined)
      isUnclaimed = false
    }
  }
}
