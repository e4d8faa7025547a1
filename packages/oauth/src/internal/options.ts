/** The options of each grant. */
import type * as Duration from "#effect/Duration"
import type * as Effect from "#effect/Effect"
import type * as Redacted from "#effect/Redacted"

/** Text that is kept out of logs, spans and errors, whichever form it is given in. */
export type Secret = string | Redacted.Redacted

/** The JWS algorithms that a `privateKey` can sign with. */
export type SigningAlgorithm = `${"ES" | "RS" | "PS"}${256 | 384 | 512}` | "Ed25519"

/** A client that was registered with the authorization server beforehand. With no secret or key, it is a public one. */
export interface ClientOptions {
  /** The id that the authorization server gave the client. Without one, a person's login registers a client. */
  readonly clientId?: string | undefined
  /** The client's secret, which is never written to a store. There is none by default. */
  readonly clientSecret?: Secret | undefined
  /**
   * How the secret is sent. Defaults to `"client_secret_basic"`, unless the authorization server lists only the other.
   */
  readonly authMethod?: "client_secret_basic" | "client_secret_post" | undefined
  /**
   * The key for `private_key_jwt`, as PKCS#8 PEM text or a `CryptoKey`. It takes the place of a secret. There is none
   * by default.
   */
  readonly privateKey?: Secret | CryptoKey | undefined
  /** The algorithm that a PEM key signs with. Defaults to the one that its curve implies, or else to RS256. */
  readonly algorithm?: SigningAlgorithm | undefined
  /** The `kid` of the private key. There is none by default. */
  readonly keyId?: string | undefined
  /**
   * The `aud` of the assertion that `privateKey` signs. Defaults to the issuer. If it is the token endpoint, as Okta wants,
   * a request to another endpoint has that one's URL.
   */
  readonly assertionAudience?: string | undefined
}

/**
 * What every grant takes.
 *
 * These rules say where a login's requests may go:
 *
 * - A token goes only to the origin of the server that it was issued for. Unless you set `resource`, the server's
 *   metadata must name that server's URL, or a path above it.
 * - A `clientSecret`, `privateKey` or assertion goes only to the issuer that you name by `issuer` or
 *   `issuerMetadataUrl`, to that of the stored login, or to one on the server's own host. For any other, the error
 *   gives the issuer that the server named, for you to check.
 * - The authorization server's URLs and your redirect URI must use https, or http on loopback. A token goes to a public
 *   server over plain http only with `allowInsecureHttp`.
 * - A public server cannot send the client to a loopback, private or link-local address, unless you set
 *   `allowPrivateAddresses` or name that `issuer`. This check goes by the URL's text. For a stranger's URL,
 *   `PublicHttp.layer` also checks what each name resolves to.
 * - The issuer in the metadata must be the one that was named. Set `issuerAlias` only to a name that you have checked
 *   yourself.
 * - The transport's `headers`, except `Authorization`, go with login requests to the MCP server's origin and no other.
 * - Login requests use your `HttpClient`, without spans or trace headers. A response may be up to 1 MiB. Up to five
 *   redirects are followed, though none in a browser, and a POST never leaves its origin.
 */
export interface Options extends ClientOptions {
  /**
   * The only authorization server to use. By default, it is the first that the MCP server names. A `clientSecret`, a
   * `privateKey` or an assertion then goes only to one on that server's own host, or to that of the stored login.
   */
  readonly issuer?: string | undefined
  /**
   * The other name that the metadata of `issuer` gives, where the two differ. If it is on another origin, the endpoints
   * come from the alias's own metadata, which must name itself. Never take it from a server or a stranger. There is
   * none by default.
   */
  readonly issuerAlias?: string | undefined
  /**
   * Where the authorization server's metadata is, if it cannot be found from what the MCP server says. The issuer that it
   * names is used, whichever the MCP server lists, and counts as named by you. By default, the metadata is discovered.
   */
  readonly issuerMetadataUrl?: string | undefined
  /** The scopes to ask for at first. Defaults to those in the server's challenge, or else to all that it lists. */
  readonly scopes?: ReadonlyArray<string> | undefined
  /** The `resource` parameter, or `false` to leave it out. Defaults to exactly what the server publishes. */
  readonly resource?: string | false | undefined
  /**
   * More parameters for the request that starts the grant, such as `audience` or `login_hint`. An empty one is left
   * out. There are none by default.
   */
  readonly parameters?: Readonly<Record<string, string>> | undefined
  /**
   * Whether to ask for tokens that are bound to a key (DPoP). By default, they are asked for only if the server takes
   * no others.
   */
  readonly dpop?: boolean | undefined
  /** Whether a public server may send the client to a loopback, private or link-local address. Defaults to `false`. */
  readonly allowPrivateAddresses?: boolean | undefined
  /** How long each request for metadata, a registration or a token may take. Defaults to 30 seconds. */
  readonly timeout?: Duration.Input | undefined
}

