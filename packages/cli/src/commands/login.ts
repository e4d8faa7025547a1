/** `login`, `logout` and `keychain`. */
import { count } from "#base/layout"
import * as Effect from "#effect/Effect"
import * as Result from "#effect/Result"
import * as Struct from "#effect/Struct"
import { usage } from "../Failure.js"
import { authMethods, callbackHosts, type LoginSettings } from "../server/loginSettings.js"
import * as Target from "../server/target.js"
import * as Terminal from "../terminal/terminal.js"
import * as Flags from "../usage/flags.js"
import * as Values from "../usage/values.js"
import * as Command from "./command.js"

const remote = Effect.promise(() => import("../server/remote.js"))

const overHttp = (target: Target.Target) =>
  target._tag === "Remote" && target.transport !== "ws"
    ? Effect.succeed(target)
    : Effect.fail(usage(`${target.name} is not reached over HTTP, so it has no login.`))

const { account, allowInsecureHttp, header, noBrowser, protocol, runHelper, timeout } = Flags.server

const parameters = (name: string, description: string): Flags.Parameter<Record<string, string> | undefined> => {
  const pairs = Flags.repeated(name, "NAME=VALUE", description, Values.pair)
  const toRecord = (all: ReadonlyArray<Values.Pair>) => (all.length > 0 ? Object.fromEntries(all) : undefined)
  return { ...pairs, parse: (texts) => Result.map(pairs.parse(texts), toRecord) }
}

/** A switch that is not given says nothing. */
const optIn = (name: string, description: string): Flags.Parameter<true | undefined> => ({
  ...Flags.boolean(name, description),
  parse: (texts) => Result.succeed(texts.length > 0 || undefined)
})

const settings: Flags.Declared<{ [K in keyof Required<LoginSettings>]: LoginSettings[K] }> = {
  clientId: Flags.text("client-id", "ID", "A client that was registered beforehand. Default: register one."),
  clientMetadataUrl: Flags.text("client-metadata-url", "URL", "A client ID metadata document, to use as the client."),
  clientName: Flags.text("client-name", "NAME", "The name to register under. Default: effect-mcp-client."),
  authMethod: Flags.optional("auth-method", "METHOD", "How the client's secret is sent.", Values.oneOf(authMethods)),
  callbackHost: Flags.optional(
    "callback-host",
    "HOST",
    "The host of the redirect URI. Default: 127.0.0.1.",
    Values.oneOf(callbackHosts)
  ),
  callbackPort: Flags.optional("callback-port", "PORT", "The port of the redirect URI. Default: any.", Values.port),
  callbackPath: Flags.text("callback-path", "PATH", "The path of the redirect URI. Default: /callback."),
  issuer: Flags.text("issuer", "URL", "The only authorization server to use. Default: the server's choice."),
  issuerAlias: Flags.text("issuer-alias", "URL", "With --issuer: the other name that its metadata gives."),
  issuerMetadataUrl: Flags.text("issuer-metadata-url", "URL", "The authorization server's metadata. Default: find it."),
  assumePkce: optIn("assume-pkce", "Use PKCE although the authorization server does not list it."),
  allowPrivateAddresses: optIn("allow-private-addresses", "Let a public server name a private address to log in at."),
  resource: Flags.optional("resource", "URL", "The resource to ask for, or false for none.", (text) =>
    Result.succeed(text !== "false" && text)
  ),
  parameters: parameters("parameter", "A parameter to start the login with. An empty one is left out."),
  refreshParameters: parameters("refresh-parameter", "A parameter for each refresh. An empty one is left out.")
}

export const login: Command.Command = Command.make(
  "login",
  "Log in to a remote server, and keep the login for the other commands.",
  {
    device: Flags.boolean("device", "Enter a code on any device, in place of a browser on this one."),
    noBrowser,
    scope: Flags.repeated(
      "scope",
      "SCOPE",
      "A scope to ask for. Default: those that the server names.",
      Result.succeed
    ),
    account,
    loginTimeout: Flags.optional(
      "login-timeout",
      "DURATION",
      "How long to wait for you. Default: 10m.",
      Values.duration
    ),
    ...settings,
    ...Flags.target,
    header,
    allowInsecureHttp,
    runHelper,
    timeout,
    protocol
  },
  function* (flags) {
    const target = yield* Effect.flatMap(Target.resolve({ ...flags, env: [], verbose: false }), overHttp)
    if (Object.hasOwn(target.headers, "authorization")) {
      return yield* usage(`${target.name} has an Authorization header, which is sent in place of any login.`)
    }
    const { logIn, place } = yield* remote
    const kept = yield* logIn(
      target,
      { protocol: flags.protocol, runHelper: flags.runHelper, reconnect: false },
      flags,
      Struct.pick(flags, Struct.keys(settings))
    )
    if (kept === undefined) return yield* Terminal.print(`${target.name} did not ask for a login.`)
    const scopes = kept.scopes.length === 0 ? "" : `, for ${kept.scopes.join(" ")}`
    yield* Terminal.print(`Logged in to ${target.name}${scopes}. The login is kept in ${yield* place}.`)
  }
)

export const logout: Command.Command = Command.make(
  "logout",
  "Forget a server's login, and revoke its tokens.",
  { ...Flags.target, account },
  function* (flags) {
    const target = yield* Effect.flatMap(Target.find(flags), overHttp)
    const result = yield* (yield* remote).logOut(target, flags.account)
    if (result._tag === "NotLoggedIn") return yield* Terminal.print(`There is no login for ${target.name}.`)
    yield* Terminal.print(`Logged out of ${target.name}.`)
    if (result._tag === "Forgotten") {
      const again = result.canRetry ? " Log out again to revoke them." : ""
      yield* Terminal.note(`Its tokens stay valid until they expire: ${result.reason}.${again}`)
    }
  }
)

export const keychain: Command.Command = Command.make(
  "keychain",
  "Move the logins to the system's keychain, and keep later ones there.",
  {},
  function* () {
    yield* Terminal.print(`Moved ${count(yield* (yield* remote).move, "login")} to the keychain.`)
  }
)
