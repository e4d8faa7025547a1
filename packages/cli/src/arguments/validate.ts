/** Checking what a person typed against a server's JSON Schema. */
import * as Result from "#effect/Result"
import { describeIssue } from "#base/issue"
import type { JsonObject } from "#base/json"
import { compile, type Options } from "#jsonschema/compile"
import * as Effect from "effect/Effect"

/** What is wrong with a value. Where the schema cannot be used, the server is left to judge. */
export const problemOf = (schema: JsonObject, value: unknown, options?: Options): Effect.Effect<string | undefined> =>
  Effect.map(compile(schema, options), (validator) => {
    const verdict = Result.getOrUndefined(validator)?.(value)
    return verdict?._tag === "Invalid" ? describeIssue(verdict) : undefined
  })
