/** From `key=value` and `--args` to the arguments of a call. No reason quotes a value, which may be a secret. */
import * as Result from "#effect/Result"
import { isObject, type JsonObject } from "#base/json"
import { roundedNumber } from "#base/jsonText"
import { excerpt } from "#base/text"
import * as Either from "effect/Either"
import * as Values from "../usage/values.js"
import { fieldsOf, restOf } from "#jsonschema/shape"
import { parse, valueOf } from "#jsonschema/typed"

export interface Given {
  readonly json: JsonObject
  readonly pairs: ReadonlyArray<Values.Pair>
}

/** Checks all that can be checked before a server is started. */
export const given = (json: string | undefined, words: ReadonlyArray<string>): Either.Either<Given, string> => {
  const object = json === undefined ? {} : parse(json.replace(/^\ufeff/, ""))
  if (!isObject(object)) return Either.left(`--args needs a JSON object, such as '{"key": "value"}'.`)
  if (json !== undefined && roundedNumber(json) !== undefined) {
    return Either.left("--args has a number with too many digits to send exactly. Try it in quotes.")
  }
  return Either.mapBoth(Either.all(words.map(Values.pair)), {
    onLeft: () => "Each argument has the form key=value. Put quotes around a value that has spaces.",
    onRight: (pairs) => ({ json: object, pairs })
  })
}

/** The arguments of a tool, typed by its `inputSchema`. */
export const typed = ({ json, pairs }: Given, schema: JsonObject): Either.Either<JsonObject, string> => {
  const fields = fieldsOf(schema)
  const entries = [...new Set(pairs.map(([key]) => key))].map((key) => {
    const texts = pairs.flatMap(([other, text]) => (other === key ? [text] : []))
    return Result.match(valueOf(texts, fields.get(key) ?? restOf(schema)), {
      onFailure: (reason) => Either.left(`${excerpt(key)}: ${reason}`),
      onSuccess: (value) => Either.right([key, value] as const)
    })
  })
  return Either.map(Either.all(entries), (all) => ({ ...json, ...Object.fromEntries(all) }))
}

/** The arguments of a prompt or a template, which are all text. */
export const texts = ({ json, pairs }: Given): Either.Either<Readonly<Record<string, string>>, string> => {
  const entries = Object.entries(json).map(([key, value]) =>
    typeof value === "string" || typeof value === "number" || typeof value === "bigint" || typeof value === "boolean"
      ? Either.right([key, String(value)] as const)
      : Either.left(`The argument ${excerpt(key)} must be text.`)
  )
  return Either.map(Either.all(entries), (all) => Object.fromEntries([...all, ...pairs]))
}
