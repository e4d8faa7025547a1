/** A login that begins in one request of a web application, and is completed in another. */
import * as Clock from "#effect/Clock"
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import type { HttpClient } from "#effect/http/HttpClient"
import type * as Redacted from "#effect/Redacted"
import { digest } from "#base/digest"
import { exposureAt } from "#base/exposure"
import { secretsInUrl } from "#base/secrets"
import { mask } from "#base/text"
import { parseUrl } from "#base/url"
import { challengeIn } from "#http/failures"
import { Unauthorized } from "effect-mcp-client/jsonrpc/RpcError"
import { OAuthStore } from "../../OAuthStore.js"
import { secure } from "../discovery/address.js"
import { storeOrMemory } from "../auth.js"
import { type Challenge, parseChallenge } from "../discovery/challenge.js"
import { authorizationRequest, tokenParameters } from "./codeGrant.js"
import { Failure } from "../Failure.js"
import { makeOAuthHttp, type OAuthHttp } from "../http.js"
import { keyOf, type Login, succeeding } from "../Login.js"
import { makeLoginSlot, toTheEnd } from "../stores/loginSlot.js"
import { memory } from "../stores/stores.js"
import * as LoginSteps from "../tokens/loginSteps.js"
import type { BeginOptions, PersonalOptions, Secret } from "../options.js"
import * as Pending from "./pending.js"
import { loginTimeoutOf } from "./person.js"
import { requestTokens } from "../tokens/token.js"

/** A login that waits for a person. */
export interface Begun {
  /** Where to send the person. Its `state` parameter comes back in the callback. */
  readonly url: URL
  /** What `complete` needs. It holds secrets: keep it on the server, tied to that person. */
  readonly pending: Redacted.Redacted
}

const unauthorized = (http: OAuthHttp, server: URL | undefined) => (failure: Failure) =>
  new Unauthorized({
    server: server?.origin ?? "the MCP server",
    reason: mask(failure.reason, [...http.secrets(), ...(server ? secretsInUrl(server) : [])]),
    cause: failure.cause
  })

const serverAt = (text: string): Effect.Effect<URL, Failure> => {
  const url = parseUrl(text)
  return url?.protocol === "https:" || url?.protocol === "http:"
    ? Effect.succeed(url)
    : new Failure({ reason: "the server's URL is not an http or https URL" })
}

