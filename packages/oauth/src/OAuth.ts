/**
 * Logging in to a remote server. Each function here gives a value for the `auth` option of `McpClient.layerHttp`.
 *
 * Nothing happens until the server refuses a request. The client then finds the authorization server, gets a token and
 * sends the request again; later it refreshes the token, and asks for more scopes when the server demands them. Whatever
 * goes wrong on the way is an `Unauthorized` whose message says what to try.
 *
 * Left out: pushed and signed authorization requests, mutual TLS, and any use of ID tokens that come with a login.
 */
import type * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import type * as HttpClient from "#effect/http/HttpClient"
import * as Option from "#effect/Option"
import type * as Redacted from "#effect/Redacted"
import type { NoInfer } from "#effect/Types"
import { Opaque } from "#base/opaque"
import { mask } from "#base/text"
import { parseUrl } from "#http/address"
import type { Auth } from "#http/Auth"
import { makeAuthorizer } from "./internal/authorizer.js"
import type { Grant } from "./internal/Grant.js"
import { makeWire } from "./internal/http.js"
import * as personal from "./internal/interactiveGrants.js"
import { keyOf, type Login } from "./internal/Login.js"
import * as unattended from "./internal/machineGrants.js"
import { memory } from "./internal/stores.js"
import { revoke } from "./internal/token.js"
import type { OAuthLogin } from "./OAuthLogin.js"
import { OAuthStore, type OAuthStoreFailed } from "./OAuthStore.js"

export type { Auth }

/** Text that is kept out of logs, spans and errors, whichever form it is given in. */
export type Secret = string | Redacted.Redacted

/** The JWS algorithms that a `privateKey` can sign with. */
export type SigningAlgorithm = `${"ES" | "RS" | "PS"}${256 | 384 | 512}` | "Ed25519"

/** A client that was registered with the authorization server beforehand. With no secret or key, it is a public one. */
export interface ClientOptions {
  /** The id that the authorization server gave it. */
  readonly clientId?: string | undefined
  /** Its secret, which is never written to a store. */
  readonly clientSecret?: Secret | undefined
  /** How the secret is sent. Default: Basic, unless the server's metadata lists only the other. */
  readonly authMethod?: "client_secret_basic" | "client_secret_post" | undefined
  /** The key for `private_key_jwt`, as PKCS#8 PEM text or a `CryptoKey`. It takes the place of a secret. */
  readonly privateKey?: Secret | CryptoKey | undefined
  /** What a PEM key signs with. Default: what its curve implies, or RS256. */
  readonly algorithm?: SigningAlgorithm | undefined
  /** The `kid` of the key. Default: none. */
  readonly keyId?: string | undefined
}

/** What every grant takes. */
export interface Options extends ClientOptions {
  /**
   * The only authorization server to use. Set it along with a secret or an assertion, which otherwise goes to the
   * first one that the MCP server names. Default: the server's choice.
   */
  readonly issuer?: string | undefined
  /** The scopes to ask for at first. Default: those in the server's challenge, or else all that it lists. */
  readonly scopes?: ReadonlyArray<string> | undefined
  /** The `resource` parameter, or `false` to leave it out. Default: exactly what the server publishes. */
  readonly resource?: string | false | undefined
  /** More parameters for the request that starts the grant, such as `audience` or `login_hint`. */
  readonly parameters?: Readonly<Record<string, string>> | undefined
  /** Whether to ask for tokens that are bound to a key (DPoP). Default: when the server takes no others. */
  readonly dpop?: boolean | undefined
  /** Lets a public server send the client to a loopback, private or link-local address. Default: `false`. */
  readonly allowPrivateAddresses?: boolean | undefined
  /** The limit on each request for metadata, a registration or a token. Default: 30 seconds. */
  readonly timeout?: Duration.Input | undefined
}

/** What the grants that involve a person take. Without a `clientId`, the client registers itself. */
export interface PersonalOptions extends Options {
  /** The https URL of a client ID metadata document. It is the client's id wherever such documents are supported. */
  readonly clientMetadataUrl?: string | undefined
  /** The name that a dynamic registration shows to the person. Default: `effect-mcp-client`. */
  readonly clientName?: string | undefined
  /** More fields for a dynamic registration, such as `logo_uri`. They override the client's own. */
  readonly clientMetadata?: Readonly<Record<string, string | boolean | ReadonlyArray<string>>> | undefined
  /** How long to wait for the person. No deadline of a call runs meanwhile. Default: 10 minutes. */
  readonly loginTimeout?: Duration.Input | undefined
}

/** What a person needs in order to approve a device. */
export interface DevicePrompt {
  /** The label of the MCP server that wants the login. */
  readonly server: string
  /** The page to open. It is https, or http on loopback, and may have the code filled in. */
  readonly url: URL
  /** The code to enter or confirm there, as the authorization server wrote it. */
  readonly userCode: string
  readonly expiresIn: Duration.Duration
}

