/** The ways to agree on a revision over an open connection. */
import * as Effect from "#effect/Effect"
import * as Fiber from "#effect/Fiber"
import * as Option from "#effect/Option"
import * as Result from "#effect/Result"
import { hasEnded } from "#major/fiber"
import type { JsonObject } from "#base/json"
import { amend } from "#jsonrpc/errors"
import { decoder } from "#protocol/decode"
import { detect, mayBeOfMethod, supportedBy, type Verdict } from "#protocol/detect"
import {
  type HandshakeVersion,
  handshakeVersionOf,
  handshakeVersions,
  statelessVersion,
  versions
} from "#protocol/revisions"
import { InitializeResult } from "#protocol/schema/results"
import type { RequestTimeout, RpcError } from "effect-mcp-client/jsonrpc/RpcError"
import { ConnectionFailed, type McpError, UnsupportedVersion } from "effect-mcp-client/McpError"
import type { Implementation } from "effect-mcp-client/McpSchema"
import type { McpConnection } from "../connection/connection.js"
import { isBusy, whileBusy } from "../connection/retry.js"
import type { ClientContext } from "../context/context.js"
import type { Inputs } from "../context/inputs.js"
import type { Agreement } from "./era.js"
import * as Handshake from "./handshake.js"
import * as Stateless from "./stateless.js"

/** How long one request of the opening may go unanswered before the next is sent, in milliseconds. */
const patience = 1000

/** How long a server that answers nothing at all is taken to be starting. Some say nothing before `initialize`. */
const longestStart = 10_000

/** For how many times that patience a POST may hang before the probe counts as ignored. */
const quietTurns = 3

/** A server of both eras started so slowly that it was sent `initialize`, which has bound it to the older one. */
export interface Premature {
  readonly _tag: "Premature"
}

const isOutage = (error: McpError): boolean => error._tag === "HttpFailed" && (error.status >= 500 || isBusy(error))

const decodeInitialize = decoder(InitializeResult)

