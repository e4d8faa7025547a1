/** The ways to agree on a revision over an open link. */
import * as Effect from "#effect/Effect"
import * as Fiber from "#effect/Fiber"
import * as Option from "#effect/Option"
import * as Result from "#effect/Result"
import type { JsonObject } from "#base/json"
import { amend } from "#jsonrpc/peer/recentNoise"
import { reader } from "#protocol/decode"
import { detect, type HandshakeVersion, supportedBy, type Verdict } from "#protocol/detect"
import { InitializeResult } from "#protocol/schema/results"
import type { RpcError } from "effect-mcp-client/jsonrpc/RpcError"
import { type McpError, UnsupportedVersion } from "effect-mcp-client/McpError"
import type { Implementation } from "effect-mcp-client/McpSchema"
import type { Link } from "../connection/connection.js"
import { whileBusy } from "../connection/retry.js"
import type { Host } from "../context/context.js"
import type { Inputs } from "../context/inputs.js"
import { handshakeVersions, type Session, statelessVersion, versions } from "./era.js"
import * as Handshake from "./handshake.js"
import * as Stateless from "./stateless.js"

/** How long the probe may go unanswered before `initialize` is sent too. */
const patience = "2 seconds"

const readInitialize = reader(InitializeResult)

/** Its timeouts and races need to interrupt, which they cannot in the fiber of a caller who is uninterruptible. */
const detached = <A, E>(effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
  Effect.acquireUseRelease(Effect.forkChild(Effect.interruptible(effect)), Fiber.join, Fiber.interrupt)

export interface Openings {
  /** Probes, and follows the answer however long it takes. */
  readonly discover: Effect.Effect<Session, McpError>
  /** Opens with a handshake, and moves to another revision if the server names one that we share. */
  readonly greet: Effect.Effect<Session, McpError>
  /** Probes, and greets as well if the probe meets silence. */
  readonly discoverOrGreet: Effect.Effect<Session, McpError>
  readonly initialize: (offered: HandshakeVersion) => Effect.Effect<Session, McpError>
}

export const openings = (host: Host, inputs: Inputs, link: Link): Openings => {
  const { endpoint } = link
  const startedAt = host.now()
  const envelope = Stateless.envelopeOf(host, inputs.capabilities)
  const unnamed: Implementation = { name: host.name, version: "" }

  const ask = (method: string, params: JsonObject): Effect.Effect<unknown, RpcError> => {
    const request = Effect.suspend(() => {
      // Over HTTP each step has the whole limit, since a person may have logged in during the one before.
      const spent = link.isHttp ? 0 : host.now() - startedAt
      const timeouts = { timeout: Infinity, maxTotalTimeout: host.connectTimeout, spent }
      return endpoint.calls.call({ id: endpoint.nextId(), method, params, timeouts })
    })
    return Effect.mapError(whileBusy(host, host.connectTimeout, request), (error) =>
      error._tag === "RequestTimeout" ? amend(endpoint.explain(error), { option: "connectTimeout" }) : error
    )
  }

  const unsupported = (serverVersions: ReadonlyArray<string>): UnsupportedVersion => {
    const clientVersions = host.protocol === "auto" ? versions : [host.protocol]
    return new UnsupportedVersion({ server: host.name, clientVersions, serverVersions })
  }

  const initialize = (offered: HandshakeVersion): Effect.Effect<Session, McpError> =>
    Effect.gen(function* () {
      const declared = Handshake.capabilitiesIn(offered, inputs.capabilities)
      const params = { protocolVersion: offered, capabilities: declared, clientInfo: host.clientInfo }
      const answer = yield* Effect.mapError(ask("initialize", params), (error) => {
        const supported = supportedBy(error)
        return supported ? unsupported(supported) : error
      })
      const result = yield* host.read(readInitialize, "initialize", answer)
      const protocolVersion = handshakeVersions.find((version) => version === result.protocolVersion)
      if (protocolVersion === undefined || (host.protocol !== "auto" && protocolVersion !== host.protocol)) {
        return yield* unsupported([result.protocolVersion])
      }
      const { capabilities, instructions, serverInfo: info = unnamed } = result
      return yield* Handshake.make(host, link, { info, protocolVersion, capabilities, instructions })
    })

  const answerToProbe = Effect.result(ask("server/discover", { _meta: envelope }))
  const probe: Effect.Effect<Verdict> = Effect.map(answerToProbe, detect)

  /** The handshake was refused in favour of the stateless revision, so whatever fails now is the error. */
  const probeAgain = (refusal: UnsupportedVersion): Effect.Effect<Session, McpError> =>
    Effect.flatMap(answerToProbe, (answer) => {
      const verdict = detect(answer)
      if (verdict._tag !== "Handshake") return follow(verdict, true)
      return Effect.fail(Result.isFailure(answer) ? answer.failure : refusal)
    })

  const greetWith = (offered: HandshakeVersion): Effect.Effect<Session, McpError> =>
    Effect.catchTag(initialize(offered), "UnsupportedVersion", (error) => {
      if (error.serverVersions.includes(statelessVersion)) return probeAgain(error)
      const other = handshakeVersions.find((version) => version !== offered && error.serverVersions.includes(version))
      return other === undefined ? error : initialize(other)
    })

  const follow = (verdict: Verdict, askedAgain = false): Effect.Effect<Session, McpError> => {
    switch (verdict._tag) {
      case "Stateless": {
        const { _meta, capabilities, instructions } = verdict.result
        const info = _meta?.["io.modelcontextprotocol/serverInfo"] ?? unnamed
        const server = { info, protocolVersion: statelessVersion, capabilities, instructions } as const
        return Effect.sync(() => Stateless.make(host, link, server, envelope))
      }
      case "Handshake":
        if (!endpoint.isOpen()) return Effect.flip(endpoint.closed)
        return host.protocol === "auto" ? greetWith(verdict.version) : unsupported(verdict.supported)
      case "AskAgain":
        return askedAgain ? unsupported(verdict.supported) : Effect.flatMap(probe, (next) => follow(next, true))
      case "Unsupported":
        return unsupported(verdict.supported)
      case "Failed":
        return Effect.fail(verdict.error)
    }
  }

  const discover = Effect.flatMap(probe, (verdict) => follow(verdict))

  const greet = greetWith(handshakeVersions[0])

  /** Silence may be an old server ignoring the probe, or any server starting slowly. `initialize` tells them apart. */
  const discoverOrGreet = Effect.gen(function* () {
    const probing = yield* Effect.forkScoped(probe)
    const prompt = yield* Effect.timeoutOption(Fiber.join(probing), patience)
    if (Option.isSome(prompt)) return yield* follow(prompt.value)
    // A server that answers the probe late, and then refuses or ignores `initialize`, is stateless after all.
    const late = Effect.flatMap(Fiber.join(probing), (verdict) =>
      verdict._tag === "Stateless" ? Effect.succeed(verdict) : Effect.never
    )
    const ignored = Effect.flatMap(late, (verdict) => Effect.delay(follow(verdict), patience))
    const refused = (error: McpError) =>
      Effect.flatMap(Effect.timeoutOrElse(late, { duration: patience, orElse: () => Effect.fail(error) }), (verdict) =>
        follow(verdict)
      )
    return yield* Effect.raceFirst(Effect.catchTag(greet, "RemoteError", refused), ignored)
  })

  return { discover, discoverOrGreet: detached(Effect.scoped(discoverOrGreet)), greet, initialize }
}
