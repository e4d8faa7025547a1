/** Reads the values of flags. A reason follows the flag's name, and never quotes a value that may be a secret. */
import * as Duration from "effect/Duration"
import * as Either from "effect/Either"

export type Pair = readonly [name: string, value: string]

export const pair = (text: string): Either.Either<Pair, string> => {
  const cut = text.indexOf("=")
  return cut > 0 ? Either.right([text.slice(0, cut), text.slice(cut + 1)]) : Either.left("needs a name, = and a value.")
}

export const variable = (text: string, env: NodeJS.ProcessEnv): Either.Either<Pair, string> => {
  if (text.includes("=")) return pair(text)
  const value = env[text]
  return typeof value === "string"
    ? Either.right([text, value])
    : Either.left("needs NAME=VALUE, or the name of a variable that is set.")
}

export const header = (text: string): Either.Either<Pair, string> => {
  const [, name, value] = /^([\w!#$%&'*+.^`|~-]+):([\t -~\u00a0-\u00ff]+)$/.exec(text) ?? []
  return name !== undefined && value?.trim()
    ? Either.right([name, value.trim()])
    : Either.left("needs the form 'Name: value', in quotes and in characters that HTTP can carry.")
}

const units: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 }

/** A bare number counts seconds. */
export const duration = (text: string): Either.Either<Duration.Duration, string> => {
  const [, amount, unit = "s"] = /^(\d+(?:\.\d+)?)(ms|s|m|h)?$/.exec(text) ?? []
  const millis = Math.ceil(Number(amount) * (units[unit] ?? 0))
  return millis > 0 ? Either.right(Duration.millis(millis)) : Either.left("needs a time such as 500ms, 30s, 5m or 1h.")
}

export const port = (text: string): Either.Either<number, string> =>
  /^\d{1,5}$/.test(text) && Number(text) <= 65_535 ? Either.right(Number(text)) : Either.left("needs a port number.")

export const count = (text: string): Either.Either<number, string> =>
  /^[1-9]\d{0,8}$/.test(text) ? Either.right(Number(text)) : Either.left("needs a whole number, from 1 up.")

export const oneOf =
  <const A extends string | number>(choices: ReadonlyArray<A>) =>
  (text: string): Either.Either<A, string> =>
    Either.fromNullable(
      choices.find((choice) => String(choice) === text),
      () => `needs one of: ${choices.join(", ")}.`
    )
