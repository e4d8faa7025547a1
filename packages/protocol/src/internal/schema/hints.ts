/**
 * A Schema describes a value as users see it. These annotations tell the decoder how to get there from what servers
 * really send. Effect's own decoder ignores them.
 */
import type * as Schema from "#effect/Schema"
import type * as AST from "#effect/SchemaAST"
import { openStruct, requiredField, type RequiredField } from "#major/schema"
import { annotationOf } from "#major/schemaAst"

const HintsId = Symbol.for("effect-mcp-client/DecoderHints")

export interface Hints {
  /** On a field: makes its value when it is missing or null. */
  readonly fallback?: () => unknown
  /** On a field: its name in an earlier revision. */
  readonly legacyKey?: string
  /** On a type or a field: is read leniently whatever the decoder's options. */
  readonly lenient?: boolean
  /** On a type: makes a stand-in for a value that does not fit, or gives `undefined` to let it fail. */
  readonly orElse?: (raw: unknown) => unknown
}

export const hints = (value: Hints): { readonly [HintsId]: Hints } => ({ [HintsId]: value })

// The cast holds because only `hints` writes this annotation.
export const hintsOf = (annotated: AST.AST | AST.PropertySignature): Hints =>
  (annotationOf(annotated, HintsId) as Hints | undefined) ?? {}

/** A struct that keeps the fields it does not know, under Effect's decoder as under the decoder. */
export const object = <Fields extends Schema.Struct.Fields>(fields: Fields, how: Hints = {}): Schema.Struct<Fields> =>
  openStruct(fields, hints(how))

/** A field that users can count on, though a server may leave it out. */
export const withFallback = <A>(schema: Schema.Codec<A>, fallback: () => NoInfer<A>): RequiredField<A> =>
  requiredField(schema, hints({ fallback }))