/** Its timeouts and races need to interrupt, which they cannot in the fiber of a caller who is uninterruptible. */
const detached = <A, E>(effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
  Effect.acquireUseRelease(Effect.forkChild(Effect.interruptible(effect)), Fiber.join, Fiber.interrupt)

/** What to try for a server that has said nothing at all. A longer wait is the least likely to help. */
const hintForSilence = (connection: McpConnection): string => {
  const cause =
    connection.kind === "Duplex"
      ? "It has sent nothing. Check that it is an MCP server, and that `framing` is what it reads: some wait for Content-Length headers"
      : connection.hasSession()
        ? "It has opened a session, and no reply has come on its stream. A proxy may be holding the events back"
        : 'It has sent no reply. Check that the URL is an MCP endpoint, and if it speaks only HTTP+SSE, set `mode` to "sse"'
  return `${cause}. If it is only slow to start, raise \`connectTimeout\`.`
}

export interface Negotiation {
  /** Probes, and follows the answer however long it takes. */
  readonly discover: Effect.Effect<Agreement, McpError>
  /** Opens with a handshake, and moves to another revision if the server names one that we share. */
  readonly initialize: Effect.Effect<Agreement, McpError>
  /** Probes, and sends `initialize` as well if the probe meets silence. */
  readonly discoverOrInitialize: Effect.Effect<Agreement, McpError | Premature>
  /** Opens with a handshake for this revision alone. */
  readonly offer: (offered: HandshakeVersion) => Effect.Effect<Agreement, McpError>
}

export const negotiation = (context: ClientContext, inputs: Inputs, connection: McpConnection): Negotiation => {
  const startedAt = context.now()
  const requestMeta = Stateless.requestMetaOf(context, connection, inputs.capabilities)
  const unnamed: Implementation = { name: context.name, version: "" }

  /** When the next request over HTTP began to be waited for, if that was before it is sent. */
  let waitingSince: number | undefined
  /** How long a server that is busy is asked again. */
  let busyBudget = context.connectTimeout

  const explain = (timeout: RequestTimeout): RequestTimeout => {
    const explained = connection.explain(timeout)
    const hint = explained.hint ?? (connection.heard() === 0 ? hintForSilence(connection) : undefined)
    return amend(explained, { option: "connectTimeout", hint })
  }

  const ask = (method: string, params: JsonObject): Effect.Effect<unknown, RpcError> => {
    const request = Effect.suspend(() => {
      // Over HTTP each step has the whole limit, since a person may have logged in during the one before.
      const since = connection.kind === "Exchanges" ? waitingSince : startedAt
      waitingSince = undefined
      const timeouts = { timeout: Infinity, maxTotalTimeout: context.connectTimeout, since }
      const call = connection.call({ id: connection.nextId(), method, params, timeouts })
      return Effect.catchIf(
        call,
        (error) => error._tag === "InputRefused" || error._tag === "LimitExceeded",
        (cause) => new ConnectionFailed({ server: context.name, reason: cause.message, cause })
      )
    })
    return Effect.mapError(whileBusy(context, busyBudget, request), (error) =>
      error._tag === "RequestTimeout" ? explain(error) : error
    )
  }

  const unsupported = (serverVersions: ReadonlyArray<string>): UnsupportedVersion => {
    const clientVersions = context.protocol === "auto" ? versions : [context.protocol]
    return new UnsupportedVersion({ server: context.name, clientVersions, serverVersions })
  }

  const offer = (offered: HandshakeVersion): Effect.Effect<Agreement, McpError> =>
    Effect.gen(function* () {
      const declared = Handshake.capabilitiesIn(offered, inputs.capabilities)
      const params = { protocolVersion: offered, capabilities: declared, clientInfo: context.clientInfo }
      const answer = yield* Effect.mapError(ask("initialize", params), (error) => {
        const supported = supportedBy(error)
        return supported ? unsupported(supported) : error
      })
      const result = yield* context.decode(decodeInitialize, "initialize", answer)
      const protocolVersion = handshakeVersionOf(result.protocolVersion)
      if (protocolVersion === undefined || (context.protocol !== "auto" && protocolVersion !== context.protocol)) {
        return yield* unsupported([result.protocolVersion])
      }
      const { capabilities, instructions, serverInfo: info = unnamed } = result
      return yield* Handshake.make(context, inputs, connection, { info, protocolVersion, capabilities, instructions })
    })

  const answerToProbe = Effect.result(ask("server/discover", { _meta: requestMeta }))
  const probe: Effect.Effect<Verdict> = Effect.map(answerToProbe, detect)

  /** The handshake was refused in favour of the stateless revision, so whatever fails now is the error. */
  const probeAgain = (refusal: UnsupportedVersion): Effect.Effect<Agreement, McpError> =>
    Effect.flatMap(answerToProbe, (answer) => {
      const verdict = detect(answer)
      if (verdict._tag !== "Handshake") return follow(verdict, true)
      return Effect.fail(Result.isFailure(answer) ? answer.failure : refusal)
    })

  const initializeWith = (offered: HandshakeVersion): Effect.Effect<Agreement, McpError> =>
    Effect.catchTag(offer(offered), "UnsupportedVersion", (error) => {
      if (error.serverVersions.includes(statelessVersion)) return probeAgain(error)
      const other = handshakeVersions.find((version) => version !== offered && error.serverVersions.includes(version))
      return other === undefined ? error : offer(other)
    })

  /** One try, so that a server which was only down for a time does not come back to a lower revision. */
  const lastResort = (failure: McpError): Effect.Effect<Agreement, McpError> => {
    if (context.protocol !== "auto") return Effect.fail(failure)
    busyBudget = 0
    return Effect.mapError(initializeWith(handshakeVersions[0]), (error) =>
      error._tag === "Unauthorized" ||
      (failure._tag === "Unauthorized" && failure.challenge === undefined && isOutage(error))
        ? error
        : failure
    )
  }

  const follow = (verdict: Verdict, askedAgain = false): Effect.Effect<Agreement, McpError> => {
    switch (verdict._tag) {
      case "Stateless": {
        const { _meta, capabilities, instructions } = verdict.result
        const info = _meta?.["io.modelcontextprotocol/serverInfo"] ?? unnamed
        const server = { info, protocolVersion: statelessVersion, capabilities, instructions } as const
        return Effect.map(Stateless.toolProtocolOf(connection), (tools) =>
          Stateless.make(context, inputs, connection, server, requestMeta, tools)
        )
      }
      case "Handshake":
        if (!connection.isOpen()) return Effect.flip(connection.closed)
        return context.protocol === "auto" ? initializeWith(verdict.version) : unsupported(verdict.supported)
      case "AskAgain":
        return askedAgain ? unsupported(verdict.supported) : Effect.flatMap(probe, (next) => follow(next, true))
      case "Unsupported": {
        // A server need not list the revisions that have no discovery.
        const error = unsupported(verdict.supported)
        const tried = askedAgain ? error : lastResort(error)
        return detached(Effect.timeoutOrElse(tried, { duration: longestStart, orElse: () => error }))
      }
      case "Failed":
        return !askedAgain && mayBeOfMethod(verdict.error, connection.logsIn)
          ? lastResort(verdict.error)
          : Effect.fail(verdict.error)
    }
  }

  const discover = Effect.flatMap(probe, (verdict) => follow(verdict))

  const initialize = initializeWith(handshakeVersions[0])

  /** Silence may be an old server ignoring the probe, or any server starting slowly. A ping tells them apart. */
  const ignoredOnChannel = (): Effect.Effect<unknown> => {
    // The ping stays pending if the probe is answered first, so that its own answer is expected.
    const ping = Effect.flatMap(Effect.forkDetach(ask("ping", { _meta: requestMeta })), Fiber.await)
    return Effect.timeoutOption(
      Effect.all([Effect.delay(ping, patience), Effect.sleep(patience)]),
      Math.min(longestStart, Math.max(context.connectTimeout / 2, 2 * patience))
    )
  }

  /** A login, or a wait that the server has asked for, is no silence. */
  const ignoredOverHttp = Effect.gen(function* () {
    const turn = Math.min(patience, context.connectTimeout / (2 * quietTurns))
    for (let quiet = 0; quiet < quietTurns; quiet = connection.awaitsServer() ? quiet + 1 : 0) yield* Effect.sleep(turn)
    waitingSince = context.now() - quietTurns * turn
  })

  const discoverOrInitialize = Effect.gen(function* () {
    const isHttp = connection.kind === "Exchanges"
    const probing = yield* Effect.forkScoped(probe)
    const isIgnored = isHttp ? ignoredOverHttp : ignoredOnChannel()
    const early = yield* Effect.raceFirst(
      Effect.map(Fiber.join(probing), Option.some),
      Effect.as(isIgnored, Option.none<Verdict>())
    )
    if (Option.isSome(early)) return yield* follow(early.value)
    // A server that answers the probe late, and then refuses or ignores `initialize`, is stateless after all.
    const late = Effect.flatMap(Fiber.join(probing), (verdict) =>
      verdict._tag === "Stateless" ? Effect.succeed(verdict) : Effect.never
    )
    const ignored = Effect.flatMap(late, (verdict) => Effect.delay(follow(verdict), 2 * patience))
    const refused = (error: McpError): Effect.Effect<Agreement, McpError> => {
      // Over HTTP a gateway may refuse at once, while the server behind it is still starting.
      const answer = isHttp
        ? Effect.filterOrFail(
            Fiber.join(probing),
            (verdict) => verdict._tag === "Stateless",
            () => error
          )
        : Effect.timeoutOrElse(late, { duration: 2 * patience, orElse: () => Effect.fail(error) })
      return Effect.flatMap(answer, (verdict) => follow(verdict))
    }
    const isRefusal = ({ _tag }: McpError) => _tag === "RemoteError" || _tag === "HttpFailed"
    const agreed = yield* Effect.raceFirst(Effect.catchIf(initialize, isRefusal, refused), ignored)
    const isPremature =
      agreed.server.protocolVersion !== statelessVersion &&
      hasEnded(probing) &&
      (yield* Fiber.join(probing))._tag === "Stateless"
    return isPremature ? yield* Effect.fail<Premature>({ _tag: "Premature" }) : agreed
  })

  return { discover, discoverOrInitialize: detached(Effect.scoped(discoverOrInitialize)), initialize, offer }
}
