/** Masks our credentials where a server echoes them, before anything reads, stores or passes on its message. */
import { childOf } from "#base/json"
import { formsOf, maskForms, redacted } from "#base/text"

/** A shorter credential may be ordinary text too, so it is masked only in the prose of definitions and errors. */
const unmistakable = 16

const prose = new Set(["description", "title", "instructions", "default", "examples", "text", "structuredContent"])

/** These go back to the server as they came. */
const opaque = new Set(["requestState", "cursor", "nextCursor", "taskId", "progressToken"])

const isDefinition = (method: string): boolean =>
  method === "initialize" || method === "server/discover" || (method.endsWith("/list") && method !== "tasks/list")

const isError = (result: unknown): boolean =>
  childOf(result, "isError") === true || childOf(childOf(result, "result"), "isError") === true

/** It changes a message in place, which must be freshly parsed. `method` is that of the request which it answers. */
export type MaskEchoes = (message: unknown, method?: string) => void

type Mask = (text: string) => string

/** The password `postgres` is no echo in "Queries a postgres database", nor is `test` one in "latest". */
const isWord = (credential: string): boolean => credential.length < unmistakable && /^[a-z]{4,}$/i.test(credential)

const masksOf = (all: ReadonlyArray<string>) => {
  const maskOf = (some: ReadonlyArray<string>): Mask => {
    const forms = formsOf(some)
    return (text) => maskForms(text, forms)
  }
  const inDefinitions = maskOf(all.filter((one) => !isWord(one)))
  const words = new RegExp(`\\b(${all.filter(isWord).join("|")})\\b`, "g")
  const inErrors: Mask = all.some(isWord) ? (text) => inDefinitions(text).replace(words, redacted) : inDefinitions
  return { all, anywhere: maskOf(all.filter(({ length }) => length >= unmistakable)), inDefinitions, inErrors }
}

const maskInPlace = (message: object, anywhere: Mask, inProse: Mask): void => {
  const stack: Array<readonly [object, isProse: boolean, isData: boolean]> = [[message, false, false]]
  for (let next = stack.pop(); next; next = stack.pop()) {
    const [holder, isInProse, isData] = next
    for (const [key, value] of Object.entries(holder)) {
      if (!isData && opaque.has(key)) continue
      const isProse = isInProse || prose.has(key)
      if (typeof value === "object" && value !== null)
        stack.push([value, isProse, isData || key === "structuredContent"])
      const name = anywhere(key)
      const masked: unknown = typeof value === "string" ? (isProse ? inProse : anywhere)(value) : value
      if (name !== key) Reflect.deleteProperty(holder, key)
      if (name !== key || masked !== value) Reflect.set(holder, name, masked)
    }
  }
}

export const make = (credentials: () => Iterable<string>): MaskEchoes => {
  let masks = masksOf([])
  return (message, method = "") => {
    const all = [...credentials()]
    if (all.length === 0 || typeof message !== "object" || message === null) return
    if (masks.all.length !== all.length || masks.all.some((one, at) => one !== all[at])) masks = masksOf(all)
    const { anywhere, inDefinitions, inErrors } = masks
    maskInPlace(message, anywhere, isDefinition(method) ? inDefinitions : isError(message) ? inErrors : anywhere)
  }
}
