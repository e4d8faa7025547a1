/** The endpoints of a fake authorization server, and the page on which a person would log in. */
import * as Clock from "#effect/Clock"
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Base64 from "#effect/encoding/Base64"
import { Opaque } from "#base/opaque"
import { parseObject } from "#http/body"
import { empty, type Route, wellKnown } from "../http/route.js"
import * as Tokens from "./tokens.js"

/** The name of an authorization server, and how long its tokens last by `Clock`. */
export interface Options {
  /** The URL that names the authorization server. Defaults to `"https://auth.example"`. */
  readonly issuer?: string | undefined
  /** How long an access token lasts. Defaults to 1 hour. */
  readonly accessTokenTtl?: Duration.Input | undefined
  /** How long each refresh token lasts from when it is issued. By default, it never expires. */
  readonly refreshTokenTtl?: Duration.Input | undefined
}

/** A request to the token endpoint, and how it ended. */
export interface TokenRequest {
  /** Such as `"authorization_code"` or `"refresh_token"`. */
  readonly grantType: string
  /** Whose code or refresh token it brought, if that is known. */
  readonly user: string | undefined
  /** The OAuth error code, if it was refused. */
  readonly error: string | undefined
}

/** A running authorization server: the person's side of it, and what it has seen. */
export interface FakeAuthorizationServer {
  /** The URL that names this authorization server. */
  readonly issuer: string
  /**
   * Logs in as `user` at an authorization URL, and gives the callback URL that the browser would be sent to. With
   * `scopes`, the person grants only those of the scopes asked for. It dies where a real server would show an error page:
   * for an unknown client or redirect URI.
   */
  readonly authorize: (
    url: string | URL,
    user: string,
    options?: { readonly scopes?: ReadonlyArray<string> | undefined }
  ) => Effect.Effect<URL>
  /** Like `authorize`, for a person who refuses: the callback has `error=access_denied`. */
  readonly deny: (url: string | URL) => Effect.Effect<URL>
  /** Revokes every token that this user has so far. */
  readonly revoke: (user: string) => Effect.Effect<void>
  /** Every request to the token endpoint so far, oldest first. */
  readonly tokenRequests: Effect.Effect<ReadonlyArray<TokenRequest>>
  readonly [Opaque]: { readonly routes: ReadonlyArray<Route>; readonly verify: Tokens.Tokens["verify"] }
}

const codeLifetime = 10 * 60 * 1000

const formOf = (text: string): Tokens.Form => Object.fromEntries(new URLSearchParams(text))

const s256 = (verifier: string): Effect.Effect<string> =>
  Effect.map(
    Effect.promise(() => crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier))),
    (hash) => Base64.encode(new Uint8Array(hash)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")
  )

/** On loopback the port may differ from the one that was registered (RFC 8252). */
const comparable = (redirectUri: string): string =>
  redirectUri.replace(/^(http:\/\/(?:127\.0\.0\.1|\[::1\]|localhost)):\d+/, "$1")

const isUrl = (value: unknown): value is string => typeof value === "string" && URL.canParse(value)

