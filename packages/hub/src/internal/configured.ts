/** A hub whose servers come from config files, which it reads again when it is told to or when they change. */
import * as Cause from "#effect/Cause"
import * as Effect from "#effect/Effect"
import type { FileSystem } from "#effect/FileSystem"
import { identity } from "#effect/Function"
import * as Predicate from "#effect/Predicate"
import type { Path } from "#effect/Path"
import type { Scope } from "#effect/Scope"
import * as Semaphore from "#effect/Semaphore"
import { printable } from "#base/text"
import { logWarning } from "#base/tracing"
import { keyOf } from "#config/answers"
import type { Discovered, Entry, InvalidConfig, Loaded, ReadOptions } from "#config/model"
import * as Recall from "#config/recall"
import * as FollowFiles from "./followFiles.js"
import * as Hub from "./hub.js"
import * as Questions from "./questions.js"
import type { McpHub, Options, Servers } from "./types.js"

type Asking<E, R> = { readonly [K in "trust" | "variables"]: ReadOptions<E, R>[K] }

/** `E` is how reading fails, and `RS` is what the servers need. */
export interface Config<E, RS> {
  /** What a warning calls it. */
  readonly title: string
  readonly read: <ET, RT>(
    asking: Asking<ET, RT>,
    recall: Recall.Recall
  ) => Effect.Effect<Loaded | Discovered, E | ET, FileSystem | Path | RT>
  readonly serversOf: (config: Loaded) => Servers<RS>
}

export interface Settings<R, ET, RT> extends Options<R>, Partial<Asking<ET, RT>> {
  readonly servers?: object | undefined
  readonly watch?: boolean | undefined
}

const warningsOf = (
  title: string,
  config: Loaded | Discovered,
  recalled: ReadonlyArray<InvalidConfig>,
  { servers = {}, trust }: Settings<unknown, unknown, unknown>
): ReadonlyArray<string> => [
  ...("errors" in config ? config.errors : []).map(({ message }) => `A file is left out. ${message}`),
  ...recalled.map(({ message }) => `A file counts as it last was. ${message}`),
  ...(trust === undefined ? config.heldBack : []).map(({ name }) =>
    printable(`What the project's files say of "${name}" is held back. Allow it with \`trust\`.`)
  ),
  // A misspelt name would otherwise lose its settings in silence, a `deny` list among them.
  ...Object.keys(servers)
    .filter((name) => ![...config.servers, ...config.heldBack].some((entry) => entry.name === name))
    .map((name) => `\`servers\` has settings for "${name}", but ${title} has no server of that name.`)
]

const warnOf = (text: string, failure: Cause.Cause<unknown>): Effect.Effect<void> => {
  const cause = Cause.squash(failure)
  return logWarning(printable(Predicate.isError(cause) ? `${text} ${cause.message}` : text))
}

export const make = <E extends InvalidConfig, RS, R, ET, RT>(
  { read, serversOf, title }: Config<E, RS>,
  settings: Settings<R, ET, RT>
): Effect.Effect<McpHub, E | ET, FileSystem | Path | Scope | RS | R | RT> =>
  Effect.gen(function* () {
    const { hub, load, retrying } = yield* Hub.make(settings)
    const services = yield* Effect.context<FileSystem | Path | RS | RT>()
    const oneAtATime = (yield* Semaphore.make(1)).withPermits(1)
    const files = yield* FollowFiles.make
    let last: { readonly memory: Recall.Memory; readonly warnings: ReadonlySet<string> } | undefined

    const update = <EA>(asking: Asking<EA, RT>) =>
      Effect.gen(function* () {
        const memory = Recall.after(last?.memory)
        const config = yield* files.track(read(asking, memory.recall))
        const warnings = new Set(warningsOf(title, config, memory.errors, settings))
        for (const warning of warnings) if (!last?.warnings.has(warning)) yield* logWarning(warning)
        last = { memory, warnings }
        yield* load(serversOf(config))
      }).pipe(Effect.provide(services), oneAtATime)

    // Some programs rewrite their file all day, so a change tries no failed server again unless its entry is new.
    const refresh: Effect.Effect<void> = Effect.catch(
      Effect.suspend(() => update(later)),
      (error) => logWarning(`The servers stay as they are. ${error.message}`)
    )
    const { trust = false, variables: supply } = settings
    const trusts = yield* Questions.make(typeof trust === "boolean" ? () => Effect.succeed(trust) : trust, {
      keyOf: ({ fingerprint, name }: Entry) => [name, fingerprint],
      meanwhile: () => false,
      onFailure: ({ name }, failure) => warnOf(`${name} is held back, since \`trust\` failed.`, failure),
      onLate: refresh
    })
    let reloads = 0
    const values =
      supply &&
      (yield* Questions.make(supply, {
        keyOf: (variable) => [keyOf(variable), reloads],
        meanwhile: identity,
        onFailure: ({ name }, failure) => warnOf(`\`variables\` failed for ${name}.`, failure),
        onLate: refresh
      }))
    const later: Asking<never, RT> = { trust: trust === true || trusts.later, variables: values?.later }
    yield* update({ trust: trust === true || trusts.first, variables: values?.first })
    const follow = Effect.andThen(files.changed, refresh)
    if (settings.watch) yield* Effect.forkScoped(Effect.interruptible(Effect.forever(follow)))
    return {
      ...hub,
      reload: retrying(
        Effect.andThen(
          Effect.sync(() => reloads++),
          update(later)
        )
      )
    }
  })
