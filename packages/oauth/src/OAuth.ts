/**
 * Logging in to a remote server. Each way to log in gives a value for the `auth` option of `McpClient.layerHttp`.
 *
 * Nothing happens until the server refuses a request. The client then finds the authorization server, gets a token and
 * sends the request again; later it refreshes the token, and asks for more scopes when the server demands them. Whatever
 * goes wrong on the way is an `Unauthorized` whose message says what to try.
 *
 * Left out: pushed and signed authorization requests, mutual TLS, and any use of ID tokens that come with a login.
 *
 * Once it has a token, the client goes on like this:
 *
 * | What happens | What the client does |
 * | --- | --- |
 * | The token has 30 seconds left | Refreshes it before the next request |
 * | Calls get 401 | Refreshes once for all of them, and logs in again if that is refused |
 * | A refresh is refused, but not for its grant | Keeps the refresh token. For a wrong secret or DPoP proof the call fails, and otherwise it logs a warning and asks for a login |
 * | The issuer no longer knows the client that it registered | Registers again, and asks for a login |
 * | The authorization server is down | Keeps the refresh token, and fails the calls that need a new token |
 * | A call gets `insufficient_scope` | Logs in for the old and new scopes, at most twice, unless it has just asked for them |
 * | The server names another issuer | Registers and logs in there. A client with a `clientId` fails instead |
 * | A listening stream or the closing request is refused | Refreshes, but never asks a person |
 *
 * Some providers depart from the RFCs in ways that need no option. The client accepts Entra ID's `{tenantid}` in an
 * issuer, and does not ask it for the consent screen. It sends Google `access_type=offline` and reads its
 * `verification_url`. It reads the token responses of GitHub and Slack, and Amazon's
 * `x-amzn-Remapped-WWW-Authenticate`. It knows the words of Keycloak and Auth0 for a wrong secret, and takes Auth0's
 * issuer with or without its slash. These are tested against mocks.
 *
 * A server with no resource metadata is its own issuer. Metadata for its own path comes before that of its host's root.
 */
import * as Effect from "#effect/Effect"
import type * as HttpClient from "#effect/http/HttpClient"
import type { NoInfer } from "#effect/Types"
import { parseUrl } from "#base/url"
import type { Auth } from "#http/Auth"
import type { Unauthorized } from "effect-mcp-client/jsonrpc/RpcError"
import { makeAuth } from "./internal/auth.js"
import * as CodeGrant from "./internal/grants/codeGrant.js"
import * as DeviceGrant from "./internal/grants/deviceGrant.js"
import { storedOnly } from "./internal/grants/Grant.js"
import { keyOf } from "./internal/Login.js"
import * as MachineGrants from "./internal/grants/machineGrants.js"
import type {
  BeginOptions,
  ClientCredentialsOptions,
  DeviceCodeOptions,
  JwtBearerOptions,
  LogoutOptions,
  PersonalOptions,
  Secret,
  TokenExchangeOptions
} from "./internal/options.js"
import * as Logout from "./internal/tokens/logout.js"
import * as WebLogin from "./internal/grants/webLogin.js"
import type { OAuthLogin } from "./OAuthLogin.js"
import { OAuthStore, type OAuthStoreFailed } from "./OAuthStore.js"

export type { Attempt, Auth, Authorizer, LoginId, Resource } from "#http/Auth"
export type * from "./internal/options.js"
export type { LogoutResult } from "./internal/tokens/logout.js"
export type { Begun } from "./internal/grants/webLogin.js"

/**
 * A person logs in with a browser (authorization code with PKCE). `OAuthLogin` says how they get there and back.
 *
 * ```ts
 * const Notes = McpClient.layerHttp(url, { auth: OAuth.authorizationCode({ clientName: "My agent" }) })
 * ```
 *
 * The client takes its id from the first of these that applies:
 *
 * 1. `clientId`, for a client that you registered yourself. The callback server must use the port that you registered.
 * 2. `clientMetadataUrl`, if the authorization server reads client ID metadata documents.
 * 3. Dynamic registration, which is repeated when the issuer or the redirect URI changes. If only a loopback port has
 *    changed, the client first asks the authorization endpoint whether it accepts the new port.
 *
 * A person's login also asks for `offline_access` if the issuer lists it, because many issue no refresh token
 * otherwise. It is not added to an empty set of scopes or to your own `scopes`.
 */
export const authorizationCode = (options: PersonalOptions = {}): Auth<OAuthLogin> =>
  makeAuth(options, CodeGrant.authorizationCode(options))

/**
 * Uses and refreshes the login in the store, which it reads for each request, and never starts one. Without a login that
 * works, a request fails with an `Unauthorized` that has `needsLogin`.
 *
 * ```ts
 * const mcp = yield* Effect.provide(McpClient.makeHttp(url, { auth: OAuth.stored() }), SqlStore.layerOwner("ada"))
 * ```
 */
export const stored = (options: PersonalOptions = {}): Auth<OAuthStore> => makeAuth<OAuthStore>(options, storedOnly)

/**
 * Begins a login that `complete` finishes, in any process, within `loginTimeout`. If there is an `OAuthStore`, the scopes
 * and the registration of the login that it holds are kept.
 *
 * ```ts
 * const login = yield* OAuth.begin(url, { redirectUri: "https://app.example/callback" })
 * // Keep `login.pending`, and send the person to `login.url`. When they are back:
 * yield* OAuth.complete(login.pending, callbackUrl)
 * ```
 *
 * @function
 */
