/**
 * The means to add an extension of MCP to a client: typed requests with their routing headers, lists, and the
 * notifications of one request as a Stream. `McpEvents` reaches its server through this alone.
 *
 * ```ts
 * const Start = Method.request("jobs/start", { params: Schema.Struct({ name: Schema.String }), result: Job })
 * const jobs = McpExtension.make(client, "com.example/jobs")
 * const job = yield* jobs.request(Start, { name: "backup" }, { name: "backup" })
 * ```
 */
import * as Effect from "#effect/Effect"
import * as Option from "#effect/Option"
import * as Result from "#effect/Result"
import type * as Schema from "#effect/Schema"
import type { Scope } from "#effect/Scope"
import type * as Stream from "#effect/Stream"
import type { NoInfer } from "#effect/Types"
import type { Issue } from "#base/issue"
import { asObject, isObject } from "#base/json"
import { Opaque } from "#base/opaque"
import { notSent } from "#jsonrpc/errors"
import { decoder } from "#protocol/decode"
import { encodeHeaderValue, paramHeaderPlan, paramHeaders } from "#protocol/routing"
import type * as Method from "effect-mcp-client/jsonrpc/Method"
import { CapabilityMissing, InvalidPayload, type McpError, RemoteError } from "effect-mcp-client/McpError"
import type { JsonObject } from "effect-mcp-client/McpSchema"
import type { Diagnostic } from "./internal/context/model.js"
import type { CallOptions } from "./internal/context/options.js"
import { ownerOf } from "./internal/context/owner.js"
import { keepAlive } from "./internal/features/deps.js"
import { readAll } from "./internal/features/pages.js"
import * as Rounds from "./internal/features/rounds.js"
import { type Notification, ownNotifications } from "./internal/features/subscription.js"
import type { Request } from "./internal/session/sender.js"
import type { McpClient } from "./McpClient.js"

export type { Notification }

/** What a gateway can route a request by. It goes into headers over HTTP on 2026-07-28, and nowhere otherwise. */
export interface Routing {
  /** What the request is about, for `Mcp-Name`. By default, that header is not sent. */
  readonly name?: string | undefined
  /** Those that their schema marks with `x-mcp-header` become `Mcp-Param-*`. There are none by default. */
  readonly arguments?: { readonly schema: JsonObject; readonly values: JsonObject } | undefined
}

/** The settings of one request. */
export interface RequestOptions<E = never, R = never> extends Routing, Omit<CallOptions<E, R>, "cache"> {}

/** One extension on one client. A request fails with `CapabilityMissing` unless the server declares the extension. */
export interface McpExtension {
  /** What the server has declared for the extension, or `undefined` if it lacks it. */
  readonly settings: Effect.Effect<JsonObject | undefined>
  /** Sends a request, through any rounds of input, and decodes its result. */
  readonly request: <P, A, E, E2 = never, R = never>(
    method: Method.Request<P, A, E>,
    params: NoInfer<P>,
    options?: RequestOptions<E2, R>
  ) => Effect.Effect<A, E | McpError | NoInfer<E2>, NoInfer<R>>
  /** Reads every page of a list. An item that does not fit, or repeats a `key`, is skipped and reported. */
  readonly list: <A>(
    listing: {
      readonly method: string
      /** The field of a page that holds the items. */
      readonly field: string
      readonly item: Schema.Codec<A>
      readonly key: (item: NoInfer<A>) => string
    },
    options?: CallOptions
  ) => Effect.Effect<ReadonlyArray<A>, McpError>
  /**
   * Sends a request that stays open, and gives the notifications that name it as their subscription, until it is
   * answered. `timeout` applies only up to the first. Ending the Stream cancels the request. So does a reader that falls
   * behind by `limits.maxUnread`, which gets all that had come, and then `LimitExceeded`.
   */
  readonly stream: <P, A, E>(
    method: Method.Request<P, A, E>,
    params: NoInfer<P>,
    options?: Routing & Pick<CallOptions, "meta" | "timeout">
  ) => Stream.Stream<Notification, E | McpError>
  /** Until the scope closes, a server that ends is restarted at once, and a hub does not stop it for being idle. */
  readonly keepAlive: Effect.Effect<void, never, Scope>
  /**
   * Whose something is that you store: digests of the server's address, with its fixed headers, and of the login that a
   * request would have now. They reveal neither. `login` is empty where there is none.
   */
  readonly owner: Effect.Effect<{ readonly server: string; readonly login: string }, McpError>
  /** Adds to the client's `diagnostics`, with its secrets masked. */
  readonly report: (diagnostic: Pick<Diagnostic, "_tag" | "message">) => Effect.Effect<void>
  /** The error that a JSON-RPC error object in a notification stands for, with the client's secrets masked. */
  readonly errorOf: (method: string, error: unknown) => McpError
}

