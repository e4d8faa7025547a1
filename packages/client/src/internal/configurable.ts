/** Settings that may come from Effect's `Config`, each in the place where its plain value would stand. */
import * as Config from "#effect/Config"
import type { ConfigError } from "#effect/Config"
import * as Effect from "#effect/Effect"
import type { Redacted } from "#effect/Redacted"

/**
 * A value, or the `Config` that gives it.
 * @inline
 */
export type Setting<A> = A | Config.Config<A>

/** Options of which each is a `Setting`, as is each value of the record under `Table`. */
export type Configurable<O, Table extends keyof O> = {
  readonly [K in keyof O]:
    | Setting<O[K]>
    | (K extends Table ? Readonly<Record<string, Setting<string | Redacted | undefined>>> : never)
}

const read = (setting: unknown): Effect.Effect<unknown, ConfigError> =>
  Config.isConfig(setting) ? setting : Effect.succeed(setting)

const readEach = (record: object, readOne: (value: unknown, key: string) => Effect.Effect<unknown, ConfigError>) =>
  Effect.map(
    Effect.forEach(Object.entries(record), ([key, value]) => Effect.map(readOne(value, key), (one) => [key, one])),
    Object.fromEntries
  )

/** An Effect is no table: `headers` may be one, to run for each request. */
const isTable = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !Effect.isEffect(value)

/** Reads a target, such as a URL, and its options. */
export const resolve = <Target, O, Table extends keyof O>(
  target: Setting<Target>,
  options: Configurable<O, Table>,
  table: Table
): Effect.Effect<readonly [Target, O], ConfigError> =>
  // Each `Setting<A>` has become its `A`, which a walk over keys cannot tell the compiler.
  Effect.all([
    read(target),
    readEach(options, (value, key) => (key === table && isTable(value) ? readEach(value, read) : read(value)))
  ]) as Effect.Effect<readonly [Target, O], ConfigError>
