/** Running a Schema, and reading one level of why a value does not fit it. */
import type { Fault, Mismatch } from "#common/fault"
import type { Effect } from "effect/Effect"
import * as Option from "effect/Option"
import * as ParseResult from "effect/ParseResult"
import type { Schema } from "effect/Schema"
import * as AST from "effect/SchemaAST"
import * as Result from "./effect/Result.js"

export { mapError } from "effect/ParseResult"

export type ParseIssue = ParseResult.ParseIssue

export const encode: <A, I>(schema: Schema<A, I>) => (value: A) => Effect<I, ParseIssue> = ParseResult.encode

export const decode: <A, I>(schema: Schema<A, I>) => (value: unknown) => Effect<A, ParseIssue> =
  ParseResult.decodeUnknown

export const encodeResult = <A, I>(schema: Schema<A, I>, value: A): Result.Result<I, ParseIssue> =>
  Result.fromEither(ParseResult.encodeEither(schema)(value))

export const decodeResult = <A, I>(schema: Schema<A, I>, value: unknown): Result.Result<A, ParseIssue> =>
  Result.fromEither(ParseResult.decodeUnknownEither(schema)(value))

const nameOf = (ast: AST.AST): string =>
  (ast._tag === "Refinement" ? Option.getOrUndefined(AST.getDescriptionAnnotation(ast)) : undefined) ?? String(ast)

const mismatch = ({ actual, ast }: ParseResult.Type | ParseResult.Composite): Mismatch => ({
  _tag: "Type",
  expected: nameOf(ast),
  actual
})

export const faultOf = (issue: ParseIssue): Fault<ParseIssue> => {
  switch (issue._tag) {
    case "Pointer":
      return { _tag: "Pointer", path: [issue.path].flat(), issue: issue.issue }
    case "Composite":
      return {
        _tag: "Several",
        issues: [issue.issues].flat(),
        union: AST.isUnion(issue.ast) ? mismatch(issue) : undefined
      }
    case "Refinement":
      return issue.kind === "From" ? faultOf(issue.issue) : { _tag: "Check", expected: nameOf(issue.ast) }
    case "Transformation":
      return faultOf(issue.issue)
    case "Type":
      return mismatch(issue)
    default:
      return { _tag: issue._tag }
  }
}
