/** Building Schemas, where the majors have no combinator in common. */
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as SchemaGetter from "effect/SchemaGetter"

export type AnyCodec = Schema.Codec<unknown, unknown>

const DurationJson = Schema.Union([
  Schema.TaggedStruct("Millis", { millis: Schema.Number }),
  Schema.TaggedStruct("Nanos", { nanos: Schema.BigIntFromString }),
  Schema.TaggedStruct("Infinity", {})
])

/** A Duration in the JSON that Effect 3 gives it, so that a stored error opens on either major. */
export const JsonDuration: Schema.Codec<Duration.Duration, typeof DurationJson.Encoded> = DurationJson.pipe(
  Schema.decodeTo(Schema.Duration, {
    decode: SchemaGetter.transform((json) =>
      json._tag === "Millis"
        ? Duration.millis(json.millis)
        : json._tag === "Nanos"
          ? Duration.nanos(json.nanos)
          : Duration.infinity
    ),
    encode: SchemaGetter.transform(({ value }) =>
      value._tag === "Millis" || value._tag === "Nanos" ? value : { _tag: "Infinity" }
    )
  })
)

/** The second argument of an error's constructor, for fields that are known to be right. */
export const unchecked: Schema.MakeOptions = { disableChecks: true }

/** A field that may be left out, when it is decoded as when it is made. */
export const withDefault = <S extends AnyCodec & Schema.WithoutConstructorDefault>(
  schema: S,
  value: () => S["Type"] & S["~type.make.in"]
): Schema.withDecodingDefaultType<Schema.withConstructorDefault<S>> =>
  schema.pipe(Schema.withConstructorDefault(Effect.sync(value)), Schema.withDecodingDefaultType(Effect.sync(value)))

/** An optional field in which null is absence. */
export const optionalOrNull = <A, I>(
  schema: Schema.Codec<A, I>
): Schema.decodeTo<Schema.optional<Schema.Codec<A>>, Schema.optional<Schema.NullOr<Schema.Codec<A, I>>>> =>
  Schema.optional(Schema.NullOr(schema)).pipe(
    Schema.decodeTo(Schema.optional<Schema.Codec<A>>(Schema.toType(schema)), {
      decode: SchemaGetter.transformOptional(Option.filter((value): value is A | undefined => value !== null)),
      encode: SchemaGetter.passthroughSubtype()
    })
  )

export const matching = (pattern: RegExp): Schema.Codec<string> => Schema.String.check(Schema.isPattern(pattern))

export const annotate = <A, I>(schema: Schema.Codec<A, I>, annotations: object): Schema.Codec<A, I> =>
  schema.annotate({ ...annotations })

export type RequiredField<A> = Schema.Codec<A>

export const requiredField = <A>(schema: Schema.Codec<A>, annotations: object): RequiredField<A> =>
  schema.annotateKey({ ...annotations })

export const optionalField = <A>(schema: Schema.Codec<A>, annotations: object): Schema.optional<Schema.Codec<A>> =>
  Schema.optional(schema).annotateKey({ ...annotations })

const rest = [Schema.Record(Schema.String, Schema.Unknown)] as const

/** A struct that keeps the fields that it does not know. */
export const openStruct = <F extends Schema.Struct.Fields>(fields: F, annotations: object): Schema.Struct<F> =>
  // The cast keeps the index signature out of the type.
  Schema.StructWithRest(Schema.Struct(fields), rest).annotate({ ...annotations }) as unknown as Schema.Struct<F>
