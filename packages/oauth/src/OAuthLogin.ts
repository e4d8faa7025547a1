/**
 * How a person is sent to log in, for `OAuth.authorizationCode`. A program on a desktop uses `layerLoopback`; a web
 * application, or a test, gives `layer` a function.
 */
import * as Context from "#effect/Context"
import * as Effect from "#effect/Effect"
import type * as HttpServer from "#effect/http/HttpServer"
import * as Layer from "#effect/Layer"
import type { NoInfer } from "#effect/Types"
import type * as Process from "#major/process"
import type { LoopbackOptions, Request, Service, Session } from "./internal/grants/visit.js"

export type * from "./internal/grants/visit.js"

/** The service that `OAuth.authorizationCode` requires. */
export class OAuthLogin extends Context.Service<OAuthLogin, Service>()("effect-mcp-client/OAuthLogin") {}

/**
 * Logs in through a function of yours, with a fixed redirect URI. What the function requires, the Layer requires.
 *
 * ```ts
 * const Login = OAuthLogin.layer({ redirectUri: "https://app.example/callback", visit: ({ url }) => showPopup(url) })
 * ```
 */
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
      Effect.promise(() => import("./internal/grants/loopback.js")),
      ({ loopback }) => loopback(server, options)
    )
  )
