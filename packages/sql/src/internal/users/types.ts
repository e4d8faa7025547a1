/** The shape of a user, and of what users are made from. */
import type { Input as DurationInput } from "#effect/Duration"
import type { Effect } from "#effect/Effect"
import type { HttpClient } from "#effect/http/HttpClient"
import * as Schema from "#effect/Schema"
import type { Store } from "#major/keyValueStore"
import { printable } from "#base/text"
import type { Headers } from "effect-mcp-client/HttpTransport"
import type * as McpClient from "effect-mcp-client/McpClient"
import type { InvalidEntry } from "effect-mcp-client/McpConfig"
import type { McpError, Unauthorized } from "effect-mcp-client/McpError"
import type * as McpHub from "effect-mcp-client/McpHub"
import type { AnyPaused } from "effect-mcp-client/McpInput"
import type { Implementation } from "effect-mcp-client/McpSchema"
import type { LogoutResult, PersonalOptions } from "effect-mcp-client/OAuth"
import type { OAuthStoreFailed } from "effect-mcp-client/OAuthStore"
import type { SqlStoreFailed } from "../SqlStoreFailed.js"

/** What a user has asked for cannot be done, and nothing has changed. The message can be shown to that user. */
export class InvalidRequest extends Schema.TaggedError<InvalidRequest>("effect-mcp-client/InvalidRequest")(
  "InvalidRequest",
  {
    reason: Schema.Literals([
      "Malformed",
      "NameTaken",
      "TooMany",
      "TooLarge",
      "UnknownServer",
      "UnknownLogin",
      "UnknownCall"
    ]),
    /** The reason in words, with what to try. */
    description: Schema.String
  }
) {
  override get message(): string {
    return printable(this.description)
  }
}

export const invalid = (reason: InvalidRequest["reason"], description: string): InvalidRequest =>
  new InvalidRequest({ reason, description })

/** A server that a user adds. */
export interface Address {
  /** Its MCP endpoint. */
  readonly url: string
  /** Headers to send with each request, such as an API key. */
  readonly headers?: Headers | undefined
}

/** A server that every user has, and logs in to as themselves. */
export interface Shared extends Address, McpHub.ServerOptions {
  /** The options of its login, such as a client that you have registered. */
  readonly oauth?: PersonalOptions | undefined
  /** The client that reaches it, as for an address that users' own entries may not reach. Defaults to the one provided. */
  readonly httpClient?: HttpClient | undefined
}

/** The options of a user's hub, and of its clients. `R` is what their hooks and handlers need. */
export interface HubOptions<R = never> extends Omit<McpHub.Options<R>, "catalogStore"> {
  /** Options for every server's client. There are none by default. */
  readonly client?: Omit<McpClient.Options<R>, "name"> | undefined
}

/** What all users have in common. `R` is what the hooks and handlers of `hub` need. */
export interface Options<R = never> {
  /** Where a login comes back to. Give that request's URL to `completeLogin`. */
  readonly redirectUri: string | URL
  /** The servers that every user has. They are trusted. There are none by default. */
  readonly servers?: Readonly<Record<string, Shared>> | undefined
  /** The options of each user's hub, or a function of the user. By default, servers are `lazy` and idle after a minute. */
  readonly hub?: HubOptions<R> | ((user: string) => HubOptions<R>) | undefined
  /** How many servers a user may add. Defaults to 20. */
  readonly maxServers?: number | undefined
  /** How long a call that has been kept can be taken. Defaults to 24 hours. */
  readonly keepFor?: DurationInput | undefined
}

/** What a server wants of a user: nothing more, the login of `login`, or an API key among its `headers`. */
export type Wants = "nothing" | "oauth" | "key"

/** What was found at a URL. */
export interface Added {
  readonly wants: Wants
  /** How the server has introduced itself. One that wants a login first has not. */
  readonly info: Implementation | undefined
}

/** One of a user's servers. It holds no secret. */
export interface Server {
  readonly name: string
  /** Its URL, without keys, and without a path other than such as `/mcp`, which may be one. */
  readonly summary: string
  /** Whether the user has added it. */
  readonly isOwn: boolean
  readonly isLoggedIn: boolean
  /** Its status in the hub, unless it needs a login. That is known without starting it. */
  readonly status: McpHub.Status | { readonly _tag: "NeedsLogin"; readonly wants: Exclude<Wants, "nothing"> }
}

/** A call that waits, with only what its user may see of it. */
export interface Waiting extends Pick<AnyPaused, "args" | "forms" | "server" | "tool"> {
  readonly _tag: "ApprovalRequired" | "InputRequired" | "Running"
  /** What `take` is given. */
  readonly id: string
}

/** @inline */
type Stored<A, E = never> = Effect<A, E | InvalidRequest | SqlStoreFailed>

/** One user, for the length of a request. */
export interface User {
  /** Everyone's servers and the user's own, as they were at `get`. Another replica's later change comes within ten seconds. */
  readonly hub: McpHub.McpHub
  /** The user's encrypted `KeyValueStore`, for pins and for your own data. It goes when the user does. */
  readonly values: Store
  /**
   * The user's servers, each with its status.
   *
   * That is `NeedsLogin` where a login or key is lacking, or was refused within the hour.
   */
  readonly servers: Effect<ReadonlyArray<Server>, OAuthStoreFailed | SqlStoreFailed>
  /**
   * Tries a URL, and stores it if it speaks MCP or asks for a login. It replaces the user's server of that name.
   *
   * A name has up to 32 ASCII letters, digits, hyphens and underscores. A URL that does not speak MCP, or that refuses
   * the given key, fails with the client's own error. Other bad input fails with `InvalidRequest` or `InvalidEntry`,
   * and none changes anything.
   */
  readonly addServer: (name: string, address: Address) => Stored<Added, InvalidEntry | McpError | OAuthStoreFailed>
  /** Forgets one of the user's own servers, and revokes its login. */
  readonly removeServer: (name: string) => Stored<void, OAuthStoreFailed>
  /**
   * Begins a login, and gives the URL to send the user to. `scopes` are those of an error that has `needsLogin`.
   *
   * After a call that needed more scopes, it asks for them.
   */
  readonly login: (
    name: string,
    options?: { readonly scopes?: ReadonlyArray<string> | undefined }
  ) => Stored<URL, Unauthorized>
  /** Finishes the login that a callback belongs to, once, and gives the name of its server. */
  readonly completeLogin: (callbackUrl: string | URL) => Stored<string, Unauthorized>
  /** Ends a login on every replica, with those that are pending for its server, and revokes its tokens. */
  readonly logout: (name: string) => Stored<LogoutResult, OAuthStoreFailed>
  /** Stores a call that waits, and gives its id. */
  readonly keep: (paused: AnyPaused) => Stored<string>
  /** The calls that have been kept and not taken, the oldest first. */
  readonly waiting: Effect<ReadonlyArray<Waiting>, SqlStoreFailed>
  /** Removes a call that was kept, and gives it to one caller only, on any replica. */
  readonly take: (id: string) => Stored<AnyPaused>
}
