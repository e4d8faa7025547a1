/**
 * Ends process groups when this process dies without closing their scopes. No code of ours runs after a signal such as
 * SIGKILL, so the work falls to one `sh` that waits on a pipe. All servers share it, and it lives only while one of them
 * does. A server runs just as well if the watchdog cannot start.
 *
 * It does not go through the spawner: programs wrap that to count, log or confine their servers.
 */
import * as Effect from "#effect/Effect"
import type * as Scope from "#effect/Scope"
import * as Deferred from "#major/deferred"
import { within } from "#base/grace"
import * as Platform from "#base/platform"
import type { Graces } from "./shutdown.js"
import * as Script from "./watchdogScript.js"

interface Watchdog {
  /** Sends a line about a process, and waits until it has been dealt with. */
  readonly tell: (line: string) => Effect.Effect<void>
  readonly stop: Effect.Effect<void>
  users: number
}

let shared: Watchdog | undefined

/** The limit on each wait for the watchdog, which normally takes a millisecond or two. */
const answerGrace = "1 second"

const start = (): Watchdog | undefined => {
  const child = Platform.startShell(["-c", Script.script, "watchdog", `${Platform.pid()}`])
  if (child === undefined) return undefined
  const exited = Deferred.makeUnsafe<void>()
  /** It answers each line with one of its own, in order. */
  const waiting: Array<Deferred.Deferred<void>> = []
  const release = (count: number): void => {
    for (const echo of waiting.splice(0, count)) Deferred.doneUnsafe(echo, Effect.void)
  }
  const onExit = (): void => {
    if (shared === watchdog) shared = undefined
    Deferred.doneUnsafe(exited, Effect.void)
    release(waiting.length)
  }
  const watchdog: Watchdog = {
    users: 0,
    tell: (line) =>
      Effect.suspend(() => {
        if (Deferred.isDoneUnsafe(exited)) return Effect.void
        const echo = Deferred.makeUnsafe<void>()
        waiting.push(echo)
        child.stdin?.write(`${line}\n`)
        return within(Deferred.await(echo), answerGrace)
      }),
    stop: Effect.suspend(() => {
      child.stdin?.end()
      return within(Deferred.await(exited), answerGrace)
    })
  }
  child.on("exit", onExit).on("error", onExit)
  // A write fails only if it has died, which its exit reports.
  child.stdin?.on("error", () => {})
  child.stdout?.on("data", (bytes: Uint8Array) => release(bytes.filter((byte) => byte === 0x0a).length))
  return watchdog
}

/** Has the group of a process watched until the scope closes, if it is a group on this machine. */
export const watch = (pid: number, graces: Graces): Effect.Effect<void, never, Scope.Scope> =>
  Effect.gen(function* () {
    const watchdog = Platform.hasGroup(pid) ? (shared ??= start()) : undefined
    if (watchdog === undefined) return
    watchdog.users++
    const leave = Effect.suspend(() => {
      if (--watchdog.users > 0) return Effect.void
      if (shared === watchdog) shared = undefined
      return watchdog.stop
    })
    yield* Effect.addFinalizer(() => Effect.andThen(watchdog.tell(Script.forget(pid)), leave))
    yield* watchdog.tell(Script.watch(pid, graces))
  }).pipe(Effect.uninterruptible)
