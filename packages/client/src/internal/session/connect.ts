/** Opens a connection, finds out which era the server speaks, and gives the session. */
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Exit from "#effect/Exit"
import * as Scope from "#effect/Scope"
import { ConnectionFailed, type McpError } from "effect-mcp-client/McpError"
import * as Link from "../connection/connection.js"
import { beforeCall } from "../connection/retry.js"
import type { Host } from "../context/context.js"
import type { Inputs } from "../context/inputs.js"
import { type Session, statelessVersion } from "../era/era.js"
import { openings } from "../era/negotiate.js"

/**
 * Gives the Effect that connects. It remembers the era, so that a restart needs no second probe, and forgets it when
 * connecting fails, since the server may have been replaced by one of the other era.
 */
export const connector = (host: Host, inputs: Inputs): Effect.Effect<Session, McpError, Scope.Scope> => {
  let known: "handshake" | "stateless" | undefined

  const duration = Duration.millis(host.connectTimeout)
  const open = Effect.timeoutOrElse(Effect.interruptible(Link.open(host, inputs)), {
    duration,
    orElse: () => {
      const reason = `it did not open within ${Duration.format(duration)}. If it needs longer, raise \`connectTimeout\``
      return Effect.fail(new ConnectionFailed({ server: host.name, reason }))
    }
  })

  const negotiate = (link: Link.Link): Effect.Effect<Session, McpError> => {
    const { discover, discoverOrGreet, greet, initialize } = openings(host, inputs, link)
    if (host.protocol === statelessVersion) return discover
    if (host.protocol !== "auto") return initialize(host.protocol)
    if (known === "handshake") return greet
    return link.isHttp || known === "stateless" ? discover : discoverOrGreet
  }

  /** What fails is released at once, and not when the caller's scope closes. */
  const attempt = (run: (link: Link.Link) => Effect.Effect<Session, McpError>) =>
    Effect.flatMap(Effect.scope, (parent) =>
      Effect.flatMap(Scope.fork(parent), (scope) =>
        Effect.flatMap(Scope.provide(open, scope), run).pipe(
          Effect.onError((cause) => Scope.close(scope, Exit.failCause(cause)))
        )
      )
    )

  return Effect.suspend(() => {
    const probes = host.protocol === "auto" && known !== "handshake"
    return attempt(negotiate).pipe(
      // Some servers exit on a method that they do not know. They get a second start, without the probe.
      Effect.catchIf(
        (error) => probes && (error._tag === "ProcessExited" || error._tag === "ConnectionClosed"),
        (first) =>
          attempt((link) => openings(host, inputs, link).greet).pipe(
            Effect.catchTag("ConnectionFailed", () => Effect.fail(first))
          )
      ),
      Effect.mapError(beforeCall),
      Effect.tapError(() => Effect.sync(() => (known = undefined))),
      Effect.tap(({ server }) =>
        Effect.sync(() => {
          known = server.protocolVersion === statelessVersion ? "stateless" : "handshake"
        })
      )
    )
  })
}
