import type { DurationInput } from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { dual } from "effect/Function"
import * as LogLevel from "effect/LogLevel"
import type { Severity } from "./LogLevel.js"
import * as Result from "./Result.js"

export {
  acquireRelease,
  acquireUseRelease,
  addFinalizer,
  all,
  andThen,
  annotateLogs,
  as,
  asVoid,
  async as callback,
  catchAll as catch,
  catchAllCause as catchCause,
  catchIf,
  catchTag,
  clockWith,
  context,
  delay,
  die,
  EffectTypeId as TypeId,
  ensuring,
  exit,
  fail,
  failCause,
  filterOrFail,
  findFirst,
  firstSuccessOf,
  flatMap,
  flatten,
  flip,
  forEach,
  forever,
  fork as forkChild,
  forkDaemon as forkDetach,
  forkIn,
  forkScoped,
  fromNullable as fromNullishOr,
  gen,
  ignore,
  interrupt,
  interruptible,
  isEffect,
  isSuccess,
  logDebug,
  logError,
  logWarning,
  map,
  mapBoth,
  mapError,
  mapInputContext as updateContext,
  match,
  matchCause,
  matchCauseEffect,
  matchEffect,
  never,
  onError,
  onExit,
  onInterrupt,
  option,
  orDie,
  promise,
  provide,
  provideService,
  provideServiceEffect,
  race,
  raceAll,
  raceFirst,
  repeat,
  runFork,
  scope,
  scoped,
  scopedWith,
  serviceOption,
  sleep,
  succeed,
  suspend,
  sync,
  tap,
  tapError,
  timeout,
  timeoutOption,
  try,
  tryPromise,
  type Effect,
  uninterruptible,
  uninterruptibleMask,
  useSpan,
  void,
  whenEffect as when,
  withFiberRuntime as withFiber,
  withParentSpan,
  withSpan,
  withTracerEnabled,
  zip,
  zipWith
} from "effect/Effect"

export const yieldNow: Effect.Effect<void> = Effect.yieldNow()

/** Saves the fiber two steps where `self` has already succeeded. `f` then runs at once, so use it inside a running step. */
export const flatMapEager = <A, E, R, B, E2, R2>(
  self: Effect.Effect<A, E, R>,
  f: (value: A) => Effect.Effect<B, E2, R2>
): Effect.Effect<B, E | E2, R | R2> =>
  // An Exit that is this Effect holds its type of value.
  Exit.isExit(self) && Exit.isSuccess(self) ? f(self.value as A) : Effect.flatMap(self, f)

export const fromResult = <A, E>(self: Result.Result<A, E>): Effect.Effect<A, E> =>
  Result.isSuccess(self) ? Effect.succeed(self.success) : Effect.fail(self.failure)

export const result = <A, E, R>(self: Effect.Effect<A, E, R>): Effect.Effect<Result.Result<A, E>, never, R> =>
  Effect.match(self, { onFailure: Result.fail, onSuccess: Result.succeed })

/** The successes come first. */
export const partition = <A, B, E, R>(
  items: Iterable<A>,
  f: (item: A) => Effect.Effect<B, E, R>
): Effect.Effect<readonly [Array<B>, Array<E>], never, R> =>
  Effect.map(Effect.partition(items, f), ([failed, passed]) => [passed, failed])

export const logWithLevel =
  (level: Severity) =>
  (message: string): Effect.Effect<void> =>
    Effect.logWithLevel(LogLevel.fromLiteral(level === "Warn" ? "Warning" : level), message)

interface Timeout<B, E, R> {
  readonly duration: DurationInput
  readonly orElse: () => Effect.Effect<B, E, R>
}

export const timeoutOrElse: {
  <B, E2, R2>(
    options: Timeout<B, E2, R2>
  ): <A, E, R>(self: Effect.Effect<A, E, R>) => Effect.Effect<A | B, E | E2, R | R2>
  <A, E, R, B, E2, R2>(self: Effect.Effect<A, E, R>, options: Timeout<B, E2, R2>): Effect.Effect<A | B, E | E2, R | R2>
} = dual(2, <A, E, R>(self: Effect.Effect<A, E, R>, { duration, orElse }: Timeout<A, E, R>) =>
  Effect.flatten(Effect.timeoutTo(self, { duration, onSuccess: Effect.succeed, onTimeout: orElse }))
)
