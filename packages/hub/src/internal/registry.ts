/** Which servers a hub has. A change takes effect in one step, and then waits for the servers that left to close. */
import * as Context from "#effect/Context"
import * as Effect from "#effect/Effect"
import { Scope } from "#effect/Scope"
import * as Runtime from "#major/runtime"
import { withLoginOf } from "#base/perLogin"
import { withTransportOf } from "#client/context/look"
import * as CatalogStore from "./catalogStore.js"
import * as Definitions from "./definition.js"
import { ServerUnavailable } from "./errors.js"
import { Member } from "./member.js"
import * as Names from "./names.js"
import type { Follower } from "./output.js"
import type { AnyServers, Definition, Options } from "./types.js"

export interface Change {
  /** The servers to have. One that is there and unchanged is left alone. */
  readonly put?: AnyServers
  /** Which of the others to remove. */
  readonly drop?: Iterable<string>
  /** `put` is all that the config has: what it had before goes, and what was put in from code stays. */
  readonly fromConfig?: boolean
  /** Has the services that the servers need. */
  readonly runtime: Runtime.Runtime<unknown>
}

export interface Registry {
  /** A live view, in the order of arrival. */
  readonly members: ReadonlyMap<string, Member>
  readonly change: (change: Change) => Effect.Effect<void>
  /** Overrides a server's `disabled`. The choice outlasts the server's absence from a config. */
  readonly setDisabled: (name: string, disabled: boolean) => Effect.Effect<void, ServerUnavailable>
}

/** How a server was put in. */
interface Origin {
  readonly definition: Definition<unknown>
  readonly fromConfig: boolean
  readonly runtime: Runtime.Runtime<unknown>
}

const memberOf = (
  name: string,
  own: Definition<unknown>,
  store: CatalogStore.CatalogStore | undefined,
  hub: Options<unknown>,
  services: Context.Context<never>,
  wiring: { runtime: Runtime.Runtime<unknown>; names: Names.Names; onChange: () => void; follower: Follower }
): Member => {
  // A pool opens its further connections on the fibers of callers, who do not have the services. A server that is added
  // later also gets those of the hub. Its login is the hub's, whoever adds it.
  const provided = <A, E>(effect: Effect.Effect<A, E, unknown>) =>
    Effect.updateContext(effect, (caller: Context.Context<Scope>) =>
      Context.add(
        withLoginOf(services, Context.merge(services, Runtime.contextOf(wiring.runtime))),
        Scope,
        Context.get(caller, Scope)
      )
    )
  const connect = Effect.suspend(() => Definitions.connect(name, own.connect))
  const member = new Member({
    ...own,
    ...wiring,
    name,
    connect: provided(wiring.follower.follow(connect)),
    reach: (use) => Effect.scoped(provided(withTransportOf(connect, use))),
    transport: "open" in own.connect ? own.connect : undefined,
    idleTimeout: own.idleTimeout ?? hub.idleTimeout,
    startupWait: own.startupWait ?? hub.startupWait,
    retry: own.retry ?? hub.retry,
    catalogTtl: own.catalogTtl ?? hub.catalogTtl,
    store
  })
  if (!(own.lazy ?? hub.lazy)) member.wake()
  return member
}

/** When the scope closes, all servers close side by side. */
export const make = (
  options: Options<unknown>,
  services: Context.Context<never>,
  onChange: () => void,
  followerOf: (server: string) => Follower
): Effect.Effect<Registry, never, Scope> =>
  Effect.gen(function* () {
    const members = new Map<string, Member>()
    const origins = new Map<string, Origin & { readonly applied: Definition<unknown> }>()
    const choices = new Map<string, boolean>()
    const names = Names.make()
    const storeOf = options.catalogStore && CatalogStore.make(options.catalogStore)
    let closed = false

    /** Gives the wait for the name, which may still be held by a server that an earlier change removed. */
    const dismiss = (name: string): Effect.Effect<void> => {
      members.get(name)?.remove()
      return names.released(name)
    }

    const place = (name: string, origin: Origin): Effect.Effect<void> => {
      const { definition, runtime } = origin
      const disabled = definition.locked === true || (choices.get(name) ?? definition.disabled === true)
      const applied = { ...definition, disabled }
      const before = origins.get(name)
      origins.set(name, { ...origin, applied })
      if (before !== undefined && Definitions.isSame(before.applied, applied)) return Effect.void
      const closing = dismiss(name)
      const wiring = { runtime, names, onChange, follower: followerOf(name) }
      members.set(name, memberOf(name, applied, storeOf?.(name, definition), options, services, wiring))
      return closing
    }

    const apply = ({ drop = [], fromConfig = false, put = {}, runtime }: Change): Effect.Effect<void> => {
      const closings: Array<Effect.Effect<void>> = []
      for (const name of fromConfig ? origins.keys() : drop) {
        if (Object.hasOwn(put, name) || (fromConfig && !origins.get(name)?.fromConfig)) continue
        closings.push(dismiss(name))
        members.delete(name)
        origins.delete(name)
        if (!fromConfig) choices.delete(name)
      }
      for (const [name, server] of closed ? [] : Object.entries(put)) {
        if (fromConfig && origins.get(name)?.fromConfig === false) continue
        closings.push(place(name, { definition: Definitions.of(server), fromConfig, runtime }))
      }
      onChange()
      return Effect.all(closings, { discard: true })
    }

    const choose = (name: string, disabled: boolean): Effect.Effect<void, ServerUnavailable> => {
      const origin = closed ? undefined : origins.get(name)
      if (origin === undefined && !closed && choices.has(name)) return Effect.sync(() => choices.set(name, disabled))
      if (origin === undefined) return Effect.fail(new ServerUnavailable({ server: name, reason: "Unknown" }))
      if (disabled || origin.definition.disabled) choices.set(name, disabled)
      else choices.delete(name)
      const closing = place(name, origin)
      onChange()
      const isRefused = origin.definition.locked && !disabled
      return isRefused ? Effect.fail(new ServerUnavailable({ server: name, reason: "Disabled" })) : closing
    }

    yield* Effect.addFinalizer(() => {
      closed = true
      members.forEach((member) => member.remove())
      members.clear()
      return names.allReleased
    })
    return {
      members,
      change: (change) => Effect.uninterruptible(Effect.suspend(() => apply(change))),
      setDisabled: (name, disabled) => Effect.uninterruptible(Effect.suspend(() => choose(name, disabled)))
    }
  })
