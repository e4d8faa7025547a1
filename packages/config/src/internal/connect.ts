/** From an `Entry` to a connected client. */
import * as Effect from "#effect/Effect"
import { FileSystem } from "#effect/FileSystem"
import type { HttpClient } from "#effect/http/HttpClient"
import * as Option from "#effect/Option"
import * as Redacted from "#effect/Redacted"
import type { Scope } from "#effect/Scope"
import * as Process from "#major/process"
import { credentialsIn, credentialsInArguments } from "#base/credentials"
import { reveal } from "#base/secrets"
import { printable } from "#base/text"
import { logWarning } from "#base/tracing"
import type { Auth } from "#http/Auth"
import { guardedClient } from "#tools/calls/guardedClient"
import { hasLists, permits } from "#tools/lists"
import type { Options as HttpOptions } from "effect-mcp-client/HttpTransport"
import * as StdioTransport from "effect-mcp-client/jsonrpc/StdioTransport"
import { Transport } from "effect-mcp-client/jsonrpc/Transport"
import * as McpClient from "effect-mcp-client/McpClient"
import type { McpError } from "effect-mcp-client/McpError"
import { WithTls } from "./certificates.js"
import { redact } from "./fields.js"
import { type Entry, InvalidEntry, type OAuthSettings, type RemoteEntry, type StdioEntry } from "./model.js"
import { isPlain } from "./variables.js"

/** The client's options, and those of the transports that a file has no place for. `RA` is what `auth` needs. */
export interface ConnectOptions<RE = never, RS = RE, RA = RE>
  extends McpClient.Options<RE, RS>, Pick<StdioTransport.Options, "framing" | "inheritEnv" | "sandbox" | "shutdown"> {
  /**
   * Whether an entry's `headersHelper`, which is a shell's line, may run. Defaults to `false`, and a warning is logged.
   *
   * It runs before the first request and again after a 401 or 403, or once for a WebSocket. It has ten seconds, and
   * this process's folder and environment, unless `inheritEnv` narrows that, with `CLAUDE_CODE_MCP_SERVER_NAME` and
   * `CLAUDE_CODE_MCP_SERVER_URL`. Its failure is `Unauthorized`.
   */
  readonly runHelper?: boolean | undefined
  /**
   * How to log in to an HTTP server, from the `OAuth` module. It is not used for an entry that has its own
   * `Authorization` header. There is none by default.
   */
  readonly auth?: Auth<RA> | undefined
  /**
   * Makes the way to log in from an entry's own OAuth settings, and takes the place of `auth`.
   * `OAuth.authorizationCode` fits as it is. Without this, an entry's OAuth settings are not used, and a warning is
   * logged.
   */
  readonly makeAuth?: ((settings: OAuthSettings) => Auth<RA>) | undefined
}

const stdio = (
  entry: StdioEntry,
  { framing, inheritEnv, sandbox, shutdown }: StdioTransport.Options
): Effect.Effect<Transport, never, Process.Spawner> => {
  const secrets = entry.secrets.map(reveal)
  const isOpen = (value: string) => isPlain(value) && !secrets.some((secret) => value.includes(secret))
  const env = Object.entries(entry.env).map(([name, value]) => [name, isOpen(reveal(value)) ? reveal(value) : value])
  const placed = Process.make(entry.command, entry.args.map(reveal), entry.cwd)
  return StdioTransport.make(placed, {
    env: Object.fromEntries(env),
    secrets: entry.secrets,
    framing,
    inheritEnv,
    sandbox: [entry.sandbox ?? [], sandbox ?? []].flat(),
    shutdown
  })
}

const warn = ({ file, name }: Entry, text: string) => logWarning(printable(`${name} (in ${file}): ${text}`))

const unsupported = ({ file, name }: Entry, description: string) =>
  new InvalidEntry({ server: name, file, reason: "Unsupported", description })

const makeDataFolder = (entry: Entry, folder: string): Effect.Effect<void, InvalidEntry> =>
  Effect.flatMap(Effect.serviceOption(FileSystem), (fs) =>
    Option.isNone(fs)
      ? Effect.fail(unsupported(entry, "a plugin needs a folder for its data. Provide a FileSystem to make it."))
      : Effect.mapError(fs.value.makeDirectory(folder, { recursive: true, mode: 0o700 }), () =>
          unsupported(entry, `the folder for its data cannot be made. Check that ${folder} may be written.`)
        )
  )

