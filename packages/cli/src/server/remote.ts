/** All that only a remote server needs: HTTP, WebSocket, and the logins that are kept between runs. */
import { keyOf } from "#oauth/Login"
import type { NodeContext } from "@effect/platform-node/NodeContext"
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import * as NodeSocket from "@effect/platform-node/NodeSocket"
import type { McpClient } from "effect-mcp-client/McpClient"
import * as McpConfig from "effect-mcp-client/McpConfig"
import * as OAuth from "effect-mcp-client/OAuth"
import * as OAuthLogin from "effect-mcp-client/OAuthLogin"
import * as OAuthStore from "effect-mcp-client/OAuthStore"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import type { Scope } from "effect/Scope"
import { createServer } from "node:http"
import { homedir } from "node:os"
import { isAbsolute, join } from "node:path"
import { Failure, type LibraryError } from "../Failure.js"
import * as Terminal from "../terminal/terminal.js"

const stateFolder = [process.env["XDG_STATE_HOME"], process.platform === "win32" && process.env["LOCALAPPDATA"]].find(
  (folder) => typeof folder === "string" && isAbsolute(folder)
)

export const loginsFile: string = join(stateFolder || join(homedir(), ".local/state"), "effect-mcp-client/logins.json")

const Logins = OAuthStore.layerFile(loginsFile)
const Network = Layer.merge(NodeHttpClient.layerUndici, NodeSocket.layerWebSocketConstructor)

/** It comes from the environment because a flag would show in the list of processes, and is needed at each refresh. */
const clientSecret = process.env["EFFECT_MCP_CLIENT_SECRET"] || undefined

const settingsOf = (entry: McpConfig.RemoteEntry) => ({ clientSecret, ...entry.oauth })

const loopback = (port: number | undefined, noBrowser: boolean) =>
  OAuthLogin.layerLoopback(NodeHttpServer.layer(createServer, { host: "127.0.0.1", port: port ?? 0 }), {
    browser: noBrowser ? false : undefined
  })

interface Offer {
  readonly mayLogIn: boolean
  readonly noBrowser: boolean
}

/** A browser opens only after a yes, and a script never waits for one. */
const onRequest = (server: string, port: number | undefined, { mayLogIn, noBrowser }: Offer) => {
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
  return Layer.map(loopback(port, noBrowser), (context) => {
    const { begin } = Context.get(context, OAuthLogin.OAuthLogin)
    return Context.make(OAuthLogin.OAuthLogin, { begin: Effect.zipRight(consent, begin) })
  })
}

/** Connects with the stored login, if there is one. */
export const connect = (
  entry: McpConfig.RemoteEntry,
  options: McpConfig.ConnectOptions,
  offer: Offer
): Effect.Effect<McpClient, LibraryError, NodeContext | Scope> =>
  Effect.flatMap(
    Layer.build(Layer.mergeAll(Network, Logins, onRequest(entry.name, settingsOf(entry).callbackPort, offer))),
    (services) =>
      Effect.provide(
        McpConfig.connect(entry, { ...options, makeAuth: () => OAuth.authorizationCode(settingsOf(entry)) }),
        services
      )
  )

export interface LoginFlags {
  readonly device: boolean
  readonly noBrowser: boolean
  readonly clientId: string | undefined
  readonly scope: ReadonlyArray<string>
  readonly callbackPort: number | undefined
}

/** Connects with no login, and stores the one that the server then asks for. Until then, an earlier one is kept. */
export const logIn = (
  entry: McpConfig.RemoteEntry,
  options: McpConfig.ConnectOptions,
  flags: LoginFlags
): Effect.Effect<OAuthStore.Login | undefined, LibraryError, NodeContext | Scope> =>
  Effect.gen(function* () {
    const key = keyOf(new URL(Redacted.value(entry.url)))
    const kept = yield* Effect.provide(OAuthStore.OAuthStore, Logins)
    // A damaged file is better found before the person has done their part.
    yield* kept.get(key)
    const own = settingsOf(entry)
    const grant = {
      ...own,
      clientId: flags.clientId ?? own.clientId,
      scopes: flags.scope.length > 0 ? flags.scope : own.scopes
    }
    const auth: OAuth.Auth<OAuthLogin.OAuthLogin> = flags.device
      ? OAuth.deviceCode(grant)
      : OAuth.authorizationCode(grant)
    const services = yield* Layer.build(
      Layer.mergeAll(Network, OAuthStore.layerMemory, loopback(flags.callbackPort ?? own.callbackPort, flags.noBrowser))
    )
    const fresh = Context.get(services, OAuthStore.OAuthStore).get(key)
    const mcp = yield* Effect.provide(McpConfig.connect(entry, { ...options, makeAuth: () => auth }), services)
    // Some servers let anyone connect, and ask only at the first request.
    if ((yield* fresh) === undefined) yield* mcp.listTools()
    const login = yield* fresh
    return login && (yield* kept.update(key, () => Effect.succeed(login)))
  })

export const logOut = (entry: McpConfig.RemoteEntry): Effect.Effect<OAuth.LogoutResult, LibraryError, NodeContext> =>
  Effect.provide(OAuth.logout(Redacted.value(entry.url), settingsOf(entry)), Layer.merge(Network, Logins))
