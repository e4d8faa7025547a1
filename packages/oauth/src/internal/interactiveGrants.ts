/** The grants in which a person says yes: in a browser that comes back to us, or on another device. */
import * as Console from "#effect/Console"
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Result from "#effect/Result"
import { printable } from "#base/text"
import { parseUrl } from "#base/url"
import { isOk } from "#http/body"
import { OAuthLogin } from "../OAuthLogin.js"
import { secure } from "./address.js"
import { strings } from "./discovery.js"
import { blame, describe, Failure } from "./Failure.js"
import type { Flow, Grant, Issued } from "./Grant.js"
import { refusal } from "./http.js"
import { compose, withLibrary } from "./library.js"
import type { Client } from "./Login.js"
import type { DeviceCodeOptions, DevicePrompt, PersonalOptions } from "./options.js"
import { offlineParameters } from "./providers.js"
import { authenticate } from "./registration.js"
import { form, hintFor, seconds } from "./token.js"

/** Adds `offline_access` where the issuer offers it. Alone, it would displace the issuer's default scopes. */
const scopesOf = ({ scopes, target }: Flow, options: PersonalOptions): ReadonlyArray<string> =>
  options.scopes === undefined &&
  scopes.length > 0 &&
  strings(target.issuer.metadata["scopes_supported"])?.includes("offline_access") === true
    ? [...new Set([...scopes, "offline_access"])]
    : scopes

const withinLoginTimeout = <A, R>(wait: Effect.Effect<A, Failure, R>, options: PersonalOptions) => {
  const duration = Duration.fromInputUnsafe(options.loginTimeout ?? "10 minutes")
  const reason = `nobody finished logging in within ${Duration.format(duration)}. Try again, or raise \`loginTimeout\``
  return Effect.timeoutOrElse(wait, { duration, orElse: () => new Failure({ reason }) })
}

/** The code in a callback. Its `iss` and `state` are checked first, so an error from anyone else is never shown. */
const codeOf = ({ target: { issuer }, http }: Flow, client: Client, callback: string, state: string) =>
  withLibrary("read the callback", (oauth): Result.Result<string, Failure> => {
    const refuse = (why: string) => Result.fail(new Failure({ reason: `the login's callback was refused: ${why}` }))
    const parameters = parseUrl(callback, new URL("http://localhost"))?.searchParams ?? new URLSearchParams()
    const iss = parameters.get("iss")
    if (iss !== null && !issuer.isNamed(iss)) {
      return refuse(`its iss is "${http.safeExcerpt(iss)}", and the login began at "${http.safeExcerpt(issuer.id)}"`)
    }
    const promised = issuer.metadata["authorization_response_iss_parameter_supported"] === true
    try {
      const server = { issuer: iss ?? issuer.id, authorization_response_iss_parameter_supported: promised }
      const code = oauth.validateAuthResponse(server, { client_id: client.id }, parameters, state).get("code")
      return code ? Result.succeed(http.reveal(code)) : refuse("it holds no code")
    } catch (error) {
      if (!(error instanceof oauth.AuthorizationResponseError)) return refuse(describe(error))
      const said = http.safeExcerpt([error.error, error.error_description].filter(Boolean).join(": "))
      const reason = [`the login was refused (${said})`, hintFor(error.error)].filter(Boolean).join(". ")
      return Result.fail(new Failure({ reason }))
    }
  }).pipe(Effect.flatMap(Effect.fromResult))

const makeSecrets = withLibrary("make a PKCE challenge", async (oauth) => {
  const verifier = oauth.generateRandomCodeVerifier()
  return { verifier, challenge: await oauth.calculatePKCECodeChallenge(verifier), state: oauth.generateRandomState() }
})