export const begin: (
  url: string | URL,
  options: BeginOptions
) => Effect.Effect<WebLogin.Begun, Unauthorized, HttpClient.HttpClient> = WebLogin.begin

/**
 * Checks the callback, gets the tokens and stores them. Give it the options that `begin` had. A callback that has been
 * completed before succeeds and changes nothing.
 */
export const complete = (
  pending: Secret,
  callbackUrl: string | URL,
  options: PersonalOptions = {}
): Effect.Effect<void, Unauthorized, HttpClient.HttpClient | OAuthStore> =>
  WebLogin.complete(pending, callbackUrl, options)

/**
 * A person enters a short code on any device (RFC 8628). For a program with no browser and no port to listen on.
 *
 * ```ts
 * const auth = OAuth.deviceCode({ onCode: ({ url, userCode }) => Effect.log(`Enter ${userCode} at ${url}`) })
 * ```
 */
export const deviceCode = <E = never, R = never>(options: DeviceCodeOptions<E, R> = {}): Auth<NoInfer<R>> =>
  makeAuth(options, DeviceGrant.deviceCode(options))

/**
 * The program logs in as itself, with a `clientSecret` or a `privateKey`.
 *
 * ```ts
 * const auth = OAuth.clientCredentials({ issuer: "https://auth.example", clientId: "reports", clientSecret: key })
 * ```
 *
 * Unless `scopes` has them, it omits scopes such as `openid`.
 *
 * On 2026-07-28, `clientCredentials` declares the extension `io.modelcontextprotocol/oauth-client-credentials`, and
 * `tokenExchange` declares `io.modelcontextprotocol/enterprise-managed-authorization`. If a server of an older revision
 * wants one of these, add it to the client's `capabilities`.
 */
export const clientCredentials = (options: ClientCredentialsOptions): Auth =>
  makeAuth(options, MachineGrants.clientCredentials(options))

/**
 * The program logs in with a JWT from a party that the server trusts (RFC 7523), such as its cluster or CI system.
 *
 * ```ts
 * const auth = OAuth.jwtBearer({ issuer: "https://auth.example", clientId: "reports", assertion: jwt })
 * ```
 */
export const jwtBearer = <E = never, R = never>(options: JwtBearerOptions<E, R>): Auth<NoInfer<R>> =>
  makeAuth(options, MachineGrants.jwtBearer(options))

/**
 * Enterprise-managed authorization: the identity provider that a person has signed on to decides, and nobody is asked.
 *
 * ```ts
 * const identityProvider = { issuer: "https://sso.example", clientId: "agent" }
 * const auth = OAuth.tokenExchange({ issuer, clientId: "agent", identityProvider, idToken: jwt })
 * ```
 */
export const tokenExchange = <E = never, R = never>(options: TokenExchangeOptions<E, R>): Auth<NoInfer<R>> =>
  makeAuth(options, MachineGrants.tokenExchange(options))

/**
 * Ends the login for one server, for every client of the store, and asks the authorization server to revoke its tokens.
 * It also tries again for the tokens that an earlier call could not revoke.
 *
 * A login also ends when another takes its place. That includes one for more scopes, since the person may choose
 * another account there. A grant that needs no person has one login for each `clientId`, `parameters` and subject of
 * its JWT.
 *
 * A client reads the store before each request and each cached result, so it notices in whichever process it runs.
 *
 * | What was made under the login | What becomes of it |
 * | --- | --- |
 * | The session and its streams | The client connects again, even with `reconnect: false`. A tool call may get `SessionLost` |
 * | Cookies, cached results and lists | They are dropped |
 * | A hub's catalog | It is dropped at the next listing, and removed from the `catalogStore` |
 * | A call that waits for its form | It fails with `Unauthorized`, or before 2026-07-28 with `ConnectionClosed` |
 * | A paused call | It fails with `InvalidPayload`, and nothing is sent |
 *
 * - A login that only adds scopes keeps the session and its cookies, unless its token is a JWT with another subject.
 * - What began before there was any login passes to the first.
 * - A tool call is sent again only under its own login, or one that its own refusal has led to.
 * - A stream that is open stays so until the client's next request, or until the server closes it.
 * - After a logout, `authorizationCode` and `deviceCode` ask the person again at the next request. That may be one that
 *   a watch makes, when the server announces a change or restarts.
 * - While the store cannot be read, `OAuth.stored` fails, and a person's other grants go on with the token that they
 *   have.
 *
 * It gives `Revoked`, `NotLoggedIn`, or `Forgotten` if the issuer did not revoke the tokens. With `canRetry`, the store
 * has set them aside, up to eight logins for a server, and the next `logout` tries again.
 */
export const logout = (
  url: string | URL,
  options: LogoutOptions = {}
): Effect.Effect<Logout.LogoutResult, OAuthStoreFailed, OAuthStore | HttpClient.HttpClient> =>
  Effect.flatMap(OAuthStore, (store) => {
    const server = parseUrl(url.toString())
    return server
      ? Logout.logout(store, keyOf(server, options.account), options)
      : Effect.succeed({ _tag: "NotLoggedIn" })
  })
