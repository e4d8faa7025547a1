import * as AST from "effect/SchemaAST"

export {
  type AST,
  isBooleanKeyword as isBoolean,
  isLiteral,
  isNumberKeyword as isNumber,
  isStringKeyword as isString,
  isTupleType as isArrays,
  isTypeLiteral as isObjects,
  isUndefinedKeyword as isUndefined,
  isUnion,
  isUnknownKeyword as isUnknown,
  type PropertySignature,
  type TypeLiteral as Objects,
  type Union
} from "effect/SchemaAST"

export const isNull = (ast: AST.AST): boolean => AST.isLiteral(ast) && ast.literal === null
