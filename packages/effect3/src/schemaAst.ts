/** Reading the tree of a Schema, where its nodes have other shapes. */
import * as Schema from "effect/Schema"
import * as AST from "effect/SchemaAST"

export const annotationOf = (node: AST.AST | AST.PropertySignature, key: symbol): unknown => node.annotations[key]

export const isOptional = (field: AST.PropertySignature): boolean => field.isOptional

/** Whether a value has to pass a check beyond its type. */
export const isRefined = (ast: AST.AST): boolean => AST.isRefinement(ast)

export const unionOf = (types: ReadonlyArray<AST.AST>): AST.AST => AST.Union.make(types)

/** The type of the items, if this is a plain array. */
export const itemOf = (ast: AST.AST): AST.AST | undefined =>
  AST.isTupleType(ast) && ast.elements.length === 0 && ast.rest.length === 1 ? ast.rest[0]?.type : undefined

export const nameOf = (ast: AST.AST): string => String(ast)

export const guardOf = (ast: AST.AST): ((value: unknown) => boolean) => Schema.is(Schema.make(ast))

/** The `_tag` that a Schema's encoded side requires, if it has one. */
export const tagOf = (ast: AST.AST): unknown => {
  const tag = AST.getPropertySignatures(AST.encodedAST(ast)).find(({ name }) => name === "_tag")
  return tag?.type._tag === "Literal" ? tag.type.literal : undefined
}