const authOf = <RA>(
  entry: RemoteEntry,
  { auth, makeAuth }: Pick<ConnectOptions<never, never, RA>, "auth" | "makeAuth">
): Effect.Effect<Auth<RA> | undefined> =>
  Effect.gen(function* () {
    const hasCredentials = Object.keys(entry.headers).some((name) => name.toLowerCase() === "authorization")
    if (hasCredentials || entry.oauth === false) return undefined
    if (makeAuth !== undefined) return makeAuth(entry.oauth ?? {})
    if (entry.oauth !== undefined) yield* warn(entry, "its OAuth settings are not used. Give `makeAuth` to use them.")
    return auth
  })

const unchecked =
  "an untrusted entry needs an HttpClient that checks what names resolve to. Provide `PublicHttp.layer()` from " +
  "effect-mcp-client/node, with any wrapper as its `transformClient`, or else `PublicAddress.layerBehindProxy()`."

const certified = (entry: RemoteEntry, client: HttpClient): Effect.Effect<HttpClient, InvalidEntry, Scope> =>
  Effect.flatMap(Effect.serviceOption(WithTls), (withTls) => {
    if (entry.tls === undefined) return Effect.succeed(client)
    if (Option.isNone(withTls)) {
      const advice = "Provide `Certificates.layer()` from effect-mcp-client/node."
      return Effect.as(warn(entry, `its certificates are not used. ${advice}`), client)
    }
    return Effect.mapError(withTls.value(client, new URL(reveal(entry.url)).origin, entry.tls), (why) =>
      unsupported(entry, `its certificates cannot be used: ${why}.`)
    )
  })

const http = <RA>(
  entry: RemoteEntry,
  auth: Auth<RA> | undefined
): Effect.Effect<Transport, McpError | InvalidEntry, Scope | RA> =>
  Effect.gen(function* () {
    const [HttpTransport, { HttpClient }, { layer }, { allowedBy, guard }] = yield* Effect.promise(() =>
      Promise.all([
        import("#http/transport"),
        import("#effect/http/HttpClient"),
        import("#effect/http/FetchHttpClient"),
        import("#http/strangers")
      ])
    )
    const provided = yield* Effect.serviceOption(HttpClient)
    const allowed = Option.isSome(provided) ? allowedBy(provided.value) : undefined
    if (entry.untrusted && allowed === undefined) return yield* unsupported(entry, unchecked)
    const client = yield* certified(
      entry,
      Option.isSome(provided) ? provided.value : yield* Effect.provide(HttpClient, layer)
    )
    const options: HttpOptions<never, RA> = {
      headers: entry.headers,
      auth,
      // A stranger's entry reaches plain http only at an origin that the host has listed.
      allowInsecureHttp: entry.allowInsecureHttp ?? entry.untrusted,
      // Files often say `http` for a server that has only SSE, and falling back costs a right file nothing.
      mode: entry.transport === "sse" ? "sse" : "auto"
    }
    const made = HttpTransport.make(Redacted.value(entry.url), options, entry.secrets.map(reveal))
    return yield* Effect.provideService(made, HttpClient, entry.untrusted && allowed ? guard(client, allowed) : client)
  })

const webSocket = (entry: RemoteEntry): Effect.Effect<Transport, InvalidEntry> =>
  Effect.gen(function* () {
    const [SocketTransport, Socket] = yield* Effect.promise(() =>
      Promise.all([import("effect-mcp-client/jsonrpc/SocketTransport"), import("#effect/socket/Socket")])
    )
    const provided = yield* Effect.serviceOption(Socket.WebSocketConstructor)
    const make = SocketTransport.makeWebSocket(entry.url, {
      headers: entry.headers,
      allowInsecureHttp: entry.allowInsecureHttp
    })
    if (Option.isSome(provided)) return yield* Effect.provideService(make, Socket.WebSocketConstructor, provided.value)
    if ("WebSocket" in globalThis) {
      // Effect 4's own layer for it refuses headers. The standard type lacks the options that Node and Bun take.
      const construct = (url: string, options?: unknown) => new WebSocket(url, options as Array<string> | undefined)
      return yield* Effect.provideService(make, Socket.WebSocketConstructor, construct)
    }
    return yield* unsupported(entry, "this runtime has no WebSocket. Provide `NodeSocket.layerWebSocketConstructor`.")
  })

