/** A look at the transport of a client that has not connected, by which a hub reads its stderr, and learns whose a stored catalog is. */
import * as Context from "#effect/Context"
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as Option from "#effect/Option"
import * as Scope from "#effect/Scope"
import * as Deferred from "#major/deferred"
import type { Transport } from "effect-mcp-client/jsonrpc/Transport"

type Look = (transport: Transport, scope: Scope.Scope) => Effect.Effect<void>

const Look: Context.Service<Look, Look> = Context.Service("effect-mcp-client/Look")

/** Every client does this before it connects. */
export const showTransport = (transport: Transport): Effect.Effect<void, never, Scope.Scope> =>
  Effect.flatMap(Effect.serviceOption(Look), (look) =>
    Option.isSome(look) ? Effect.flatMap(Effect.scope, (scope) => look.value(transport, scope)) : Effect.void
  )

/** Lets `see` have the transport of the client that an Effect makes in its own scope, before that connects. */
export const seeingTransport = <A, E, R>(
  connect: Effect.Effect<A, E, R>,
  see: (transport: Transport) => Effect.Effect<void, never, Scope.Scope>
): Effect.Effect<A, E, R | Scope.Scope> =>
  Effect.flatMap(Effect.scope, (own) =>
    Effect.provideService(connect, Look, (transport, scope) =>
      scope === own ? Scope.provide(see(transport), own) : Effect.void
    )
  )

/**
 * Runs an Effect that makes a client up to the point where it would connect, and gives its transport to `use`. A client
 * in a scope of its own may be shared with others, so it is not held up, and `use` gets nothing.
 */
export const withTransportOf = <A, R>(
  connect: Effect.Effect<unknown, unknown, R>,
  use: (transport: Transport | undefined) => Effect.Effect<A>
): Effect.Effect<A, never, R> =>
  Effect.gen(function* () {
    const own = yield* Effect.scope
    const found = yield* Deferred.make<Transport | undefined>()
    const look: Look = (transport, scope) =>
      Effect.suspend(() => {
        Deferred.doneUnsafe(found, Exit.succeed(scope === own ? transport : undefined))
        return scope === own ? Effect.interruptible(Effect.never) : Effect.void
      })
    const run = Effect.ensuring(Effect.ignore(connect), Deferred.succeed(found, undefined))
    yield* Effect.forkScoped(Effect.interruptible(Effect.provideService(run, Look, look)))
    return yield* Effect.flatMap(Deferred.await(found), use)
  }).pipe(Effect.scoped)
