/** Puts a grant, its options and the store together as a way to log in. */
import * as Effect from "#effect/Effect"
import * as Option from "#effect/Option"
import { Opaque } from "#base/opaque"
import type { Auth, Resource } from "#http/Auth"
import type { Unauthorized } from "effect-mcp-client/jsonrpc/RpcError"
import { OAuthStore } from "../OAuthStore.js"
import { type LoginAuthorizer, makeAuthorizer } from "./authorizer.js"
import type { Grant } from "./Grant.js"
import { makeOAuthHttp } from "./http.js"
import { keyOf, type Login } from "./Login.js"
import { makeLoginSlot } from "./loginSlot.js"
import type { PersonalOptions } from "./options.js"
import { memory } from "./stores.js"

const bind = <R>(options: PersonalOptions, grant: Grant<R> | undefined, server: Resource, earlier?: Login) =>
  Effect.gen(function* () {
    const services = yield* Effect.context<R>()
    const shared = grant?.isInteractive === false ? Option.none() : yield* Effect.serviceOption(OAuthStore)
    const slot = yield* makeLoginSlot(
      Option.isSome(shared) ? shared.value : yield* memory,
      keyOf(server.url, options.account)
    )
    const http = yield* makeOAuthHttp(options, server.send)
    return yield* makeAuthorizer(
      { server, options, slot, http, earlier },
      grant && { ...grant, run: (flow) => Effect.provide(grant.run(flow), services) }
    )
  })

/** With no grant, it uses the stored login alone. */
export const makeAuth = <R>(options: PersonalOptions, grant: Grant<R> | undefined): Auth<R> => ({
  [Opaque]: (server) => bind(options, grant, server)
})

/** For a command that logs in. Once a client has `auth`, `logIn` starts a login that its server has not asked for. */
export const makeExplicitAuth = <R>(
  options: PersonalOptions,
  grant: Grant<R>,
  earlier: Login | undefined
): { readonly auth: Auth<R>; readonly logIn: Effect.Effect<void, Unauthorized> } => {
  let bound: LoginAuthorizer | undefined
  return {
    auth: { [Opaque]: (server) => Effect.map(bind(options, grant, server, earlier), (made) => (bound = made)) },
    logIn: Effect.suspend(() => bound?.logIn ?? Effect.void)
  }
}
