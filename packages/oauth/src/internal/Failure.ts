import * as Data from "#effect/Data"
import { causesOf } from "#http/failures"

/** A step of a login that went wrong. It reaches the caller as `Unauthorized`, with secrets masked. */
export class Failure extends Data.TaggedError("Failure")<{
  /** What went wrong, with what to try. */
  readonly reason: string
  /** The OAuth error code, where an authorization server gave one. */
  readonly code?: string | undefined
  /** Whether the same step may work later: the network failed, or a server was overloaded. */
  readonly transient?: boolean | undefined
  /** Present where the application has to start a login. */
  readonly scopesToAsk?: ReadonlyArray<string> | undefined
  /** Only an error of the user's own code or of the store. Those of HTTP and OAuth libraries hold secrets. */
  readonly cause?: unknown
}> {}

/** The message of an error and of the error at the root of it. */
export const describe = (error: unknown): string => {
  const messages = [error, ...causesOf(error).map(({ message }) => message)].filter(
    (text) => typeof text === "string" && text !== ""
  )
  return [...new Set([...messages.slice(0, 1), ...messages.slice(-1)])].join(": ") || "no reason was given"
}

/** Blames a failure on code that the user supplied. */
export const blame =
  (what: string) =>
  (cause: unknown): Failure =>
    new Failure({ reason: `${what}: ${describe(cause)}`, cause })
