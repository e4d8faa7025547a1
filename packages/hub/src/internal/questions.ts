/** Asks a host about a config, as whether it trusts an entry, and keeps its answers. */
import * as Effect from "#effect/Effect"
import * as Fiber from "#effect/Fiber"
import * as Option from "#effect/Option"
import type { Scope } from "#effect/Scope"
import * as Semaphore from "#effect/Semaphore"
import type { Cause } from "#effect/Cause"

export type Ask<Q, A, E, R> = (question: Q) => Effect.Effect<A, E, R>

export interface Questions<Q, A, E, R> {
  /** For the reading that starts the hub. */
  readonly first: Ask<Q, A, E, R>
  /** For the others, which wait only a moment. */
  readonly later: Ask<Q, A, never, R>
}

export interface Kind<Q, A> {
  /** The last answer of each name is kept, for as long as its version stays the same. */
  readonly keyOf: (question: Q) => readonly [name: string, version: unknown]
  /** What counts while a question is open, and if it fails. */
  readonly meanwhile: (last: A | undefined) => A
  readonly onFailure: (question: Q, failure: Cause<unknown>) => Effect.Effect<void>
  /** Runs when an answer comes after its reading has gone on without it. */
  readonly onLate: Effect.Effect<void>
}

/** Long enough for a program to answer. A person's answer holds up no other change. */
const patience = "1 second"

export const make = <Q, A, E, R>(
  ask: Ask<Q, A, E, R>,
  { keyOf, meanwhile, onFailure, onLate }: Kind<Q, A>
): Effect.Effect<Questions<Q, A, E, R>, never, Scope> =>
  Effect.gen(function* () {
    const scope = yield* Effect.scope
    const fork = <B, RF>(effect: Effect.Effect<B, never, RF>) => Effect.forkIn(Effect.interruptible(effect), scope)
    const inTurn = (yield* Semaphore.make(1)).withPermits(1)
    const answers = new Map<string, { readonly version: unknown; readonly answer: A }>()
    const open = new Map<string, { readonly version: unknown; readonly fiber: Fiber.Fiber<A> }>()

    const first: Ask<Q, A, E, R> = (question) => {
      const [name, version] = keyOf(question)
      return Effect.tap(
        Effect.suspend(() => ask(question)),
        (answer) => Effect.sync(() => answers.set(name, { version, answer }))
      )
    }

    const later: Ask<Q, A, never, R> = (question) =>
      Effect.gen(function* () {
        const [name, version] = keyOf(question)
        const [last, pending] = [answers.get(name), open.get(name)]
        if (last && last.version === version) return last.answer
        const standIn = meanwhile(last?.answer)
        if (pending && pending.version === version) return standIn
        if (pending !== undefined) yield* Fiber.interrupt(pending.fiber)
        const fiber = yield* fork(
          Effect.catchCause(inTurn(first(question)), (failure) => Effect.as(onFailure(question, failure), standIn))
        )
        const close = Effect.sync(() => open.get(name)?.fiber === fiber && open.delete(name))
        const answer = Effect.ensuring(Fiber.join(fiber), close)
        const leaveOpen = Effect.suspend(() => {
          open.set(name, { version, fiber })
          return Effect.as(fork(Effect.flatMap(answer, (late) => (late === standIn ? Effect.void : onLate))), standIn)
        })
        if (open.size > 0) return yield* leaveOpen
        const soon = yield* Effect.onInterrupt(Effect.timeoutOption(Fiber.join(fiber), patience), () => leaveOpen)
        return Option.isSome(soon) ? soon.value : yield* leaveOpen
      })
    return { first, later }
  })