export const make = (options: Options): FakeAuthorizationServer => {
  const { issuer = "https://auth.example" } = options
  const at = (name: string) => new URL(`${issuer.replace(/\/$/, "")}/${name}`)
  const tokens = Tokens.make(issuer.replace(/^\w+:\/\//, "").replace(/\W/g, "-"), {
    code: codeLifetime,
    access: Duration.toMillis(options.accessTokenTtl ?? "1 hour"),
    refresh: Duration.toMillis(options.refreshTokenTtl ?? Infinity)
  })
  /** The redirect URIs of each client. */
  const clients = new Map<string, ReadonlyArray<string>>()
  const tokenRequests: Array<TokenRequest> = []
  const metadata = {
    issuer,
    authorization_endpoint: at("authorize"),
    token_endpoint: at("token"),
    registration_endpoint: at("register"),
    revocation_endpoint: at("revoke"),
    response_types_supported: ["code"],
    grant_types_supported: ["authorization_code", "refresh_token"],
    token_endpoint_auth_methods_supported: ["none"],
    code_challenge_methods_supported: ["S256"],
    authorization_response_iss_parameter_supported: true
  }

  const register = (body: string): Response => {
    const client = parseObject(body)
    const uris = client?.redirect_uris
    if (!Array.isArray(uris) || uris.length === 0 || !uris.every(isUrl)) {
      return Response.json({ error: "invalid_redirect_uri" }, { status: 400 })
    }
    const id = `client-${clients.size + 1}`
    clients.set(id, uris.map(comparable))
    return Response.json({ ...client, client_id: id, token_endpoint_auth_method: "none" }, { status: 201 })
  }

  const token = (form: Tokens.Form): Effect.Effect<Response> =>
    Effect.gen(function* () {
      const codeChallenge = form.code_verifier === undefined ? "" : yield* s256(form.code_verifier)
      const { body, user }: Tokens.Outcome = clients.has(form.client_id ?? "")
        ? tokens.exchange(form, codeChallenge, yield* Clock.currentTimeMillis)
        : { body: { error: "invalid_client" } }
      tokenRequests.push({ grantType: form.grant_type ?? "", user, error: body.error })
      return Response.json(body, { status: body.error === undefined ? 200 : 400 })
    })

  const revoke = (form: Tokens.Form): Response => {
    tokens.revokeToken(form.token ?? "", form.client_id)
    return empty(200)
  }

  /** Checks an authorization request. If it is sound, `decide` gives the person's answer as fields of the callback. */
  const visit = (
    given: string | URL,
    decide: (asked: Omit<Tokens.Grant, "user">, now: number) => Tokens.Form
  ): Effect.Effect<URL> =>
    Effect.flatMap(Clock.currentTimeMillis, (now) => {
      const url = new URL(given)
      const query = formOf(url.search)
      const { client_id: clientId = "", code_challenge: codeChallenge, redirect_uri: redirectUri = "" } = query
      if (url.origin + url.pathname !== at("authorize").href) {
        return Effect.die(new Error(`${url.origin}${url.pathname} is not the authorization endpoint of ${issuer}`))
      }
      if (!clients.get(clientId)?.includes(comparable(redirectUri))) {
        return Effect.die(new Error(`${issuer} has no client "${clientId}" with the redirect URI "${redirectUri}"`))
      }
      const asked = {
        clientId,
        redirectUri,
        resource: Tokens.normalized(query.resource),
        scopes: Tokens.scopesIn(query.scope)
      }
      const answer =
        query.response_type === "code" && query.code_challenge_method === "S256" && codeChallenge
          ? decide({ ...asked, codeChallenge }, now)
          : { error: "invalid_request", error_description: "Only the code flow with PKCE by S256 is supported" }
      const callback = new URL(redirectUri)
      for (const [name, value] of Object.entries({ ...answer, state: query.state, iss: issuer })) {
        if (value !== undefined) callback.searchParams.set(name, value)
      }
      return Effect.succeed(callback)
    })

  const post = (name: string, handle: (body: string) => Effect.Effect<Response>): Route => ({
    url: at(name),
    handle: ({ body, method }) => (method === "POST" ? handle(body) : Effect.succeed(empty(405, { allow: "POST" })))
  })

  return {
    issuer,
    authorize: (url, user, consent) =>
      visit(url, (asked, now) => {
        const scopes = asked.scopes.filter((scope) => consent?.scopes?.includes(scope) ?? true)
        return { code: tokens.issueCode({ ...asked, user, scopes }, now) }
      }),
    deny: (url) => visit(url, () => ({ error: "access_denied" })),
    revoke: (user) => Effect.sync(() => tokens.revokeUser(user)),
    tokenRequests: Effect.sync(() => [...tokenRequests]),
    [Opaque]: {
      verify: tokens.verify,
      routes: [
        {
          url: wellKnown("oauth-authorization-server", new URL(issuer)),
          handle: () => Effect.sync(() => Response.json(metadata))
        },
        post("register", (body) => Effect.sync(() => register(body))),
        post("token", (body) => token(formOf(body))),
        post("revoke", (body) => Effect.sync(() => revoke(formOf(body))))
      ]
    }
  }
}
