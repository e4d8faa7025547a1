/** Reads the values of flags. A reason follows the flag's name, and never quotes a value that may be a secret. */
import * as Duration from "#effect/Duration"
import * as Result from "#effect/Result"

export type Pair = readonly [name: string, value: string]

export const pair = (text: string): Result.Result<Pair, string> => {
  const cut = text.indexOf("=")
  return cut > 0
    ? Result.succeed([text.slice(0, cut), text.slice(cut + 1)])
    : Result.fail("needs a name, = and a value.")
}

export const variable = (text: string, env: NodeJS.ProcessEnv): Result.Result<Pair, string> => {
  if (text.includes("=")) return pair(text)
  const value = env[text]
  return typeof value === "string"
    ? Result.succeed([text, value])
    : Result.fail("needs NAME=VALUE, or the name of a variable that is set.")
}

export const header = (text: string): Result.Result<Pair, string> => {
  const [, name, value] = /^([\w!#$%&'*+.^`|~-]+):([\t -~\u00a0-\u00ff]+)$/.exec(text) ?? []
  return name !== undefined && value?.trim()
    ? Result.succeed([name, value.trim()])
    : Result.fail("needs the form 'Name: value', in quotes and in characters that HTTP can carry.")
}

const units: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 }

/** A bare number counts seconds. */
export const duration = (text: string): Result.Result<Duration.Duration, string> => {
  const [, amount, unit = "s"] = /^(\d+(?:\.\d+)?)(ms|s|m|h)?$/.exec(text) ?? []
  const millis = Math.ceil(Number(amount) * (units[unit] ?? 0))
  return millis > 0
    ? Result.succeed(Duration.millis(millis))
    : Result.fail("needs a time such as 500ms, 30s, 5m or 1h.")
}

export const port = (text: string): Result.Result<number, string> =>
  /^\d{1,5}$/.test(text) && Number(text) <= 65_535 ? Result.succeed(Number(text)) : Result.fail("needs a port number.")

export const count = (text: string): Result.Result<number, string> =>
  /^[1-9]\d{0,8}$/.test(text) ? Result.succeed(Number(text)) : Result.fail("needs a whole number, from 1 up.")

export const oneOf =
  <const A extends string | number>(choices: ReadonlyArray<A>) =>
  (text: string): Result.Result<A, string> =>
    Result.fromNullishOr(
      choices.find((choice) => String(choice) === text),
      () => `needs one of: ${choices.join(", ")}.`
    )
