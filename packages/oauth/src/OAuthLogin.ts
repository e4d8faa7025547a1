/**
 * How a person is sent to log in, for `OAuth.authorizationCode`. A program on a desktop uses `layerLoopback`; a web
 * application, or a test, gives `layer` a function.
 */
import * as Context from "#effect/Context"
import * as Effect from "#effect/Effect"
import type * as HttpServer from "#effect/http/HttpServer"
import * as Layer from "#effect/Layer"
import type * as Scope from "#effect/Scope"
import type { NoInfer } from "#effect/Types"
import * as Process from "#major/process"

/** Where to send the person. */
export interface Request {
  /** The label of the MCP server that wants the login. */
  readonly server: string
  /** The authorization URL. It is https, or http on loopback. */
  readonly url: URL
  /** The `state` parameter that the callback will bear, by which logins that overlap can be told apart. */
  readonly state: string
}

/** One login, from before the client is registered until the person is back. */
export interface Session<E = unknown, R = never> {
  /** Where the authorization server sends the person afterwards. It must be https, or http on loopback. */
  readonly redirectUri: string
  /** Sends the person off, and gives the URL that they came back to, query and all. The caller checks that URL. */
  readonly visit: (request: Request) => Effect.Effect<URL | string, E, R>
}

/** What a Layer of your own provides. Any failure reaches the caller as the `cause` of an `Unauthorized`. */
export interface Service {
  /** Runs for each login, and never while a stored token serves. The scope closes when that login ends. */
  readonly begin: Effect.Effect<Session, unknown, Scope.Scope>
}

/** The service that `OAuth.authorizationCode` requires. */
export class OAuthLogin extends Context.Service<OAuthLogin, Service>()("effect-mcp-client/OAuthLogin") {}

/** Logs in through a function of yours, with a fixed redirect URI. What the function requires, the Layer requires. */
export const layer = <E = never, R = never>(session: Session<E, R>): Layer.Layer<OAuthLogin, never, NoInfer<R>> =>
  Layer.effect(
    OAuthLogin,
    Effect.map(Effect.context<R>(), (context) => ({
      begin: Effect.succeed({
        redirectUri: session.redirectUri,
        visit: (request: Request) => Effect.provide(session.visit(request), context)
      })
    }))
  )

/** The options of `layerLoopback`. A client that was registered beforehand must match its redirect URI with these. */
export interface LoopbackOptions {
  /** The host in the redirect URI. Default: the address that the server listens on. */
  readonly hostname?: "localhost" | "127.0.0.1" | "[::1]" | undefined
  /** The path of the redirect URI. Default: `/callback`. */
  readonly path?: string | undefined
  /**
   * The program that opens the URL, which is added as its last argument, or `false` to open nothing. It is ended with
   * the login if it still runs. Default: the system's opener, where there is a screen.
   */
  readonly browser?: readonly [program: string, ...args: ReadonlyArray<string>] | false | undefined
}

/**
 * Prints the URL to stderr, opens it in a browser, and waits for the callback on this machine. `server` is built for
 * each login and closed after it, so no port is held in between, and logins take turns.
 *
 * @example
 * OAuthLogin.layerLoopback(NodeHttpServer.layer(createServer, { host: "127.0.0.1", port: 0 }))
 */
export const layerLoopback = <E, R>(
  server: Layer.Layer<HttpServer.HttpServer | Process.Spawner, E, R>,
  options: LoopbackOptions = {}
): Layer.Layer<OAuthLogin, never, R> =>
  Layer.effect(
    OAuthLogin,
    // The platform's server modules are large, and most programs that import this one never need them.
    Effect.flatMap(
      Effect.promise(() => import("./internal/loopback.js")),
      ({ loopback }) => loopback(server, options)
    )
  )
