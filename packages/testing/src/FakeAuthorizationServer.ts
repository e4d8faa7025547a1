/**
 * An OAuth authorization server that protects fake servers, for testing logins with no browser and no real time.
 *
 * ```ts
 * const auth = yield* FakeAuthorizationServer.make()
 * const notes = yield* FakeServer.make({ authorization: { server: auth, scopes: ["notes"] }, tools })
 * const Ada = OAuthLogin.layer({ redirectUri, visit: ({ url }) => auth.authorize(url, "ada") })
 * ```
 *
 * It has metadata, dynamic registration of public clients, the authorization code grant with PKCE, refresh tokens that
 * work once, and revocation. Left out: other grants, client secrets, client metadata documents and DPoP.
 */
import * as Effect from "#effect/Effect"
import * as internal from "./internal/authorization/server.js"

export type { FakeAuthorizationServer, Options, TokenRequest } from "./internal/authorization/server.js"

/** Makes an authorization server, for the `authorization` option of one `FakeServer` or several. */
export const make = (options: internal.Options = {}): Effect.Effect<internal.FakeAuthorizationServer> =>
  Effect.sync(() => internal.make(options))
