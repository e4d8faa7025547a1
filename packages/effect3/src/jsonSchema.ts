import * as JSONSchema from "effect/JSONSchema"
import * as Schema from "effect/Schema"

/** The JSON Schema of a Schema's encoded side. It throws if there is none. */
export const toJsonSchema = (schema: Schema.Schema.AnyNoContext): unknown =>
  JSONSchema.make(Schema.encodedBoundSchema(schema))
