/** `login` and `logout`. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { usage } from "../Failure.js"
import { remote } from "../server/connect.js"
import * as Target from "../server/target.js"
import * as Terminal from "../terminal/terminal.js"
import * as Flags from "../usage/flags.js"
import * as Values from "../usage/values.js"
import * as Command from "./command.js"

const overHttp = (target: Target.Target) =>
  target._tag === "Remote" && target.transport !== "ws"
    ? Effect.succeed(target)
    : Effect.fail(usage(`${target.name} is not reached over HTTP, so it has no login.`))

const { header, noBrowser, protocol, timeout } = Flags.server

export const login: Command.Command = Command.make(
  "login",
  "Log in to a remote server, and keep the login for the other commands.",
  {
    device: Flags.boolean("device", "Enter a code on any device, in place of a browser on this one."),
    noBrowser,
    scope: Flags.repeated("scope", "SCOPE", "A scope to ask for. Default: those that the server names.", Either.right),
    clientId: Flags.text("client-id", "ID", "A client that was registered beforehand. Default: register one."),
    callbackPort: Flags.optional("callback-port", "PORT", "The port of the redirect URI. Default: any.", Values.port),
    ...Flags.target,
    header,
    timeout,
    protocol
  },
  (flags) =>
    Effect.gen(function* () {
      const target = yield* Effect.flatMap(Target.resolve({ ...flags, env: [], verbose: false }), overHttp)
      if (Object.hasOwn(target.headers, "authorization")) {
        return yield* usage(`${target.name} has an Authorization header, which is sent in place of any login.`)
      }
      const { logIn, loginsFile } = yield* remote
      const kept = yield* logIn(target, { protocol: flags.protocol, reconnect: false }, flags)
      if (kept === undefined) return yield* Terminal.print(`${target.name} did not ask for a login.`)
      const scopes = kept.scopes.length === 0 ? "" : `, for ${kept.scopes.join(" ")}`
      yield* Terminal.print(`Logged in to ${target.name}${scopes}. The login is kept in ${loginsFile}.`)
    })
)

export const logout: Command.Command = Command.make(
  "logout",
  "Forget a server's login, and revoke its tokens.",
  { ...Flags.target },
  (flags) =>
    Effect.gen(function* () {
      const target = yield* Effect.flatMap(Target.find(flags), overHttp)
      const result = yield* (yield* remote).logOut(target)
      if (result._tag === "NotLoggedIn") return yield* Terminal.print(`There is no login for ${target.name}.`)
      yield* Terminal.print(`Logged out of ${target.name}.`)
      if (result._tag === "Forgotten")
        yield* Terminal.note(`Its tokens stay valid until they expire: ${result.reason}.`)
    })
)
