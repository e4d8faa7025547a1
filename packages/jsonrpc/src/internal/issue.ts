/** Where and why a value does not fit a Schema, without the value: it may be a secret. */
import * as Option from "effect/Option"
import type * as ParseResult from "effect/ParseResult"
import * as SchemaAST from "effect/SchemaAST"
import { excerpt } from "./text.js"

export interface Issue {
  readonly path: ReadonlyArray<string | number>
  readonly reason: string
}

const kindOf = (value: unknown): string => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value)

const expected = (ast: SchemaAST.AST): string =>
  `expected ${Option.getOrElse(SchemaAST.getDescriptionAnnotation(ast).pipe(Option.filter(() => ast._tag === "Refinement")), () => excerpt(String(ast)))}`

/** The first fault in a tree of them. Among the members of a union, the one that got furthest. */
export const fromParseIssue = (issue: ParseResult.ParseIssue): Issue => {
  switch (issue._tag) {
    case "Pointer": {
      const { path, reason } = fromParseIssue(issue.issue)
      const keys = [issue.path].flat().map((key) => (typeof key === "number" ? key : excerpt(String(key))))
      return { path: [...keys, ...path], reason }
    }
    case "Composite": {
      const deepest = [issue.issues]
        .flat()
        .map(fromParseIssue)
        .reduce((best, next) => (next.path.length > best.path.length ? next : best))
      return issue.ast._tag === "Union" && deepest.path.length === 0
        ? { path: [], reason: `${expected(issue.ast)}, got ${kindOf(issue.actual)}` }
        : deepest
    }
    case "Refinement":
      return issue.kind === "From" ? fromParseIssue(issue.issue) : { path: [], reason: expected(issue.ast) }
    case "Transformation":
      return fromParseIssue(issue.issue)
    case "Type":
      return { path: [], reason: `${expected(issue.ast)}, got ${kindOf(issue.actual)}` }
    case "Missing":
      return { path: [], reason: "is missing" }
    case "Unexpected":
      return { path: [], reason: "is not expected" }
    case "Forbidden":
      return { path: [], reason: "cannot be checked synchronously" }
  }
}
