/** The one place where a tool is looked up and guards are applied. */
import * as Clock from "#effect/Clock"
import * as Effect from "#effect/Effect"
import * as Stream from "#effect/Stream"
import { currentMillis } from "#major/clock"
import { snapshotOf } from "#base/snapshot"
import { type Expected, isSameDefinition } from "#client/context/definition"
import { ToolChanged, UnknownTool } from "effect-mcp-client/McpError"
import type { JsonObject, Tool } from "effect-mcp-client/McpSchema"
import { makeCall, originOf } from "./call.js"
import { isCarrier } from "./carrier.js"
import { asksOf, hasHook, throughHooks } from "./hooks.js"
import { noteLogin, ownerIn, serverOf, type WhileLoggedIn } from "./owner.js"
import {
  type Core,
  type Found,
  type Guard,
  isSameList,
  type Leaf,
  type Listing,
  type Options,
  type Prepared,
  type Route,
  type Tools,
  type Untyped
} from "./route.js"

/** Once a definition is this many milliseconds old, the server is asked whether the tool is still the same. */
const staleAfter = 1000

const now = Clock.clockWith((clock) => Effect.succeed(currentMillis(clock)))

const named = (listing: Listing, name: string): Tool | undefined => listing.tools().find((tool) => tool.name === name)

export const listingOf = (leaf: Leaf, route: Route, options: Options): Untyped<Listing> => {
  const { seen } = route
  if (seen === undefined) return leaf.list(route, options)
  const earlier = seen.listings.get(leaf)
  if (earlier) return Effect.succeed(earlier)
  return Effect.tap(leaf.list(route, options), (listing) =>
    Effect.map(now, (at) => seen.listings.set(leaf, { ...listing, at }))
  )
}

/** Our own tools, which a user's source may list, are not for guards to judge. */
const admitted = (guards: ReadonlyArray<Guard>, listing: Listing): Untyped<Tools> =>
  Effect.gen(function* () {
    const all = listing.tools()
    if (!guards.some((guard) => guard.admit)) return all
    let tools: Tools = all.filter((tool) => !isCarrier(tool))
    const hasCarrier = tools.length < all.length
    for (const guard of guards) if (guard.admit) tools = yield* guard.admit(tools, listing, guards)
    const kept = hasCarrier && new Set(tools)
    return kept ? all.filter((tool) => isCarrier(tool) || kept.has(tool)) : tools
  })

export const lookUp = (leaf: Leaf, name: string, options: Options, route: Route): Untyped<Found> =>
  leaf.find && !route.seen?.listings.has(leaf)
    ? leaf.find(name, options)
    : Effect.flatMap(
        listingOf(leaf, route, { timeout: options?.timeout, maxTotalTimeout: options?.maxTotalTimeout }),
        (listing) => {
          const tool = named(listing, name)
          return tool ? Effect.succeed({ tool, listing }) : Effect.fail(new UnknownTool({ tool: name }))
        }
      )

export const checked = (guards: ReadonlyArray<Guard>, found: Found, at = 0): Untyped<unknown> =>
  at === guards.length
    ? Effect.void
    : Effect.flatMapEager(guards[at]?.check?.(found.tool, found.listing) ?? Effect.void, () =>
        checked(guards, found, at + 1)
      )

/** Checks a tool that has been found, and gives its call to `use`. `isShown` says whether someone will see that call. */
export const withPrepared = <A>(
  leaf: Leaf,
  found: Found,
  given: JsonObject | undefined,
  route: Route,
  isShown: boolean,
  use: (prepared: Prepared) => Untyped<A>
): Untyped<A> =>
  Clock.clockWith((clock) => {
    const { listing, tool } = found
    const origin = originOf(listing, tool)
    const seen = route.seen?.listings.get(leaf)
    // A user's source may describe a tool in its own words, so what we gave that source counts before what it listed.
    const above = seen ? undefined : route.expected
    if (above && !isSameDefinition(above.tool, tool)) return Effect.fail(new ToolChanged(origin))

    const isHeld = isShown || seen !== undefined || above !== undefined || route.guards.some(hasHook)
    const call = makeCall(origin, tool, isHeld ? snapshotOf(given, Object.freeze) : (given ?? {}), route.toolCallId)
    const since = seen?.at ?? currentMillis(clock)
    const expected = (): Expected => ({
      tool,
      isStale: above?.isStale === true || currentMillis(clock) - since >= staleAfter
    })
    const checkAgain = isHeld ? undefined : (fresh: Found) => checked(route.guards, fresh)
    const owner = Effect.suspend(() => ownerIn(listing, serverOf(found)))
    route.whole?.set(origin.server, owner)
    const prepare = (whileLoggedIn?: WhileLoggedIn) => {
      const { ask } = route
      const held: Route =
        ask && whileLoggedIn ? { ...route, ask: (...asked) => whileLoggedIn(() => ask(...asked)) } : route
      const run: Prepared["run"] = (options) =>
        throughHooks(call, origin, held, (args) => {
          const send = () =>
            leaf.send({ name: tool.name, args, expected: expected(), found, checkAgain }, options, route)
          return whileLoggedIn ? whileLoggedIn(send) : send()
        })
      return use({ call, origin, owner, run, expected, asks: (beneath) => asksOf(call, route, beneath) })
    }
    return Effect.flatMapEager(checked(route.guards, found), () => {
      const noted = isHeld && noteLogin(found, origin)
      return noted ? Effect.flatMap(noted, prepare) : prepare()
    })
  })

/** A call that nothing judges here goes out with no look-up, held to what was judged above. */
const unjudged = (leaf: Leaf, name: string, args: JsonObject | undefined, options: Options, route: Route) => {
  const seen = route.seen?.listings.get(leaf)
  const tool = seen && named(seen, name)
  if (!seen || !tool) return leaf.send({ name, args, expected: route.expected }, options, route)
  return Effect.flatMap(now, (time) => {
    const expected = { tool, isStale: time - seen.at >= staleAfter }
    return leaf.send({ name, args, expected, found: { tool, listing: seen } }, options, route)
  })
}

/** The latest listing, again whenever a guard has changed its mind. */
const listingsFor = (leaf: Leaf, guards: ReadonlyArray<Guard>) =>
  Stream.suspend(() => {
    let latest: Listing | undefined
    const again = () => (latest ? Stream.make(latest) : Stream.empty)
    return guards.reduce(
      (listings, { changes }) =>
        changes ? Stream.merge(listings, Stream.flatMap(changes, again), { haltStrategy: "left" }) : listings,
      Stream.map(leaf.watch, (listing) => (latest = listing))
    )
  })

export const coreOfLeaf = (leaf: Leaf): Core => ({
  list: (route, options) =>
    Effect.flatMap(listingOf(leaf, route, options), (listing) => admitted(route.guards, listing)),
  watch: (guards) =>
    Stream.changesWith(
      Stream.mapEffect(listingsFor(leaf, guards), (listing) => admitted(guards, listing)),
      isSameList
    ),
  prepare: (name, args, options, route) =>
    Effect.flatMapEager(lookUp(leaf, name, options, route), (found) =>
      withPrepared(leaf, found, args, route, true, Effect.succeed)
    ),
  call: (name, args, options, route) =>
    route.guards.length === 0
      ? unjudged(leaf, name, args, options, route)
      : Effect.flatMapEager(lookUp(leaf, name, options, route), (found) =>
          withPrepared(leaf, found, args, route, false, ({ run }) => run(options))
        )
})
