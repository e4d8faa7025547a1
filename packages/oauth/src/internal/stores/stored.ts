/** The text form of stored logins, which the file store and the key-value store share. */
import * as Effect from "#effect/Effect"
import * as Schema from "#effect/Schema"
import { decode } from "#major/schemaParser"
import { asObject, isObject, isTooDeep, parseJson } from "#base/json"
import { printable } from "#base/text"
import { Login } from "../Login.js"

const advice = {
  Damaged: "It was left as it is. Mend or remove it, then log in again.",
  UnknownVersion: "It was left as it is. Upgrade effect-mcp-client, or use another store.",
  Locked: "Try again when the other process has finished.",
  Unavailable: "Check that it can be read and written.",
  InTransaction: "Use it, and the clients that use it, outside `sql.withTransaction`.",
  Removed: "To start that owner anew, open their store again.",
  Invalid: "What it held was left as it is."
}

/** The store could not be read or written. What it holds has not been changed. */
export class OAuthStoreFailed extends Schema.TaggedError<OAuthStoreFailed>("effect-mcp-client/OAuthStoreFailed")(
  "OAuthStoreFailed",
  {
    /** The path of the file, or the key of the entry. */
    location: Schema.String,
    reason: Schema.Literals([
      "Damaged",
      "UnknownVersion",
      "Locked",
      "Unavailable",
      "InTransaction",
      "Removed",
      "Invalid"
    ]),
    /** The reason in words. It quotes nothing that is stored. */
    description: Schema.String
  }
) {
  override get message(): string {
    return printable(`the login store ${this.location} ${this.description}. ${advice[this.reason]}`)
  }
}

export const unavailable =
  (location: string) =>
  ({ cause, message }: { readonly message: string; readonly cause?: unknown }): OAuthStoreFailed => {
    // Effect 4 keeps the system's own words in the cause.
    const words =
      cause instanceof Error && "syscall" in cause && !message.includes(cause.message) ? cause.message : message
    return new OAuthStoreFailed({ location, reason: "Unavailable", description: `is unavailable: ${words}` })
  }

/** Version 1 had no `id`, `widens` or `replaced` in a login, and no logins that wait to be revoked. It is read as it is. */
const version = 2

/** Logins by server. They stay undecoded, so that writing one leaves the others exactly as they were. */
export type Logins = ReadonlyMap<string, unknown>

const damaged = (location: string, how: string) =>
  new OAuthStoreFailed({ location, reason: "Damaged", description: `is damaged: ${how}` })

export const parse = (location: string, text: string): Effect.Effect<Logins, OAuthStoreFailed> => {
  if (text === "") return Effect.succeed(new Map())
  const json = parseJson(text)
  if (json === undefined) return damaged(location, "it is not JSON")
  const { servers, version: found } = asObject(json)
  if (typeof found !== "number") return damaged(location, "it has no version")
  if (found !== version && found !== 1) {
    const description = `has version ${found}, and this program reads up to version ${version}`
    return new OAuthStoreFailed({ location, reason: "UnknownVersion", description })
  }
  return isObject(servers) && !isTooDeep(json)
    ? Effect.succeed(new Map(Object.entries(servers)))
    : damaged(location, "it has no table of servers")
}

/** One server's login in a stored text. */
export const find = (
  location: string,
  text: string,
  server: string
): Effect.Effect<Login | undefined, OAuthStoreFailed> =>
  Effect.flatMap(parse(location, text), (logins) =>
    logins.has(server)
      ? Effect.mapError(decode(Login)(logins.get(server)), () =>
          damaged(location, "this server's entry is not a login")
        )
      : Effect.succeed(undefined)
  )

/** The text of the logins, with that of one server replaced or taken out. */
export const print = (logins: Logins, server: string, login: Login | undefined): string =>
  `${JSON.stringify({ version, servers: Object.fromEntries([...logins, [server, login]]) }, undefined, 2)}\n`

/** What could not be read back is not written, since it would take the place of a login that can. */
export const checkLogin = (location: string, login: Login | undefined): Effect.Effect<unknown, OAuthStoreFailed> => {
  const description = "was given a login that is not JSON or not whole, or whose token cannot stand in a header"
  return Effect.try(() => print(new Map(), "", login)).pipe(
    Effect.flatMap((text) => find(location, text, "")),
    Effect.mapError(() => new OAuthStoreFailed({ location, reason: "Invalid", description }))
  )
}
