/** What a connection writes to stderr while it lasts. */
import * as Effect from "#effect/Effect"
import * as Fiber from "#effect/Fiber"
import type { Scope } from "#effect/Scope"
import * as Stream from "#effect/Stream"
import * as Render from "../output/render.js"
import type { Client } from "../session/protocol.js"
import * as Terminal from "../terminal/terminal.js"

/** What `--verbose` shows. It ends when the client closes. */
export const verbose = (mcp: Client, mask: (text: string) => string): Stream.Stream<string> =>
  Stream.mergeAll(
    [
      Stream.map(mcp.stderr, (line) => `stderr: ${line}`),
      Stream.map(mcp.logs, (log) => mask(Render.log(log))),
      Stream.map(mcp.diagnostics, (diagnostic) => `client: ${Render.diagnostic(diagnostic)}`)
    ],
    { concurrency: "unbounded" }
  )

/** Opens a connection, and notes its lines. They must end when it closes. */
export const showing = <A, E, R>(
  open: Effect.Effect<A, E, R>,
  linesOf: (opened: A) => Stream.Stream<string>
): Effect.Effect<A, E, R | Scope> =>
  Effect.gen(function* () {
    let printing: Fiber.Fiber<void> | undefined
    // Added first, so that it runs after the client has closed and the server's last words are shown.
    yield* Effect.addFinalizer(() => (printing ? Fiber.await(printing) : Effect.void))
    const opened = yield* open
    printing = yield* Effect.forkDetach(Stream.runForEach(linesOf(opened), Terminal.note), { startImmediately: true })
    return opened
  })
