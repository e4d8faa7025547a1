/** All that only a remote server needs: HTTP, WebSocket, and the logins that are kept between runs. */
import { makeExplicitAuth } from "#oauth/auth"
import { authorizationCode } from "#oauth/grants/codeGrant"
import { deviceCode } from "#oauth/grants/deviceGrant"
import { keyOf } from "#oauth/Login"
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import * as NodeWS from "@effect/platform-node/NodeWS"
import Undici from "@effect/platform-node/Undici"
import type { McpClient } from "effect-mcp-client/McpClient"
import * as McpConfig from "effect-mcp-client/McpConfig"
import * as Certificates from "effect-mcp-client/node/Certificates"
import * as OAuth from "effect-mcp-client/OAuth"
import * as OAuthLogin from "effect-mcp-client/OAuthLogin"
import * as OAuthStore from "effect-mcp-client/OAuthStore"
import * as Context from "#effect/Context"
import type { Duration } from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Layer from "#effect/Layer"
import * as Redacted from "#effect/Redacted"
import type { Scope } from "#effect/Scope"
import { createServer } from "node:http"
import { Failure, type LibraryError } from "../Failure.js"
import type { Platform } from "../platform.js"
import * as Terminal from "../terminal/terminal.js"
import { given, type LoginSettings, read } from "./loginSettings.js"
import { layer as Logins } from "./logins.js"

export { move, place } from "./logins.js"

const fromEnv = (name: string): string | undefined => process.env[name] || process.env[name.toUpperCase()]

