/**
 * A lock between processes: a file that only one can create. Its holder touches it as a sign of life, and a waiter
 * breaks it after seeing no such sign for ten seconds. No two clocks are compared, so they need not agree.
 */
import * as Clock from "#effect/Clock"
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import type * as FileSystem from "#effect/FileSystem"
import * as Option from "#effect/Option"
import type { PlatformError } from "#effect/PlatformError"
import type * as Scope from "#effect/Scope"
import { reasonOf } from "#major/platformError"

export const touchMillis = 2000
export const expiryMillis = 10_000
export const patienceMillis = 120_000

/** Most locks are held for a moment, so a waiter looks often at first. */
export const pauseAfter = (waited: number): number => Math.min(Math.max(Math.round(waited / 4), 10), 1000)

/** Recovers from one kind of system error. */
export const when =
  <B>(reason: "NotFound" | "AlreadyExists", value: B) =>
  <A>(effect: Effect.Effect<A, PlatformError>): Effect.Effect<A | B, PlatformError> =>
    Effect.catchIf(
      effect,
      (error) => reasonOf(error) === reason,
      () => Effect.succeed(value)
    )

const create = (fs: FileSystem.FileSystem, path: string, owner: string) =>
  fs.writeFileString(path, owner, { flag: "wx", mode: 0o600 }).pipe(Effect.as(true), when("AlreadyExists", false))

/** Text that changes whenever the lock is touched or changes hands. */
const pulse = (fs: FileSystem.FileSystem, path: string) =>
  Effect.zipWith(
    fs.readFileString(path),
    fs.stat(path),
    (owner, info) => `${owner} ${Option.getOrUndefined(info.mtime)?.getTime()}`
  ).pipe(when("NotFound", undefined))

/** Waiters take turns through a second file, or the slower one would remove the lock that the faster has just taken. */
const breakLock = (fs: FileSystem.FileSystem, path: string, dead: string | undefined, round: number) =>
  Effect.gen(function* () {
    const turn = `${path}.${round}`
    if (!(yield* create(fs, turn, ""))) return
    if ((yield* pulse(fs, path)) === dead) yield* fs.remove(path, { force: true })
    yield* fs.remove(turn, { force: true })
  }).pipe(Effect.uninterruptible)

const tryLock = (fs: FileSystem.FileSystem, path: string, owner: string) =>
  Effect.gen(function* () {
    if (!(yield* create(fs, path, owner))) return false
    const isOurs = Effect.map(fs.readFileString(path), (text) => text === owner)
    yield* Effect.addFinalizer(() => Effect.ignore(Effect.when(fs.remove(path), isOurs)))
    yield* Effect.flatMap(Clock.currentTimeMillis, (now) => fs.utimes(path, new Date(now), new Date(now))).pipe(
      Effect.ignore,
      Effect.delay(Duration.millis(touchMillis)),
      Effect.forever,
      Effect.interruptible,
      Effect.forkScoped
    )
    return true
  }).pipe(Effect.uninterruptible)

/** Takes the lock until the scope closes. Gives `false` if live processes kept it for two minutes. */
export const lock = (fs: FileSystem.FileSystem, path: string): Effect.Effect<boolean, PlatformError, Scope.Scope> =>
  Effect.gen(function* () {
    const owner = crypto.randomUUID()
    let watched: { readonly pulse: string | undefined; readonly since: number; breaks: number } | undefined
    // Time is the sum of the pauses, so a machine that wakes from sleep does not take a live lock for a dead one.
    for (let waited = 0; waited < patienceMillis; waited += pauseAfter(waited)) {
      if (yield* tryLock(fs, path, owner)) return true
      const seen = yield* pulse(fs, path)
      if (watched === undefined || watched.pulse !== seen) watched = { pulse: seen, since: waited, breaks: 0 }
      if (waited - watched.since >= expiryMillis * (watched.breaks + 1))
        yield* breakLock(fs, path, seen, ++watched.breaks)
      yield* Effect.sleep(Duration.millis(pauseAfter(waited)))
    }
    return false
  })
