/** Building Schemas, where the majors have no combinator in common. */
import * as Schema from "effect/Schema"

export { Duration as JsonDuration } from "effect/Schema"

export type AnyCodec = Schema.Schema.AnyNoContext

/** The second argument of an error's constructor, for fields that are known to be right. */
export const unchecked: Schema.MakeOptions = { disableValidation: true }

/** A field that may be left out, when it is decoded as when it is made. */
export const withDefault = <S extends Schema.Schema.AnyNoContext>(
  schema: S,
  value: () => S["Type"]
): Schema.optionalWith<S, { default: () => S["Type"] }> => Schema.optionalWith(schema, { default: value })

/** An optional field in which null is absence. */
export const optionalOrNull = <A, I>(
  schema: Schema.Schema<A, I>
): Schema.optionalWith<Schema.Schema<A, I>, { nullable: true }> => Schema.optionalWith(schema, { nullable: true })

export const matching = (pattern: RegExp): Schema.Schema<string> => Schema.String.pipe(Schema.pattern(pattern))

export const annotate = <A, I>(schema: Schema.Schema<A, I>, annotations: object): Schema.Schema<A, I> =>
  schema.annotations({ ...annotations })

export type RequiredField<A> = Schema.PropertySignature<":", A, never, ":", A>

export const requiredField = <A>(schema: Schema.Schema<A>, annotations: object): RequiredField<A> =>
  Schema.propertySignature(schema).annotations({ ...annotations })

export const optionalField = <A>(schema: Schema.Schema<A>, annotations: object): Schema.optional<Schema.Schema<A>> =>
  Schema.optional(schema).annotations({ ...annotations })

/** A struct that keeps the fields that it does not know. */
export const openStruct = <F extends Schema.Struct.Fields>(fields: F, annotations: object): Schema.Struct<F> =>
  Schema.Struct(fields).annotations({ parseOptions: { onExcessProperty: "preserve" }, ...annotations })