/** The options of a person's login, and how the code reaches them. `E` and `R` are those of `onCode`. */
export interface DeviceCodeOptions<E = never, R = never> extends PersonalOptions {
  /** Shows the code. If it is still running when the login ends, it is interrupted. Default: a line on stderr. */
  readonly onCode?: ((prompt: DevicePrompt) => Effect.Effect<void, E, R>) | undefined
}

/** A client that was registered beforehand. Give it a `clientSecret` or a `privateKey`, and an `issuer`. */
export interface ClientCredentialsOptions extends Options {
  readonly clientId: string
}

/** A token, or a function that is asked for one each time. It is told which authorization server and resource it is for. */
export type TokenSource<E = never, R = never> =
  | Secret
  | ((target: { readonly issuer: string; readonly resource: string | undefined }) => Effect.Effect<Secret, E, R>)

/** A workload's client and its JWT. `E` and `R` are those of `assertion`, where that is a function. */
export interface JwtBearerOptions<E = never, R = never> extends Options {
  readonly clientId: string
  /** The JWT that vouches for this workload. */
  readonly assertion: TokenSource<E, R>
}

/** An organisation's identity provider, and the client as it is registered there. */
export interface IdentityProvider extends ClientOptions {
  readonly issuer: string
  readonly clientId: string
  /** Default: the one in the provider's metadata. */
  readonly tokenEndpoint?: string | undefined
}

/** The options of `tokenExchange`. Its own `clientId` is the one at the MCP server's authorization server. */
export interface TokenExchangeOptions<E = never, R = never> extends Options {
  readonly clientId: string
  readonly identityProvider: IdentityProvider
  /** The ID token from the person's single sign-on. It is sent to the identity provider and nowhere else. */
  readonly idToken: TokenSource<E, R>
}

const make = <R>(options: PersonalOptions, grant: Grant<R>): Auth<R> => ({
  [Opaque]: (server) =>
    Effect.gen(function* () {
      const context = yield* Effect.context<R>()
      const shared = grant.personal ? yield* Effect.serviceOption(OAuthStore) : Option.none()
      const authorizer = yield* makeAuthorizer({
        server,
        options,
        grant: { ...grant, run: (flow) => Effect.provide(grant.run(flow), context) },
        store: Option.isSome(shared) ? shared.value : yield* memory,
        wire: yield* makeWire(options)
      })
      return { ...authorizer, extension: grant.extension }
    })
})

/** A person logs in with a browser (authorization code with PKCE). `OAuthLogin` says how they get there and back. */
export const authorizationCode = (options: PersonalOptions = {}): Auth<OAuthLogin> =>
  make(options, personal.authorizationCode(options))

/** A person enters a short code on any device (RFC 8628). For a program with no browser and no port to listen on. */
export const deviceCode = <E = never, R = never>(options: DeviceCodeOptions<E, R> = {}): Auth<NoInfer<R>> =>
  make(options, personal.deviceCode(options))

/** The program logs in as itself, with a `clientSecret` or a `privateKey`. */
export const clientCredentials = (options: ClientCredentialsOptions): Auth =>
  make(options, unattended.clientCredentials(options))

/** The program logs in with a JWT from a party that the server trusts (RFC 7523), such as its cluster or CI system. */
export const jwtBearer = <E = never, R = never>(options: JwtBearerOptions<E, R>): Auth<NoInfer<R>> =>
  make(options, unattended.jwtBearer(options))

/** Enterprise-managed authorization: the identity provider that a person has signed on to decides, and nobody is asked. */
export const tokenExchange = <E = never, R = never>(options: TokenExchangeOptions<E, R>): Auth<NoInfer<R>> =>
  make(options, unattended.tokenExchange(options))

/** What `logout` found and did. After `Forgotten`, the tokens stay valid until they expire, and `reason` says why. */
export type LogoutResult =
  | { readonly _tag: "NotLoggedIn" }
  | { readonly _tag: "Revoked" }
  | { readonly _tag: "Forgotten"; readonly reason: string }

/**
 * Removes the login for one server from the store, then asks the authorization server to revoke its tokens. A client
 * that was registered beforehand needs its secret or key for that.
 */
export const logout = (
  url: string | URL,
  options: ClientOptions & Pick<Options, "timeout"> = {}
): Effect.Effect<LogoutResult, OAuthStoreFailed, OAuthStore | HttpClient.HttpClient> =>
  Effect.gen(function* () {
    const store = yield* OAuthStore
    const server = parseUrl(url.toString())
    if (server === undefined || (yield* store.get(keyOf(server))) === undefined) return { _tag: "NotLoggedIn" }
    let removed: Login | undefined
    yield* store.update(keyOf(server), (login) => Effect.sync(() => void (removed = login)))
    if (removed === undefined) return { _tag: "NotLoggedIn" }
    const wire = yield* makeWire(options)
    return yield* Effect.match(revoke(wire, options, removed), {
      onFailure: ({ reason }): LogoutResult => ({ _tag: "Forgotten", reason: mask(reason, wire.secrets()) }),
      onSuccess: (): LogoutResult => ({ _tag: "Revoked" })
    })
  })