const headersOf = ({ arguments: args, name }: Routing): Result.Result<Record<string, string>, string> =>
  Result.map(paramHeaderPlan(args?.schema ?? {}), (plan) => ({
    ...(name !== undefined && { "mcp-name": encodeHeaderValue(name) }),
    ...paramHeaders(plan, args?.values)
  }))

/**
 * On 2026-07-28 each request declares the extension, with `settings`. For earlier revisions, name it in the client's
 * `capabilities.extensions` too.
 */
export const make = (client: McpClient, id: string, settings: JsonObject = {}): McpExtension => {
  const deps = client[Opaque]
  const { context, operations } = deps
  const { name: server, transport } = context
  const invalid = (method: string, direction: InvalidPayload["direction"]) => (issue: Issue) =>
    new InvalidPayload({ server, method, direction, ...issue })

  const send = <E, R>(
    method: string,
    params: JsonObject,
    options: RequestOptions<E, R> = {},
    more?: Pick<Request<undefined>, "onSend" | "timeoutMode">
  ): Effect.Effect<unknown, McpError | E, R> => {
    // A call to a tool has to pass the hooks of its source, which an extension does not.
    if (method === "tools/call") return notSent(server, method, [], "it is no method of an extension. Use `callTool`")
    return operations.run({ method, target: options.name }, options, (operation) =>
      Rounds.result(deps, operation, {
        ...more,
        method,
        idempotent: options.idempotent ?? false,
        extensions: { [id]: settings },
        build: ({ era, server: { capabilities } }) => {
          if (!capabilities.extensions?.[id])
            return new CapabilityMissing({ server, method, capability: id, side: "server" })
          const headers = era.isRouted ? headersOf(options) : Result.succeed(undefined)
          return Result.isSuccess(headers)
            ? Effect.succeed({ method, params, headers: headers.success })
            : notSent(server, method, ["arguments"], headers.failure)
        }
      })
    )
  }

  const typed = <P, A, E, E2, R>(
    { name, [Opaque]: codecs }: Method.Request<P, A, E>,
    params: P,
    run: (encoded: JsonObject) => Effect.Effect<unknown, McpError | E2, R>
  ): Effect.Effect<unknown, E | E2 | McpError, R> =>
    Effect.mapError(codecs.params.encode(params), invalid(name, "outgoing")).pipe(
      Effect.flatMap((encoded): Effect.Effect<unknown, McpError | E2, R> =>
        encoded === undefined || isObject(encoded)
          ? run(asObject(encoded))
          : notSent(server, name, [], "expected an object")
      ),
      Effect.mapError((error) =>
        error instanceof RemoteError
          ? Option.getOrElse(
              codecs.errors.decode({ code: error.code, message: error.remoteMessage, data: error.data }),
              () => error
            )
          : error
      )
    )

  return {
    settings: Effect.map(client.server, ({ capabilities }) => {
      const declared = capabilities.extensions?.[id]
      return declared ? asObject(declared) : undefined
    }),
    request: (method, params, options) =>
      Effect.flatMap(
        typed(method, params, (encoded) => send(method.name, encoded, options)),
        (result) => Effect.mapError(method[Opaque].result.decode(result), invalid(method.name, "incoming"))
      ),
    list: ({ field, item, key, method }, options) => {
      const decodeItem = decoder(item, { lenient: true })
      const page = (cursor: string | undefined) =>
        Effect.map(send(method, { cursor }, { idempotent: true, ...options }), (result) => ({ result, decodeItem }))
      return Effect.map(readAll(context, { method, field, keyOf: key }, page), ({ value }) => value)
    },
    stream: (method, params, options) =>
      ownNotifications(context, method.name, (onSend) =>
        typed(method, params, (encoded) => send(method.name, encoded, options, { onSend, timeoutMode: "fixed" }))
      ),
    keepAlive: keepAlive(deps),
    owner: Effect.map(transport.login ?? Effect.succeed(""), (login) => ({
      server: ownerOf(transport, ""),
      login: login && ownerOf(transport, login)
    })),
    report: ({ _tag, message }) => Effect.sync(() => context.report(_tag, message)),
    errorOf: (method, error) => context.remoteError(method, asObject(error), "no reason was given")
  }
}
