/** What is wrong with a tool's schemas. */
import * as Result from "#effect/Result"
import type { JsonObject } from "#base/json"
import { compile } from "#jsonschema/compile"
import { combinators, isType, keywords, subschemasOf } from "#jsonschema/keywords"
import type { Tool } from "effect-mcp-client/McpSchema"
import * as Effect from "#effect/Effect"
import * as Layout from "#base/layout"
import { finding, type Finding } from "./findings.js"

interface Flaw {
  readonly level: "warning" | "problem"
  readonly text: string
}

const problem = (text: string): Flaw => ({ level: "problem", text })
const warning = (text: string): Flaw => ({ level: "warning", text })

const maxNodes = 10_000

/** Such as `if` and `not`. Their schemas test a value, and do not describe it. */
const isCondition = (keyword: string) => keywords.get(keyword)?.inPlace === true && !combinators.includes(keyword)

const ownFlaws = (schema: JsonObject): ReadonlyArray<Flaw> => {
  const declared = [schema.type ?? []].flat()
  const { items, prefixItems, required = [] } = schema
  return [
    ...declared.flatMap((type) => (isType(type) ? [] : [problem(`${Layout.json(type)} is not a JSON Schema type`)])),
    ...(Array.isArray(required) ? [] : [problem('"required" must be a list of names')]),
    ...(declared.includes("array") && (items ?? prefixItems) === undefined
      ? [warning('an array with no "items", which some model providers reject')]
      : [])
  ]
}

/** The flaws of a schema and of those inside it, each after the path to it. */
export const lint = (root: JsonObject, name: string): ReadonlyArray<Flaw> => {
  const nodes = [{ path: name, schema: root }]
  for (const { path, schema } of nodes) {
    for (const { key, keyword, schema: child } of subschemasOf(schema)) {
      const inner = Layout.oneLine(`${path}.${keyword}${key === undefined ? "" : `.${key}`}`)
      if (!isCondition(keyword) && nodes.length < maxNodes) nodes.push({ path: inner, schema: child })
    }
  }
  return nodes.flatMap(({ path, schema }) =>
    ownFlaws(schema).map((flaw) => ({ ...flaw, text: `${path}: ${flaw.text}` }))
  )
}

const flawsOf = (schema: JsonObject, name: string): Effect.Effect<ReadonlyArray<Flaw>> =>
  Effect.map(compile(schema), (validator) => {
    const flaws = lint(schema, name)
    // The validator would name the same problem again, without its path.
    if (Result.isSuccess(validator) || flaws.some((flaw) => flaw.level === "problem")) return flaws
    return [problem(`${name} cannot be used: ${validator.failure}`), ...flaws]
  })

const toolFlaws = ({ description, inputSchema, name, outputSchema }: Tool): Effect.Effect<ReadonlyArray<Flaw>> =>
  Effect.gen(function* () {
    const combinator = combinators.find((keyword) => keyword in inputSchema)
    const flaws = [
      ...(inputSchema.type === "object" ? [] : [problem('inputSchema must have "type": "object"')]),
      ...(combinator ? [warning(`inputSchema has "${combinator}" at its top, which some model providers reject`)] : []),
      ...(yield* flawsOf(inputSchema, "inputSchema")),
      ...(outputSchema ? yield* flawsOf(outputSchema, "outputSchema") : []),
      ...(description?.trim() ? [] : [warning("no description, so a model has only its name to go by")])
    ]
    return flaws.map((flaw) => ({ ...flaw, text: Layout.oneLine(`${name}: ${flaw.text}`, 500) }))
  })

export const schemas = (tools: ReadonlyArray<Tool>): Effect.Effect<ReadonlyArray<Finding>> =>
  Effect.map(Effect.forEach(tools, toolFlaws), (all) => {
    const report = (level: Flaw["level"], summary: string) => {
      const details = all.flat().flatMap((flaw) => (flaw.level === level ? [flaw.text] : []))
      return details.length === 0 ? [] : [finding("schemas", level, summary, details)]
    }
    const findings = [...report("problem", "some are not valid"), ...report("warning", "some are hard on models")]
    return findings.length > 0 ? findings : [finding("schemas", "ok", "every tool's schemas can be used")]
  })
