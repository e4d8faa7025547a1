import * as Schema from "effect/Schema"

/** The JSON Schema of a Schema's encoded side. It throws if there is none. */
export const toJsonSchema = (codec: Schema.Codec<unknown, unknown>): unknown => {
  const { definitions, schema } = Schema.toJsonSchemaDocument(codec)
  return Object.keys(definitions).length === 0 ? schema : { ...schema, $defs: definitions }
}
