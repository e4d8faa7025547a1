/** The calls that wait for one user. */
import * as Clock from "#effect/Clock"
import * as Duration from "#effect/Duration"
import * as Effect from "#effect/Effect"
import * as Result from "#effect/Result"
import { exceeds } from "#base/utf8"
import { decodePaused } from "#tools/paused/format"
import type { Entries } from "../entries.js"
import { type Kept, parse, print } from "./records.js"
import { invalid, type User, type Waiting } from "./types.js"

const maxCalls = 100
const maxBytes = 1024 * 1024

const shown = (id: string, { paused: { approval, args, forms, server, tool } }: Kept): Waiting => {
  const _tag = approval ? "ApprovalRequired" : Object.keys(forms).length > 0 ? "InputRequired" : "Running"
  return { _tag, id, server, tool, args, forms }
}

export const make = (calls: Entries, keepFor: Duration.Input): Pick<User, "keep" | "take" | "waiting"> => ({
  keep: (paused) =>
    Effect.gen(function* () {
      const value = Result.getOrUndefined(Result.try(() => print({ paused })))
      if (value === undefined || Result.isFailure(decodePaused(JSON.parse(value).paused, () => {}))) {
        return yield* invalid("Malformed", "Only the `paused` of a step can be kept.")
      }
      if (exceeds(value, maxBytes)) return yield* invalid("TooLarge", "A call of over 1 MiB cannot be kept.")
      const key = crypto.randomUUID()
      const expires = Math.min((yield* Clock.currentTimeMillis) + Duration.toMillis(keepFor), Number.MAX_SAFE_INTEGER)
      // Counted after it is written, so that calls that come together cannot pass the limit.
      yield* calls.set({ key, value, expires })
      if ((yield* calls.size) <= maxCalls) return key
      yield* calls.remove(key)
      return yield* invalid("TooMany", `${maxCalls} calls are waiting already. Answer some of them first.`)
    }),
  waiting: Effect.flatMap(calls.list, (all) =>
    Effect.forEach(all, ({ key, value }) => Effect.map(parse<Kept>(value), (kept) => shown(key, kept)))
  ),
  take: (id) =>
    Effect.gen(function* () {
      const entry = yield* calls.take(id)
      if (entry === undefined)
        return yield* invalid("UnknownCall", "That call has been answered already, or has expired.")
      return (yield* Effect.tapError(parse<Kept>(entry.value), () => calls.set(entry))).paused
    })
})
