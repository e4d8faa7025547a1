/** Schemas as Effect 3 writes them. What a Struct does with other properties is an annotation, which is inherited. */
import type { Check } from "./checks.js"
import { commonHelpers, makeHelpers, presentHelper } from "./helpers.js"
import type { Syntax } from "./syntax.js"
import { call, list, literal } from "./text.js"

const table = {
  closed: `/** Refuses properties that are not listed. */
const closed = { parseOptions: { onExcessProperty: "error" } } as const`,
  open: `/** Keeps properties that are not listed. */
const open = { parseOptions: { onExcessProperty: "preserve" } } as const`,
  present: presentHelper,
  minCharacters: `/** Counts an emoji as one character, where \`Schema.minLength\` counts two. */
const minCharacters = (min: number) => (text: string) =>
  Array.from(text).length >= min || \`must have at least \${min} characters\``,
  maxCharacters: `/** Counts an emoji as one character, where \`Schema.maxLength\` counts two. */
const maxCharacters = (max: number) => (text: string) =>
  Array.from(text).length <= max || \`must have at most \${max} characters\``,
  minProperties: `const minProperties = (min: number) => (object: object) =>
  Object.keys(object).length >= min || \`must have at least \${min} properties\``,
  maxProperties: `const maxProperties = (max: number) => (object: object) =>
  Object.keys(object).length <= max || \`must have at most \${max} properties\``,
  propertyNames: `const propertyNames = <A>(schema: Schema.Schema<A>) => (object: object) =>
  Object.keys(object).every((key) => Schema.is(schema)(key)) || "has a property whose name is not allowed"`,
  ...commonHelpers
}

const builtIn: Record<Exclude<Check["name"], keyof typeof table>, string> = {
  minimum: "greaterThanOrEqualTo",
  exclusiveMinimum: "greaterThan",
  maximum: "lessThanOrEqualTo",
  exclusiveMaximum: "lessThan",
  multipleOf: "multipleOf",
  minLength: "minLength",
  pattern: "pattern",
  minItems: "minItems",
  maxItems: "maxItems"
}

/** `pipe` is typed for a limited number of arguments. */
const maxPiped = 16

export const effect3 = (): Syntax => {
  const { declarations, has, use } = makeHelpers(table)
  const filter = ({ argument, name }: Check) =>
    has(name) ? `Schema.filter(${use(name, argument)})` : `Schema.${builtIn[name]}(${argument})`
  const checked: Syntax["checked"] = (source, checks) =>
    checks.length === 0
      ? source
      : checked(source + call(".pipe", ...checks.slice(0, maxPiped).map(filter)), checks.slice(maxPiped))
  const annotated = (source: string, helper: "open" | "closed") => `${source}.annotations(${use(helper)})`
  const record = (value: string) => call("Schema.Record", list("{", ["key: Schema.String", `value: ${value}`], "}"))
  return {
    toolModule: "effect-mcp-client/McpTool",
    helpers: declarations,
    schemaType: (type) => `Schema.Schema<${type}>`,
    checked,
    literals: (values) => list("Schema.Literal(", values.map(literal), ")"),
    union: (members) => call("Schema.Union", ...members),
    tuple: (elements, rest) =>
      rest === undefined ? call("Schema.Tuple", ...elements) : call("Schema.Tuple", list("[", elements, "]"), rest),
    optionalElement: (source) => call("Schema.optionalElement", source),
    record,
    struct: (fields, excess, outer) => {
      const source = call("Schema.Struct", fields)
      if (excess === "refuse") return annotated(source, "closed")
      return excess === outer ? source : annotated(source, "open")
    },
    structWithRest: (fields) => call("Schema.Struct", fields, record("Schema.Unknown")),
    nested: (source) => source,
    present: (source) => source + call(".pipe", `Schema.filter(${use("present")})`),
    // A Union indexes its members' literals in plain objects. It does not look in a suspend.
    inheritedName: (source) => `Schema.suspend(() => ${source})`,
    keepInside: (source) => annotated(source, "open"),
    keepReference: (source, outer) => (outer === "refuse" ? annotated(source, "open") : source)
  }
}