/** Takes the proxy from the usual variables. This machine is never reached through one. */
const makeDispatcher = () => {
  const hasProxy = [fromEnv("https_proxy"), fromEnv("http_proxy")].some((proxy) => /^https?:\/\//i.test(proxy ?? ""))
  if (!hasProxy) return new Undici.Agent()
  const except = fromEnv("no_proxy") ?? ""
  return new Undici.EnvHttpProxyAgent({ noProxy: except === "*" ? except : `${except},localhost,127.0.0.1,[::1]` })
}

/** The platform's own dispatcher does not find `undici` in a bundle that is split. */
const Dispatcher = Layer.effect(
  NodeHttpClient.Dispatcher,
  Effect.acquireRelease(Effect.sync(makeDispatcher), (dispatcher) => Effect.promise(() => dispatcher.destroy()))
)

const Http = Layer.provide(NodeHttpClient.layerUndiciNoDispatcher, Dispatcher)
const Network = Layer.merge(Layer.provide(Layer.orDie(Certificates.layer()), Http), NodeWS.layerWebSocketConstructor)

/** It comes from the environment because a flag would show in the list of processes, and is needed at each refresh. */
const clientSecret = process.env["EFFECT_MCP_CLIENT_SECRET"] || undefined

const loopback = ({ callbackHost, callbackPath, callbackPort = 0 }: LoginSettings, noBrowser: boolean) =>
  OAuthLogin.layerLoopback(
    NodeHttpServer.layer(createServer, { host: callbackHost === "[::1]" ? "::1" : "127.0.0.1", port: callbackPort }),
    { hostname: callbackHost, path: callbackPath, browser: noBrowser ? false : undefined }
  )

interface Offer {
  readonly account: string | undefined
  readonly mayLogIn: boolean
  readonly noBrowser: boolean
}

/** A browser opens only after a yes, and a script never waits for one. */
const onRequest = (server: string, settings: LoginSettings, { mayLogIn, noBrowser }: Offer) => {
  const text = `${server} wants a login, or more scopes than yours has. Run "effect-mcp-client login" for it.`
  const agrees =
    mayLogIn && Terminal.isInteractive
      ? Terminal.dialogue((ask) => ask(`${server} wants a login. Log in now? [Y/n] `))
      : Effect.succeed(undefined)
  const consent = Effect.filterOrFail(
    agrees,
    (answer) => answer !== undefined && /^(y|yes|)$/i.test(answer.trim()),
    () => new Failure({ kind: "Login", text })
  )
  const login = Effect.map(OAuthLogin.OAuthLogin, ({ begin }) => ({ begin: Effect.andThen(consent, begin) }))
  return Layer.provide(Layer.effect(OAuthLogin.OAuthLogin, login), loopback(settings, noBrowser))
}

const keyFor = (entry: McpConfig.RemoteEntry, account: string | undefined): string =>
  keyOf(new URL(Redacted.value(entry.url)), account)

/** Flags win over the entry. */
const optionsOf = (entry: McpConfig.RemoteEntry, settings: LoginSettings, account: string | undefined) => ({
  clientSecret,
  ...entry.oauth,
  ...settings,
  account
})

/** Connects with the stored login, if there is one. */
export const connect = (
  entry: McpConfig.RemoteEntry,
  options: McpConfig.ConnectOptions,
  offer: Offer
): Effect.Effect<McpClient, LibraryError, Platform | Scope> =>
  Effect.gen(function* () {
    const logins = yield* Layer.build(Logins)
    // The client reports a file that cannot be read.
    const stored = yield* Effect.orElseSucceed(
      Context.get(logins, OAuthStore.OAuthStore).get(keyFor(entry, offer.account)),
      () => undefined
    )
    const grant = optionsOf(entry, read(stored?.settings), offer.account)
    const services = yield* Layer.build(Layer.merge(Network, onRequest(entry.name, grant, offer)))
    const connected = McpConfig.connect(entry, { ...options, makeAuth: () => OAuth.authorizationCode(grant) })
    return yield* Effect.provide(connected, Context.merge(services, logins))
  })

export interface LoginFlags {
  readonly account: string | undefined
  readonly device: boolean
  readonly noBrowser: boolean
  readonly scope: ReadonlyArray<string>
  readonly loginTimeout: Duration | undefined
}

/** Connects with no login, and stores the one that follows. Until then, an earlier one is kept. */
export const logIn = (
  entry: McpConfig.RemoteEntry,
  options: McpConfig.ConnectOptions,
  { account, device, loginTimeout, noBrowser, scope }: LoginFlags,
  flagged: LoginSettings
): Effect.Effect<OAuthStore.Login | undefined, LibraryError, Platform | Scope> =>
  Effect.gen(function* () {
    const key = keyFor(entry, account)
    const kept = yield* Effect.provide(OAuthStore.OAuthStore, Logins)
    // This also finds a damaged file before the person has done their part.
    const earlier = yield* kept.get(key)
    const settings = given(flagged)
    const grant = { ...optionsOf(entry, settings, account), ...(scope.length > 0 && { scopes: scope }), loginTimeout }
    const { auth, logIn: logInUnasked } = makeExplicitAuth<OAuthLogin.OAuthLogin>(
      grant,
      device ? deviceCode(grant) : authorizationCode(grant),
      earlier
    )
    const services = yield* Layer.build(Layer.mergeAll(Network, OAuthStore.layerMemory, loopback(grant, noBrowser)))
    const fresh = Context.get(services, OAuthStore.OAuthStore).get(key)
    const mcp = yield* Effect.provide(
      McpConfig.connect({ ...entry, disabled: false }, { ...options, makeAuth: () => auth }),
      services
    )
    // Some servers let anyone connect and ask at the first request, and some ask only when a tool is called.
    if ((yield* fresh) === undefined) yield* mcp.listTools()
    if ((yield* fresh) === undefined) yield* logInUnasked
    const login = yield* fresh
    const extra = Object.keys(settings).length > 0 && { settings }
    return login && (yield* kept.update(key, () => Effect.succeed({ ...login, ...extra })))
  })

export const logOut = (
  entry: McpConfig.RemoteEntry,
  account: string | undefined
): Effect.Effect<OAuth.LogoutResult, LibraryError, Platform> =>
  Effect.provide(OAuth.logout(Redacted.value(entry.url), optionsOf(entry, {}, account)), Layer.merge(Network, Logins))
