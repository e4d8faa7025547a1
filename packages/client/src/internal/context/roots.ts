/** The folders that the server should work in. */
import * as Effect from "#effect/Effect"
import * as Stream from "#effect/Stream"
import * as Subscribable from "#major/subscribable"
import { notSent } from "#jsonrpc/errors"
import type { InvalidPayload } from "effect-mcp-client/McpError"
import type { Root } from "effect-mcp-client/McpSchema"
import type { ClientContext } from "./context.js"

type Roots = ReadonlyArray<Root> | Subscribable.Source<ReadonlyArray<Root>>

const reason = 'a root must be a file:// URI with no ".." in it'

/** A segment also ends at a query, a fragment, or the blanks that a URL parser trims from the end. */
const climbs = /(\/|\\|%2f|%5c)(\.|%2e){2}(\/|\\|%2f|%5c|[?#]|[\0- \x7f-\x9f]*$)/i

/** A URL parser drops tabs and line breaks wherever they stand. */
const isValid = ({ uri }: Root): boolean => uri.startsWith("file://") && !climbs.test(uri.replace(/[\t\n\r]/g, ""))

const changing = (roots: Roots) => Subscribable.from<ReadonlyArray<Root>>(roots)

export const canChange = (roots: Roots): boolean => changing(roots) !== undefined

const current = (roots: Roots): Effect.Effect<ReadonlyArray<Root>> =>
  changing(roots)?.get ?? Effect.succeed(Array.isArray(roots) ? roots : [])

/** Fails on a bad root while there is still a caller to tell. */
export const check = (context: ClientContext, roots: Roots): Effect.Effect<void, InvalidPayload> =>
  Effect.flatMap(current(roots), (list) => {
    const index = list.findIndex((root) => !isValid(root))
    return index < 0 ? Effect.void : notSent(context.name, "roots/list", ["roots", index, "uri"], reason)
  })

export const list = (context: ClientContext, roots: Roots): Effect.Effect<{ readonly roots: ReadonlyArray<Root> }> =>
  Effect.map(current(roots), (list) => {
    if (!list.every(isValid)) context.report("Refused", `a root was left out: ${reason}`)
    return { roots: list.filter(isValid) }
  })

/** Emits when the roots differ from those before, starting from what they are when this is run. Nothing if they are fixed. */
export const changes = (roots: Roots | undefined): Effect.Effect<Stream.Stream<unknown> | undefined> => {
  const source = roots && changing(roots)
  return source === undefined
    ? Effect.succeed(undefined)
    : Effect.map(source.get, (first) =>
        Stream.concat(Stream.make(first), source.changes).pipe(Stream.changesWith(Object.is), Stream.drop(1))
      )
}