export const authorizationCode = (options: PersonalOptions): Grant<OAuthLogin> => ({
  isInteractive: true,
  run: (flow) =>
    Effect.gen(function* () {
      const { issuer, resource } = flow.target
      const url = yield* Effect.fromResult(issuer.endpoint("authorization"))
      if (!options.assumePkce && !strings(issuer.metadata["code_challenge_methods_supported"])?.includes("S256")) {
        return yield* new Failure({
          reason:
            `the authorization server ${flow.http.safeExcerpt(issuer.id)} does not list PKCE with S256, which MCP requires. ` +
            "If it supports that all the same, as Entra ID and Cognito do, set `assumePkce`"
        })
      }
      const login = yield* OAuthLogin
      const { redirectUri, visit } = yield* Effect.mapError(login.begin, blame("could not begin a login"))
      yield* Effect.fromResult(secure("the redirect URI", redirectUri))
      const scopes = scopesOf(flow, options)
      const client = yield* flow.identify({ grantType: "authorization_code", redirectUri, scopes })
      const { challenge, state, verifier } = yield* makeSecrets
      form({
        ...offlineParameters(issuer.metadata, scopes),
        ...options.parameters,
        response_type: "code",
        client_id: client.id,
        redirect_uri: redirectUri,
        scope: scopes.join(" "),
        resource,
        state,
        code_challenge: challenge,
        code_challenge_method: "S256"
      }).forEach((value, name) => url.searchParams.set(name, value))
      const visiting = Effect.mapError(visit({ server: flow.server, url, state }), blame("the login failed"))
      const callback = yield* withinLoginTimeout(visiting, options)
      return yield* flow.redeem(client, "authorization_code", {
        code: yield* codeOf(flow, client, callback.toString(), state),
        code_verifier: flow.http.reveal(verifier),
        redirect_uri: redirectUri
      })
    }).pipe(Effect.scoped)
})

const deviceGrant = "urn:ietf:params:oauth:grant-type:device_code"

const print = ({ server, url, userCode }: DevicePrompt): Effect.Effect<void> =>
  Console.error(printable(`To log in to ${server}, open ${url.href} and enter the code ${userCode}`))

/** Polls at the pace that the server sets (RFC 8628 section 3.5). An outage slows it down and does not end it. */
const poll = (redeem: Effect.Effect<Issued, Failure>, interval: number): Effect.Effect<Issued, Failure> =>
  Effect.catch(Effect.delay(redeem, Duration.seconds(interval)), (failure) => {
    if (failure.code === "authorization_pending") return poll(redeem, interval)
    return failure.code === "slow_down" || failure.transient === true ? poll(redeem, interval + 5) : failure
  })

export const deviceCode = <E, R>(options: DeviceCodeOptions<E, R>): Grant<R> => ({
  isInteractive: true,
  run: (flow) =>
    Effect.gen(function* () {
      const { server, target, http } = flow
      const endpoint = yield* Effect.fromResult(target.issuer.endpoint("device_authorization"))
      const scopes = scopesOf(flow, options)
      const client = yield* flow.identify({ grantType: deviceGrant, scopes })
      const auth = yield* authenticate(http, client, options)
      const reply = yield* compose("write the device request", (oauth, fetching) =>
        oauth.deviceAuthorizationRequest(
          { issuer: target.issuer.id, device_authorization_endpoint: endpoint.href },
          { client_id: client.id },
          auth,
          form({ ...options.parameters, scope: scopes.join(" "), resource: target.resource }),
          fetching
        )
      ).pipe(Effect.flatMap(http.send))
      const { device_code, expires_in, interval, user_code: userCode, ...uris } = reply.json ?? {}
      const code = typeof device_code === "string" ? http.reveal(device_code) : undefined
      // Google spells it with an l.
      const uri = uris["verification_uri_complete"] ?? uris["verification_uri"] ?? uris["verification_url"]
      if (!isOk(reply) || code === undefined || typeof userCode !== "string" || typeof uri !== "string") {
        return yield* refusal(http, "to issue a device code", reply, hintFor)
      }
      const url = yield* Effect.fromResult(http.guard("the verification_uri", uri, endpoint))
      const expiresIn = Duration.seconds(seconds(expires_in) ?? 600)
      const prompt: Effect.Effect<void, E, R> = (options.onCode ?? print)({ server, url, userCode, expiresIn })
      const approval = poll(
        flow.redeem(client, deviceGrant, { device_code: code }),
        Math.max(seconds(interval) ?? 5, 1)
      )
      const shown = Effect.andThen(Effect.mapError(prompt, blame("`onCode` failed")), Effect.never)
      return yield* withinLoginTimeout(Effect.raceFirst(shown, approval), options).pipe(
        Effect.timeoutOrElse({
          duration: expiresIn,
          orElse: () => new Failure({ reason: "the device code expired before anyone entered it. Try again" })
        })
      )
    })
})
