/** Checking `key=value` against a URI template, which would expand a mistyped or missing variable to nothing. */
import { noSuch } from "../usage/suggest.js"

/** With one of these operators, a variable that is left out takes its separator with it, and the URI stays whole. */
const expression = /\{(?:([#./;?&])|\+)?([^{}]*)\}/g

export const problemOf = (template: string, keys: ReadonlyArray<string>): string | undefined => {
  const variables = Array.from(template.matchAll(expression)).flatMap(([, operator, list = ""]) =>
    list.split(",").map((spec) => ({ name: spec.replace(/[:*].*/, ""), isRequired: operator === undefined }))
  )
  const names = variables.map(({ name }) => name)
  const stray = keys.find((key) => !names.includes(key))
  if (stray !== undefined) return `The arguments do not fit the URI. ${noSuch("variable", stray, names)}`
  const missing = variables.find(({ isRequired, name }) => isRequired && !keys.includes(name))
  return missing && `The URI has the variable {${missing.name}}. Add ${missing.name}=VALUE.`
}
