/** An entry's credential helper: a shell's line that prints headers as JSON. */
import * as Effect from "#effect/Effect"
import * as Semaphore from "#effect/Semaphore"
import * as Process from "#major/process"
import { partsOf } from "#base/credentials"
import { isObject, parseJson } from "#base/json"
import { isSecretField, reveal } from "#base/secrets"
import { excerpt } from "#base/text"
import type { Attempt, Auth, Authorizer } from "#http/Auth"
import { Unauthorized } from "effect-mcp-client/jsonrpc/RpcError"
import * as StdioTransport from "effect-mcp-client/jsonrpc/StdioTransport"
import type { RemoteEntry } from "./model.js"
import { isPlain } from "./variables.js"

type Headers = Readonly<Record<string, string>>

const timeLimit = "10 seconds"
const maxOutput = 64 * 1024

const headersIn = (output: string): Headers | undefined => {
  const json = parseJson(output)
  const pairs = Object.entries(isObject(json) ? json : { "": 0 })
  const good = pairs.flatMap(([name, value]) =>
    /^[\w-]+$/.test(name) && typeof value === "string" ? [[name.toLowerCase(), value.trim()] as const] : []
  )
  return good.length === pairs.length ? Object.fromEntries(good) : undefined
}

/** Gives the Effect that runs it. It is started and stopped as a server is. No error quotes its stdout. */
export const make = (
  entry: RemoteEntry,
  inheritEnv: StdioTransport.Options["inheritEnv"]
): Effect.Effect<Effect.Effect<Headers, Unauthorized>, never, Process.Spawner> =>
  Effect.gen(function* () {
    const line = { command: reveal(entry.headersHelper ?? ""), args: [], shell: true }
    const transport = yield* StdioTransport.make(Process.rewrite(Process.make("", []), line, {}), {
      env: { CLAUDE_CODE_MCP_SERVER_NAME: entry.name, CLAUDE_CODE_MCP_SERVER_URL: entry.url },
      secrets: entry.secrets,
      inheritEnv: inheritEnv ?? true,
      shutdown: { stdinGrace: 0 }
    })
    const failed = (why: string) => new Unauthorized({ server: entry.name, reason: `its credential helper ${why}` })
    const run = Effect.gen(function* () {
      let output = ""
      const { closed } = yield* transport.open({
        name: entry.name,
        maxFrameBytes: maxOutput,
        receive: (frame) => (output = (output + (typeof frame === "string" ? frame : "\0")).slice(0, maxOutput))
      })
      const end = yield* Effect.timeoutOrElse(closed, {
        duration: timeLimit,
        orElse: () => Effect.fail(failed(`did not end in ${timeLimit}`))
      })
      if (end._tag !== "ProcessExited") return yield* end
      if (end.exitCode !== 0)
        return yield* failed(`failed (${excerpt(end.stderr.trim()) || (end.signal ?? end.exitCode)})`)
      return headersIn(output) ?? (yield* failed("did not print a JSON object of headers, of up to 64 KiB"))
    })
    return Effect.mapError(Effect.scoped(run), (error) =>
      error._tag === "Unauthorized" ? error : failed(`could not be run (${error.message})`)
    )
  })

const nobody = { id: "" }

/** Runs the helper before the first request, and again after a refusal. Without an `Authorization` of its, `auth` logs in. */
export const asAuth = <R>(run: Effect.Effect<Headers, Unauthorized>, auth: Auth<R> | undefined): Auth<R> => ({
  make: (resource) =>
    Effect.gen(function* () {
      const inner = auth && (yield* auth.make(resource))
      const inTurn = (yield* Semaphore.make(1)).withPermits(1)
      let held: Headers | undefined
      /** Requests that were refused together share one run. */
      const after = (refused: Headers | undefined) =>
        Effect.suspend(() =>
          held && held !== refused ? Effect.succeed(held) : Effect.map(run, (headers) => (held = headers))
        ).pipe(inTurn)
      const authorize: Authorizer["authorize"] = <E, RA>(attempt: Attempt<E, RA>) =>
        Effect.gen(function* () {
          let headers = held ?? (yield* attempt.untimed(after(undefined)))
          let mayRenew = true
          const send: Attempt<E | Unauthorized, RA>["send"] = (proof, login) =>
            Effect.gen(function* () {
              const response = yield* attempt.send({ ...headers, ...proof }, login)
              if (!mayRenew || (response.status !== 401 && response.status !== 403)) return response
              const before = JSON.stringify(headers)
              mayRenew = false
              headers = yield* attempt.untimed(after(headers))
              return JSON.stringify(headers) === before ? response : yield* send(proof, login)
            })
          return yield* inner && !("authorization" in headers)
            ? inner.authorize({ ...attempt, send })
            : send({}, nobody)
        })
      return {
        authorize,
        login: Effect.suspend(() => (inner && !held?.["authorization"] ? inner.login : Effect.succeed(nobody))),
        secrets: () => [
          ...Object.entries(held ?? {}).flatMap(([name, value]) =>
            isSecretField(name) || !isPlain(value) ? partsOf(value) : []
          ),
          ...(inner?.secrets() ?? [])
        ],
        extension: inner?.extension
      }
    })
})
