/** The values of a Schema, for a property test. */
import * as Arbitrary from "effect/Arbitrary"
import * as Effect from "effect/Effect"
import type * as Schema from "effect/Schema"
import * as FastCheck from "fast-check"

export const valuesOf = <A>(schema: Schema.Codec<A>) => {
  const values = Arbitrary.schema(schema)
  return FastCheck.nat().map((seed) => Effect.runSync(Arbitrary.sampleEffect(values, { count: 1, seed }))[0])
}
