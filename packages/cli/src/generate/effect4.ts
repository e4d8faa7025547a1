/** Schemas as Effect 4 writes them. A Struct always drops other properties, so each one that must not says so. */
import type { Check } from "./checks.js"
import { commonHelpers, makeHelpers, presentHelper } from "./helpers.js"
import type { Syntax } from "./syntax.js"
import { call, list, literal, type Primitive } from "./text.js"

const table = {
  open: `/** Keeps properties that are not listed, and leaves them out of the type. */
const open = <A extends object>(struct: Schema.Codec<A> & Schema.StructWithRest.Objects): Schema.Codec<A> =>
  Schema.StructWithRest(struct, [Schema.Record(Schema.String, Schema.Unknown)])`,
  closed: `/** Refuses properties that are not listed. */
const closed = <A extends object>(struct: Schema.Codec<A> & Schema.StructWithRest.Objects): Schema.Codec<A> => {
  const listed = new Set(struct.ast.propertySignatures.map(({ name }) => name))
  const unexpected = (object: object) =>
    Object.keys(object).flatMap((key) => (listed.has(key) ? [] : [{ path: [key], issue: "is unexpected" }]))
  return open(struct).check(Schema.makeFilter(unexpected))
}`,
  intact: `/** Checks a value and passes it on as it is, with the properties that the Schema would drop. */
const intact = <A>(schema: Schema.Codec<A>): Schema.Codec<A> => {
  const decode = Schema.decodeUnknownResult(schema)
  return Schema.Any.check(
    Schema.makeFilter((value) => {
      const result = decode(value)
      return result._tag === "Success" || result.failure.issue
    })
  )
}`,
  present: presentHelper,
  notNaN: `const notNaN = (value: number) => !Number.isNaN(value) || "must be a number"`,
  ...commonHelpers
}

const builtIn: Record<Exclude<Check["name"], keyof typeof table>, string> = {
  minimum: "isGreaterThanOrEqualTo",
  exclusiveMinimum: "isGreaterThan",
  maximum: "isLessThanOrEqualTo",
  exclusiveMaximum: "isLessThan",
  multipleOf: "isMultipleOf",
  minLength: "isMinLength",
  minCharacters: "isMinCodePoints",
  maxCharacters: "isMaxCodePoints",
  pattern: "isPattern",
  minItems: "isMinLength",
  maxItems: "isMaxLength",
  minProperties: "isMinProperties",
  maxProperties: "isMaxProperties",
  propertyNames: "isPropertyNames"
}

/** The compiler gives up on the type of a deep Schema, unless it is made to work it out a few levels at a time. */
const levelsAtOnce = 10

/** A call whose one argument is an array. */
const callWithArray = (callee: string, items: ReadonlyArray<string>): string => list(`${callee}([`, items, "])")

/** JSON's `1e999` is read as Infinity, on which a literal or a filter would throw. */
const finite = (source: string): string => source.replace(/^(-?)Infinity$/, "$1Number.MAX_VALUE")

const literals = (values: ReadonlyArray<Primitive>): string => {
  const others = values.filter((value) => value !== null).map((value) => finite(literal(value)))
  const source = others.length === 1 ? call("Schema.Literal", ...others) : callWithArray("Schema.Literals", others)
  return values.includes(null) ? call("Schema.NullOr", source) : source
}

const union = (members: ReadonlyArray<string>): string => callWithArray("Schema.Union", members)

/**
 * Wraps a suspend, or a name that may stand for one. A bare suspend takes no check, and a Union forgets that it is an
 * optional element and throws.
 */
const unsuspended = (source: string): string => (/^(Schema\.suspend\(|\w+$)/.test(source) ? union([source]) : source)

const record = (value: string): string => call("Schema.Record", "Schema.String", value)

export const effect4 = (): Syntax => {
  const { declarations, has, use } = makeHelpers(table)
  const filter = ({ argument = "", name }: Check) => {
    if (has(name)) return `Schema.makeFilter(${use(name, argument || undefined)})`
    // The built-in filters take a negative size for zero.
    const isImpossible = (name === "maxCharacters" || name === "maxProperties") && Number(argument) < 0
    return isImpossible ? "Schema.makeFilter(() => false)" : `Schema.${builtIn[name]}(${finite(argument)})`
  }
  const checked: Syntax["checked"] = (source, checks) => {
    if (checks.length === 0) return source
    // NaN is ordered below every number, so upper bounds alone would let it through.
    const takesNaN = source === "Schema.Number" && checks.every(({ name }) => /maximum$/i.test(name))
    return source + call(".check", ...(takesNaN ? [`Schema.makeFilter(${use("notNaN")})`] : []), ...checks.map(filter))
  }
  return {
    toolModule: "effect-mcp-client/v4/McpTool",
    helpers: declarations,
    schemaType: (type) => `Schema.Codec<${type}>`,
    checked,
    literals,
    union,
    tuple: (elements, rest) => {
      const source = callWithArray("Schema.Tuple", elements)
      return rest === undefined ? source : call("Schema.TupleWithRest", source, list("[", [rest], "]"))
    },
    optionalElement: (source) => call("Schema.optionalKey", unsuspended(source)),
    record,
    struct: (fields, excess) => {
      const source = call("Schema.Struct", fields)
      if (excess === "drop") return source
      // `closed` is built on `open`.
      const open = use("open", source)
      return excess === "keep" ? open : use("closed", source)
    },
    structWithRest: (fields) =>
      call("Schema.StructWithRest", call("Schema.Struct", fields), `[${record("Schema.Unknown")}]`),
    nested: (source, depth) => (depth % levelsAtOnce === 0 ? call("Schema.revealCodec", source) : source),
    present: (source) => `${unsuspended(source)}.check(Schema.makeFilter(${use("present")}))`,
    inheritedName: (source) => source,
    keepInside: (source) => source,
    keepReference: (source) => use("intact", source)
  }
}
