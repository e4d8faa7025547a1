/** The values of a Schema, for a property test. */
export { make as valuesOf } from "effect/Arbitrary"
