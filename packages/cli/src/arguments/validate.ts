/** Checking what a person typed against a server's JSON Schema. */
import { describe } from "#client/host"
import { compile, type Options } from "#client/jsonSchema"
import type { JsonObject } from "#jsonrpc/json"
import * as Effect from "effect/Effect"
import * as Result from "#effect/Result"

/** What is wrong with a value. Where the schema cannot be used, the server is left to judge. */
export const problemOf = (schema: JsonObject, value: unknown, options?: Options): Effect.Effect<string | undefined> =>
  Effect.map(compile(schema, options), (validator) => {
    const verdict = Result.getOrUndefined(validator)?.(value)
    return verdict?._tag === "Invalid" ? describe(verdict) : undefined
  })