/** What the grants that involve a person take. Without a `clientId`, the client registers itself. */
export interface PersonalOptions extends Options {
  /**
   * The https URL of a client ID metadata document, which is the client's id wherever such documents are supported.
   * There is none by default.
   */
  readonly clientMetadataUrl?: string | undefined
  /** The name that a dynamic registration shows to the person. Defaults to `effect-mcp-client`. */
  readonly clientName?: string | undefined
  /**
   * More fields for a dynamic registration, such as `logo_uri`. They override the client's own. There are none by
   * default.
   */
  readonly clientMetadata?: Readonly<Record<string, string | boolean | ReadonlyArray<string>>> | undefined
  /** A name that tells two logins at one URL apart in the store. It is not sent anywhere. There is none by default. */
  readonly account?: string | undefined
  /**
   * Whether to use PKCE with S256 even if the issuer does not list it. Entra ID and Cognito need this. Defaults to
   * `false`.
   */
  readonly assumePkce?: boolean | undefined
  /** More parameters for a refresh, such as `scope`. An empty one is left out. There are none by default. */
  readonly refreshParameters?: Readonly<Record<string, string>> | undefined
  /** How long to wait for the person to log in. That time does not count against any call. Defaults to 10 minutes. */
  readonly loginTimeout?: Duration.Input | undefined
}

/** The options of `begin`. */
export interface BeginOptions extends PersonalOptions {
  /** The page of your application that calls `complete`. It must be https, or http on loopback. */
  readonly redirectUri: string | URL
  /** Whether the server may be a public host over plain http, as for a client. Defaults to `false`. */
  readonly allowInsecureHttp?: boolean | undefined
}

/** The options of `logout`. A client that was registered beforehand needs its secret or key to revoke a token. */
export interface LogoutOptions extends ClientOptions, Pick<PersonalOptions, "account" | "timeout"> {}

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
  /**
   * Shows the code to the person. If it is still running when the login ends, it is interrupted. By default, a line is
   * written to stderr.
   */
  readonly onCode?: ((prompt: DevicePrompt) => Effect.Effect<void, E, R>) | undefined
}

/** A client that was registered beforehand. Give it a `clientSecret` or a `privateKey`, and an `issuer`. */
export interface ClientCredentialsOptions extends Options {
  /** The id that the authorization server gave this client. */
  readonly clientId: string
}

/** A token, or a function that is asked for one each time. It is told which authorization server and resource it is for. */
export type TokenSource<E = never, R = never> =
  | Secret
  | ((target: { readonly issuer: string; readonly resource: string | undefined }) => Effect.Effect<Secret, E, R>)

/** A workload's client and its JWT. `E` and `R` are those of `assertion`, where that is a function. */
export interface JwtBearerOptions<E = never, R = never> extends Options {
  /** The id that the authorization server gave this client. */
  readonly clientId: string
  /** The JWT that vouches for this workload. */
  readonly assertion: TokenSource<E, R>
}

/** An organisation's identity provider, and the client as it is registered there. */
export interface IdentityProvider extends ClientOptions {
  /** The provider's issuer URL. */
  readonly issuer: string
  /** The id that the provider gave this client. */
  readonly clientId: string
  /** Where the ID token is exchanged. Defaults to the endpoint in the provider's metadata. */
  readonly tokenEndpoint?: string | undefined
}

/** The options of `tokenExchange`. Its own `clientId` is the one at the MCP server's authorization server. */
export interface TokenExchangeOptions<E = never, R = never> extends Options {
  /** The id that the MCP server's authorization server gave this client. */
  readonly clientId: string
  /** The identity provider that the person has signed on to, which exchanges their ID token for a grant. */
  readonly identityProvider: IdentityProvider
  /** The ID token from the person's single sign-on. It is sent to the identity provider and nowhere else. */
  readonly idToken: TokenSource<E, R>
}