/** What the server asks of a request with no token. Where it refuses nothing, its metadata alone says how to log in. */
const challengeOf = (http: OAuthHttp, url: URL): Effect.Effect<Challenge, Failure> =>
  http
    .send({
      url,
      headers: { accept: "application/json, text/event-stream", "content-type": "application/json" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" })
    })
    .pipe(
      Effect.map((reply) => parseChallenge(challengeIn(reply))),
      Effect.catchIf(
        (failure) => failure.transient !== true,
        () => Effect.succeed(parseChallenge(undefined))
      )
    )

/** Whether a server has published how to log in. Nothing is registered. */
export const isOffered = (given: string, options: PersonalOptions): Effect.Effect<boolean, never, HttpClient> =>
  Effect.gen(function* () {
    const [http, server] = [yield* makeOAuthHttp(options), yield* serverAt(given)]
    const slot = yield* makeLoginSlot(yield* memory, keyOf(server))
    const context = { server: { name: server.origin, url: server }, options, slot, http }
    return yield* LoginSteps.locate(context, yield* challengeOf(http, server), undefined)
  }).pipe(Effect.scoped, Effect.match({ onSuccess: (target) => target.isPublished, onFailure: () => false }))

export const begin = (given: string | URL, options: BeginOptions): Effect.Effect<Begun, Unauthorized, HttpClient> =>
  Effect.flatMap(makeOAuthHttp(options), (http) =>
    Effect.gen(function* () {
      const server = yield* serverAt(given.toString())
      const exposure = exposureAt(server, options.allowInsecureHttp)
      if (exposure !== undefined) return yield* new Failure({ reason: exposure })
      const slot = yield* makeLoginSlot(yield* storeOrMemory, keyOf(server, options.account))
      const context = { server: { name: server.origin, url: server }, options, slot, http }
      const held = yield* LoginSteps.load(context)
      const challenge = yield* challengeOf(http, server)
      const target = yield* LoginSteps.locate(context, challenge, held)
      const scopes = LoginSteps.scopesFor(context, target, challenge, held)
      const { draft, flow } = yield* LoginSteps.prepare(context, target, scopes, held, server.origin)
      const redirect = Effect.succeed({ redirectUri: options.redirectUri.toString() })
      const { client, expected, url } = yield* authorizationRequest(flow, options, redirect)
      const timeout = Math.min(Duration.toMillis(loginTimeoutOf(options)), Number.MAX_SAFE_INTEGER)
      const expiresAt = (yield* Clock.currentTimeMillis) + timeout
      const login = { ...draft, client }
      return {
        url,
        pending: Pending.print({ server: keyOf(server), account: options.account, expiresAt, expected, login })
      }
    }).pipe(Effect.scoped, Effect.mapError(unauthorized(http, parseUrl(given.toString()))))
  )

/** The text has been out of our hands, so nothing in it is taken on trust that the options can speak for. */
const check = (
  http: OAuthHttp,
  options: PersonalOptions,
  server: URL,
  { account, expiresAt, login }: Pending.Pending
) =>
  Effect.gen(function* () {
    if ((yield* Clock.currentTimeMillis) >= expiresAt) {
      return yield* new Failure({ reason: "the pending login has expired. Begin another, or raise `loginTimeout`" })
    }
    if (!LoginSteps.fits(options, login)) {
      return yield* new Failure({ reason: "the login began with another `clientId`, `issuer` or `resource`" })
    }
    if (options.account !== undefined && keyOf(server, options.account) !== keyOf(server, account)) {
      return yield* new Failure({ reason: "the login began for another `account`" })
    }
    // An issuer that the options name may be at a private address.
    const named = options.issuerMetadataUrl ?? options.issuer
    const source = named === undefined ? server : yield* Effect.fromResult(secure("`issuer`", named))
    for (const endpoint of [login.tokenEndpoint, login.revocationEndpoint]) {
      if (endpoint !== undefined) yield* Effect.fromResult(http.guard("an endpoint of its issuer", endpoint, source))
    }
  })

export const complete = (
  text: Secret,
  callback: string | URL,
  options: PersonalOptions
): Effect.Effect<void, Unauthorized, HttpClient | OAuthStore> =>
  Effect.gen(function* () {
    const [http, store] = [yield* makeOAuthHttp(options), yield* OAuthStore]
    const pending = yield* Effect.mapError(Effect.fromResult(Pending.parse(text)), unauthorized(http, undefined))
    const { account, expected, login } = pending
    yield* Effect.gen(function* () {
      const server = yield* serverAt(pending.server)
      yield* check(http, options, server, pending)
      const parameters = {
        ...(yield* tokenParameters(http, login.client, expected, callback)),
        resource: login.resource
      }
      // An issuer that sees a code twice revokes its tokens. So it is redeemed under the lock, and its login is known by it.
      const id = digest(expected.state, expected.verifier)
      const context = {
        server: { name: server.origin, url: server },
        options: login.client.source === "options" ? { ...options, clientId: login.client.id } : {},
        http
      }
      const redeem = (held: Login | undefined) =>
        held?.id === id || held?.replaced?.includes(id)
          ? Effect.succeed(held)
          : LoginSteps.checkIssuer(context, login.issuer, held).pipe(
              Effect.andThen(requestTokens(http, options, login, "authorization_code", parameters)),
              Effect.map((tokens) => succeeding(held, { id, ...login, ...tokens }))
            )
      yield* Effect.mapError(
        toTheEnd(redeem, (f) => store.update(keyOf(server, account), f)),
        LoginSteps.asFailure
      )
    }).pipe(Effect.mapError(unauthorized(http, parseUrl(pending.server))))
  })
