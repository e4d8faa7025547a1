/** Takes a server through one whole life, from start to shutdown, and notes all that it does. */
import { childOf } from "#base/json"
import * as Spawner from "#effect/process/ChildProcessSpawner"
import type { Handle, SpawnerService } from "#major/process"
import * as Framing from "effect-mcp-client/jsonrpc/Framing"
import type { McpError } from "effect-mcp-client/McpError"
import * as Clock from "#effect/Clock"
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Result from "#effect/Result"
import * as Fiber from "#effect/Fiber"
import * as Option from "#effect/Option"
import * as Stream from "#effect/Stream"
import type { Failure, LibraryError } from "../Failure.js"
import * as Layout from "#base/layout"
import type { Platform } from "../platform.js"
import { connect } from "../server/client.js"
import * as Connection from "../server/connect.js"
import type { Session } from "../server/connect.js"
import type { Target } from "../server/target.js"
import type { Client } from "../session/protocol.js"
import type { ServerFlags } from "../usage/flags.js"
import * as Findings from "./findings.js"
import { schemas } from "./schemas.js"

type Found = ReadonlyArray<Findings.Finding>

const maxEvents = 1000

/** A server need not answer a method that it has not declared. */
const undeclaredWait = "2 seconds"

const framingWait = "10 seconds"

/** A spawner that notes how often a process is started, and which signals it takes to end it. */
const observed = (spawner: SpawnerService, lifetime: Findings.Lifetime): SpawnerService =>
  Spawner.make((command) =>
    Effect.map(spawner.spawn(command), (child) => {
      const own = ++lifetime.starts
      lifetime.signal = undefined
      const kill: Handle["kill"] = (options) =>
        Effect.flatMap(child.isRunning, (wasRunning) => {
          const name = options?.killSignal ?? "SIGTERM"
          // SIGCONT only asks whether anyone is left.
          if (name !== "SIGCONT" && own === lifetime.starts) lifetime.signal = { name, wasRunning }
          return child.kill(options)
        })
      return Spawner.makeHandle({ ...child, kill })
    })
  )

const counted = (check: string, noun: string, list: Effect.Effect<ReadonlyArray<unknown>, McpError>) =>
  Effect.match(list, {
    onFailure: (error) => Findings.failed(check, error),
    onSuccess: (items) => Findings.finding(check, "ok", Layout.count(items.length, noun))
  })

/** A client does not ask for what a server has not declared, so such a server looks empty. */
const undeclared = (mcp: Client): Effect.Effect<Found> =>
  Effect.gen(function* () {
    const { capabilities } = yield* mcp.server
    const absent = (["tools", "resources", "prompts"] as const).filter((name) => capabilities[name] === undefined)
    const found = yield* Effect.forEach(
      absent,
      (name) =>
        Effect.map(Effect.option(mcp.request(`${name}/list`, {}, { timeout: undeclaredWait })), (page) => {
          const items = childOf(Option.getOrUndefined(page), name)
          const summary = `it lists ${name}, but does not declare the "${name}" capability, so clients will show none`
          return Array.isArray(items) && items.length > 0 ? [Findings.finding("capabilities", "warning", summary)] : []
        }),
      { concurrency: "unbounded" }
    )
    return found.flat()
  })

const question = (mcp: Client): Effect.Effect<Found> =>
  Effect.gen(function* () {
    const tools = yield* Effect.result(mcp.listTools())
    const listed = Result.getOrElse(tools, () => [])
    return [
      yield* counted("tools", "tool", Effect.fromResult(tools)),
      ...(listed.length === 0 ? [] : [...(yield* schemas(listed)), Findings.names(listed)]),
      yield* counted("resources", "resource", mcp.listResources()),
      yield* counted("templates", "resource template", mcp.listResourceTemplates()),
      yield* counted("prompts", "prompt", mcp.listPrompts()),
      ...(yield* undeclared(mcp)),
      yield* Effect.match(Effect.timed(mcp.ping()), {
        onFailure: (error) => Findings.failed("ping", error),
        onSuccess: ([time]) => Findings.finding("ping", "ok", `answered in ${Math.round(Duration.toMillis(time))} ms`)
      })
    ]
  })

/** Gathers the last events of a stream, which ends when the client closes. */
const gather = <A>(events: Stream.Stream<A>) =>
  Effect.forkDetach(Stream.runCollect(Stream.takeRight(events, maxEvents)), { startImmediately: true })

const visit = (target: Target | Session, flags: ServerFlags, lifetime: Findings.Lifetime) =>
  Effect.gen(function* () {
    const [time, { mask, mcp }] = yield* Effect.timed(Connection.openTarget(target, flags, { mayLogIn: false }))
    const [diagnostics, stderr] = [yield* gather(mcp.diagnostics), yield* gather(mcp.stderr)]
    const found = [
      Findings.start(Duration.toMillis(time), lifetime),
      Findings.revision(yield* mcp.server),
      ...(yield* question(mcp))
    ]
    const isUp = (yield* mcp.status.get)._tag === "Connected"
    return { found, diagnostics, stderr, mask, isUp, closedAt: yield* Clock.currentTimeMillis }
  }).pipe(
    Effect.scoped,
    Effect.updateService(Spawner.ChildProcessSpawner, (spawner) => observed(spawner, lifetime))
  )

/** A server that has let the start time out gets a second one, in the framing of language servers. */
const whyNotStarted = (target: Target | Session, flags: ServerFlags, error: Failure | LibraryError) => {
  const plain = Findings.failed("start", error)
  if (target._tag !== "Stdio" || error._tag !== "RequestTimeout") return Effect.succeed(plain)
  return connect(target, flags, { framing: Framing.contentLength }).pipe(
    Effect.scoped,
    Effect.timeout(framingWait),
    Effect.match({ onSuccess: () => Findings.wantsHeaders, onFailure: () => plain })
  )
}

export const examine = (target: Target | Session, flags: ServerFlags): Effect.Effect<Found, never, Platform> =>
  Effect.gen(function* () {
    const lifetime: Findings.Lifetime = { starts: 0, signal: undefined }
    const { closedAt, diagnostics, found, isUp, mask, stderr } = yield* visit(target, flags, lifetime)
    const closing = (yield* Clock.currentTimeMillis) - closedAt
    const isLocal = target._tag === "Stdio"
    return [
      ...found,
      ...Findings.diagnostics(yield* Fiber.join(diagnostics), isLocal),
      ...(isLocal ? [Findings.stderr(yield* Fiber.join(stderr))] : []),
      ...(isLocal && isUp ? [Findings.shutdown(closing, lifetime)] : [])
    ].map((one) => ({ ...one, summary: mask(one.summary), details: one.details.map(mask) }))
  }).pipe(Effect.catch((error) => Effect.map(whyNotStarted(target, flags, error), (found) => [found])))
