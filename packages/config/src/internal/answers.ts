/** What the caller's `variables` function gives during one reading. */
import * as Cause from "#effect/Cause"
import * as Effect from "#effect/Effect"
import * as Predicate from "#effect/Predicate"
import { excerpt } from "#base/text"
import { Problem, type Supply, type Values, type Variable } from "./model.js"

export type Supplied = Values[string] | Problem

export type Answer = (variable: Variable) => Effect.Effect<Supplied>

export const keyOf = ({ kind, name }: Variable): string => `${kind}:${name}`

const problemOf = ({ kind, name }: Variable, failure: Cause.Cause<unknown>): Problem => {
  const cause = Cause.squash(failure)
  const description = `\`variables\` failed for ${excerpt(name)}${Predicate.isError(cause) ? `: ${cause.message}` : "."}`
  return new Problem(kind === "env" ? "MissingVariable" : "MissingInput", description, name)
}

/** Asks once for each variable. */
export const make = (supply: Supply): Answer => {
  const known = new Map<string, Supplied>()
  return (variable) =>
    Effect.gen(function* () {
      if (known.has(keyOf(variable))) return known.get(keyOf(variable))
      const value = yield* Effect.catchCause(
        Effect.suspend(() => supply(variable)),
        (failure) => Effect.succeed(problemOf(variable, failure))
      )
      known.set(keyOf(variable), value)
      return value
    })
}
