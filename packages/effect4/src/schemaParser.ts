/** Running a Schema, and reading one level of why a value does not fit it. */
import type { Fault, Mismatch } from "#common/fault"
import type { Effect } from "effect/Effect"
import type { Result } from "effect/Result"
import type { Codec } from "effect/Schema"
import type * as SchemaIssue from "effect/SchemaIssue"
import * as SchemaParser from "effect/SchemaParser"
import { nameOf } from "./schemaAst.js"

export { mapError } from "effect/Effect"

export type ParseIssue = SchemaIssue.Issue

/** An issue holds the value only if asked to. Only its kind is ever shown. */
const options = { reportInput: true }

export const encode = <A, I>(schema: Codec<A, I>): ((value: A) => Effect<I, ParseIssue>) =>
  SchemaParser.encodeEffect(schema, options)

export const decode = <A, I>(schema: Codec<A, I>): ((value: unknown) => Effect<A, ParseIssue>) =>
  SchemaParser.decodeUnknownEffect(schema, options)

export const encodeResult = <A, I>(schema: Codec<A, I>, value: A): Result<I, ParseIssue> =>
  SchemaParser.encodeResult(schema)(value, options)

export const decodeResult = <A, I>(schema: Codec<A, I>, value: unknown): Result<A, ParseIssue> =>
  SchemaParser.decodeUnknownResult(schema)(value, options)

const mismatch = ({ ast, input }: SchemaIssue.InvalidType | SchemaIssue.AnyOf | SchemaIssue.OneOf): Mismatch => ({
  _tag: "Type",
  expected: nameOf(ast),
  actual: input
})

const check = (expected: unknown): Fault<ParseIssue> => ({
  _tag: "Check",
  expected: typeof expected === "string" ? expected : "a valid value"
})

export const faultOf = (issue: ParseIssue): Fault<ParseIssue> => {
  switch (issue._tag) {
    case "Pointer":
      return issue
    case "Composite":
      return { _tag: "Several", issues: issue.issues, union: undefined }
    case "AnyOf":
      return { _tag: "Several", issues: issue.issues, union: mismatch(issue) }
    case "Filter":
      return check(issue.filter.annotations?.expected)
    case "InvalidValue":
      return check(issue.annotations?.expected)
    case "Encoding":
      return faultOf(issue.issue)
    case "InvalidType":
    case "OneOf":
      return mismatch(issue)
    case "MissingKey":
      return { _tag: "Missing" }
    case "UnexpectedKey":
      return { _tag: "Unexpected" }
    case "Forbidden":
      return { _tag: "Forbidden" }
  }
}
