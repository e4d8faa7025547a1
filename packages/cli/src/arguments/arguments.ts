/** From `key=value` and `--args` to the arguments of a call. No reason quotes a value, which may be a secret. */
import * as Result from "#effect/Result"
import { isObject, type JsonObject } from "#base/json"
import { roundedNumber } from "#base/jsonText"
import { excerpt } from "#base/text"
import * as Values from "../usage/values.js"
import { fieldsOf, restOf } from "#jsonschema/shape"
import { parse, valueOf } from "#jsonschema/typed"

export interface Given {
  readonly json: JsonObject
  readonly pairs: ReadonlyArray<Values.Pair>
}

/** Checks all that can be checked before a server is started. */
export const given = (json: string | undefined, words: ReadonlyArray<string>): Result.Result<Given, string> => {
  const object = json === undefined ? {} : parse(json.replace(/^\ufeff/, ""))
  if (!isObject(object)) return Result.fail(`--args needs a JSON object, such as '{"key": "value"}'.`)
  if (json !== undefined && roundedNumber(json) !== undefined) {
    return Result.fail("--args has a number with too many digits to send exactly. Try it in quotes.")
  }
  return Result.mapBoth(Result.all(words.map(Values.pair)), {
    onFailure: () => "Each argument has the form key=value. Put quotes around a value that has spaces.",
    onSuccess: (pairs) => ({ json: object, pairs })
  })
}

/** The arguments of a tool, typed by its `inputSchema`. */
export const typed = ({ json, pairs }: Given, schema: JsonObject): Result.Result<JsonObject, string> => {
  const fields = fieldsOf(schema)
  const entries = [...new Set(pairs.map(([key]) => key))].map((key) => {
    const texts = pairs.flatMap(([other, text]) => (other === key ? [text] : []))
    return Result.mapBoth(valueOf(texts, fields.get(key) ?? restOf(schema)), {
      onFailure: (reason) => `${excerpt(key)}: ${reason}`,
      onSuccess: (value) => [key, value] as const
    })
  })
  return Result.map(Result.all(entries), (all) => ({ ...json, ...Object.fromEntries(all) }))
}

/** The arguments of a prompt or a template, which are all text. */
export const texts = ({ json, pairs }: Given): Result.Result<Readonly<Record<string, string>>, string> => {
  const entries = Object.entries(json).map(([key, value]) =>
    typeof value === "string" || typeof value === "number" || typeof value === "bigint" || typeof value === "boolean"
      ? Result.succeed([key, String(value)] as const)
      : Result.fail(`The argument ${excerpt(key)} must be text.`)
  )
  return Result.map(Result.all(entries), (all) => Object.fromEntries([...all, ...pairs]))
}
