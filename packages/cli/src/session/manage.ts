/** Starts, lists and stops sessions. */
import type { McpError } from "effect-mcp-client/McpError"
import * as Arr from "#effect/Array"
import type { Input as DurationInput } from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Schedule from "#effect/Schedule"
import { type ChildProcess, spawn } from "node:child_process"
import { Failure, from } from "../Failure.js"
import { reach } from "./attach.js"
import * as Handover from "./handover.js"
import * as Processes from "./processes.js"
import * as Protocol from "./protocol.js"
import * as Registry from "./registry.js"

/** A server that ignores every request to end is killed after four seconds. */
const stopTimeout = "15 seconds"

/** A try fails only where another command has started or stopped the session meanwhile. */
const maxTries = 5

/** Whether they all ended in time. */
const endWithin = (limit: DurationInput, processes: ReadonlyArray<Processes.Identity>) =>
  Effect.sync(() => processes.every(Processes.hasEnded)).pipe(
    Effect.repeat({ schedule: Schedule.spaced("20 millis"), until: (haveEnded) => haveEnded }),
    Effect.timeoutOrElse({ duration: limit, orElse: () => Effect.succeed(false) })
  )

/** Returns once the session and its server have ended. One that does not answer, or does not end, is killed. */
export const stop = (entry: Registry.Entry): Effect.Effect<void, Failure> =>
  Effect.gen(function* () {
    const ask = Effect.gen(function* () {
      const peer = yield* reach(entry)
      if (peer === undefined) return
      // This fails if the session is ending already.
      yield* Effect.ignore(peer.notify(Protocol.Stop))
      yield* endWithin(stopTimeout, [entry.process])
    })
    yield* Effect.ignore(Effect.scoped(ask))
    Processes.killGroup(entry.process)
    // A session that was starting may have recorded its server since.
    const latest = yield* Registry.find(entry.name)
    const left = latest?.file === entry.file ? latest : entry
    yield* Registry.clear(left)
    const killed = [left.process, ...Arr.fromNullishOr(left.child)].filter(Processes.isRunning)
    if (!(yield* endWithin(stopTimeout, killed))) {
      const pids = killed.map(({ pid }) => pid).join(", ")
      return yield* new Failure({
        kind: "Timeout",
        text: `The session "${entry.name}" was killed, but has not ended: ${pids}.`
      })
    }
  })

const exitOf = (child: ChildProcess) =>
  Effect.callback<void>((resume) => {
    if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) resume(Effect.void)
    else child.once("exit", () => resume(Effect.void))
  }).pipe(Effect.interruptible, Effect.timeout(stopTimeout), Effect.ignore)

/** Unless the session has started, its process has ended when this returns. */
const launch = (name: string, settings: Handover.Settings): Effect.Effect<Handover.Outcome> =>
  Effect.suspend(() => {
    const child = spawn(process.execPath, [...process.argv.slice(1, 2), "session", "serve", name], {
      detached: true,
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      windowsHide: true
    })
    return Effect.callback<Handover.Outcome>((resume) => {
      const fail = (why: string) =>
        resume(Effect.succeed({ _tag: "Failed", kind: "Connection", text: `The session "${name}" ${why}.` }))
      child.on("error", (error) => fail(`could not be started: ${error.message}`))
      child.on("disconnect", () => fail("ended as it was starting"))
      // The child is this program, and sends nothing else.
      child.on("message", (outcome) => resume(Effect.succeed(outcome as Handover.Outcome)))
      child.on("spawn", () => child.send(Handover.encode(settings), () => {}))
    }).pipe(
      Effect.onInterrupt(() =>
        Effect.andThen(
          Effect.sync(() => child.connected && child.disconnect()),
          exitOf(child)
        )
      ),
      Effect.tap(({ _tag }) => (_tag === "Started" ? Effect.void : exitOf(child)))
    )
  })

/** The digest of a session that works, once it has started. Any other is cleared away. */
const digestOf = (entry: Registry.Entry) =>
  Effect.gen(function* () {
    const peer = yield* reach(entry)
    if (peer === undefined) return undefined
    const { state } = yield* peer.request(Protocol.Inspect, undefined, { timeout: stopTimeout })
    if (state === "down" || state === "stopping") return yield* Effect.as(stop(entry), undefined)
    return (yield* peer.request(Protocol.Attach, { logLevel: undefined })).digest
  }).pipe(
    Effect.catchTag("ConnectionClosed", () => Effect.as(endWithin(stopTimeout, [entry.process]), undefined)),
    Effect.scoped
  )

/** Gives false if this server was running under the name already. */
export const start = (name: string, settings: Handover.Settings): Effect.Effect<boolean, Failure | McpError> =>
  Effect.gen(function* () {
    for (let tries = 0; tries < maxTries; tries++) {
      const entry = yield* Registry.find(name)
      const digest = entry && (yield* digestOf(entry))
      if (digest === Handover.digestOf(settings)) return false
      if (digest !== undefined) {
        const text = `The session "${name}" has another server, folder or settings. Stop it, or choose another name.`
        return yield* new Failure({ kind: "Usage", text })
      }
      const outcome = yield* launch(name, settings)
      if (outcome._tag === "Failed") return yield* new Failure({ kind: outcome.kind, text: outcome.text })
      if (outcome._tag === "Started") return true
    }
    return yield* new Failure({ kind: "Connection", text: `Other commands keep starting and stopping "${name}".` })
  })

export interface Summary {
  readonly name: string
  readonly state: Protocol.State["state"] | "killed" | "unreachable"
  readonly server: string
  readonly pid: number
  readonly idleSeconds?: number
  readonly error?: string | undefined
}

const summaryOf = (entry: Registry.Entry): Effect.Effect<Summary> => {
  const known = { name: entry.name, server: entry.server, pid: entry.process.pid }
  return Effect.gen(function* () {
    const peer = yield* reach(entry)
    if (peer === undefined) return { ...known, state: "killed" } as const
    const { error, idleSeconds, state } = yield* peer.request(Protocol.Inspect, undefined, { timeout: "5 seconds" })
    return { ...known, state, idleSeconds, error }
  }).pipe(
    Effect.scoped,
    Effect.catch((error) => Effect.succeed({ ...known, state: "unreachable", error: from(error).text } as const))
  )
}

/** A session that was killed is listed once, as it is cleared. */
export const list: Effect.Effect<ReadonlyArray<Summary>, Failure> = Registry.names.pipe(
  Effect.flatMap((names) => Effect.forEach(names, Registry.find)),
  Effect.flatMap((entries) => Effect.forEach(entries.flatMap(Arr.fromNullishOr), summaryOf, { concurrency: 16 }))
)
