/** What a schema says to people, as a doc comment. */
import { isObject, type JsonObject } from "#base/json"
import { jsonExcerpt } from "#base/text"
import type { JsonSchema } from "#jsonschema/keywords"
import { docComment, prose } from "./text.js"

/** Of several schemas for one value, the first to say each thing is heard. */
export const commentOf = (schemas: ReadonlyArray<JsonSchema>): string => {
  const objects: ReadonlyArray<JsonObject> = schemas.filter(isObject)
  const first = (keyword: string) => objects.find((schema) => schema[keyword] !== undefined)?.[keyword]
  const [description, format, fallback] = ["description", "format", "default"].map(first)
  const tags = [
    ...(typeof format === "string" && /^[\w-]{1,40}$/.test(format) ? [`@format ${format}`] : []),
    ...(fallback === undefined ? [] : [`@default ${prose(jsonExcerpt(fallback))}`]),
    ...(first("deprecated") === true ? ["@deprecated"] : [])
  ]
  return docComment([typeof description === "string" ? prose(description) : "", tags.join("\n")])
}