const remote = <RA>(
  entry: RemoteEntry,
  options: Pick<ConnectOptions<never, never, RA>, "auth" | "inheritEnv" | "makeAuth" | "runHelper">
): Effect.Effect<Transport, McpError | InvalidEntry, Process.Spawner | Scope | RA> =>
  Effect.gen(function* () {
    const isSocket = entry.transport === "ws"
    const auth = isSocket ? undefined : yield* authOf(entry, options)
    if (isSocket && entry.tls) yield* warn(entry, "its certificates are not used for a WebSocket.")
    if (!entry.headersHelper || !options.runHelper) {
      if (entry.headersHelper) yield* warn(entry, "its credential helper is not run. Allow it with `runHelper`.")
      return yield* isSocket ? webSocket(entry) : http(entry, auth)
    }
    const Helper = yield* Effect.promise(() => import("./helper.js"))
    const run = yield* Helper.make(entry, options.inheritEnv)
    if (!isSocket) return yield* http(entry, Helper.asAuth(run, auth))
    return yield* webSocket({ ...entry, headers: { ...entry.headers, ...redact(Object.entries(yield* run)) } })
  })

/** A transport takes each `Redacted` value for a credential, and an entry has all of its values in that form. */
const credentialsOf = (entry: StdioEntry | RemoteEntry, transport: Transport): Transport["credentials"] => {
  const named = Object.entries(entry._tag === "Stdio" ? entry.env : { ...entry.headers, "": entry.url }).map(
    ([name, value]) => [name, reveal(value ?? "")] as const
  )
  const given = [...entry.secrets.map(reveal), ...named.map(([, value]) => value)]
  const own = [
    ...entry.credentials.map(reveal),
    ...named.flatMap(([name, value]) => credentialsIn(name, value)),
    ...(entry._tag === "Stdio" ? credentialsInArguments(entry.args.map(reveal)) : [])
  ]
  return () => [
    ...own,
    ...[...(transport.credentials?.() ?? [])].filter((one) => !given.some((value) => value.includes(one)))
  ]
}

const clientOf = <RE, RS>(entry: StdioEntry | RemoteEntry, transport: Transport, options: McpClient.Options<RE, RS>) =>
  Effect.gen(function* () {
    const secrets = () => [...(transport.secrets?.() ?? []), ...entry.secrets.map(reveal)]
    const client = yield* McpClient.make({
      ...options,
      name: options.name ?? entry.name,
      timeout: entry.timeout ?? options.timeout,
      connectTimeout: entry.connectTimeout ?? options.connectTimeout
    }).pipe(Effect.provideService(Transport, { ...transport, secrets, credentials: credentialsOf(entry, transport) }))
    return hasLists(entry) ? guardedClient(client, (name) => permits(entry, name)) : client
  })

export const connect = <RE, RS, RA>(
  entry: Entry,
  options: ConnectOptions<RE, RS, RA>
): Effect.Effect<McpClient.McpClient, McpError | InvalidEntry, Process.Spawner | Scope | RE | RS | RA> =>
  Effect.gen(function* () {
    if (entry._tag === "Broken") return yield* entry.error
    if (entry.disabled) {
      const description = "it is disabled. Enable it in the file, or connect to `{ ...entry, disabled: false }`."
      return yield* new InvalidEntry({ server: entry.name, file: entry.file, reason: "Disabled", description })
    }
    for (const warning of entry.warnings ?? []) yield* warn(entry, warning)
    if (entry._tag === "Stdio" && entry.dataFolder !== undefined) yield* makeDataFolder(entry, entry.dataFolder)
    const transport = yield* entry._tag === "Stdio" ? stdio(entry, options) : remote(entry, options)
    return yield* clientOf(entry, transport, options)
  })

/** `connect` for an entry that is known to be reached over HTTP, and to run nothing. */
export const connectOverHttp = <R, RA>(
  entry: RemoteEntry,
  options: ConnectOptions<R, R, RA>
): Effect.Effect<McpClient.McpClient, McpError | InvalidEntry, Scope | R | RA> =>
  Effect.flatMap(http(entry, options.auth), (transport) => clientOf(entry, transport, options))
