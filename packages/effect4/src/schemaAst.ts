/** Reading the tree of a Schema, where its nodes have other shapes. */
import * as Schema from "effect/Schema"
import * as AST from "effect/SchemaAST"

export const annotationOf = (node: AST.AST | AST.PropertySignature, key: symbol): unknown =>
  Reflect.get(("_tag" in node ? node.annotations : node.type.context?.annotations) ?? {}, key)

export const isOptional = (field: AST.PropertySignature): boolean => AST.isOptional(field.type)

/** Whether a value has to pass a check beyond its type. */
export const isRefined = (ast: AST.AST): boolean => ast.checks !== undefined

export const unionOf = (types: ReadonlyArray<AST.AST>): AST.AST =>
  (types.length === 1 && types[0]) || new AST.Union(types)

/** The type of the items, if this is a plain array. */
export const itemOf = (ast: AST.AST): AST.AST | undefined =>
  AST.isArrays(ast) && ast.elements.length === 0 && ast.rest.length === 1 ? ast.rest[0] : undefined

export const nameOf = (ast: AST.AST): string => {
  const given = ast.annotations?.identifier ?? ast.annotations?.expected
  if (typeof given === "string") return given
  switch (ast._tag) {
    case "Union":
      return ast.types.map(nameOf).join(" | ")
    case "Literal":
      return typeof ast.literal === "string" ? JSON.stringify(ast.literal) : String(ast.literal)
    case "Objects":
    case "ObjectKeyword":
      return "object"
    case "Arrays":
      return "array"
    default:
      return ast._tag.toLowerCase()
  }
}

export const guardOf = (ast: AST.AST): ((value: unknown) => boolean) =>
  Schema.is(Schema.make<Schema.Codec<unknown>>(ast))

/** The `_tag` that a Schema's encoded side requires, if it has one. */
export const tagOf = (ast: AST.AST): unknown => {
  const encoded = AST.toEncoded(ast)
  const tag = AST.isObjects(encoded) ? encoded.propertySignatures.find(({ name }) => name === "_tag") : undefined
  return tag?.type._tag === "Literal" ? tag.type.literal : undefined
}
