/** The seam between the stdio transport, which starts a process, and `Sandbox.layer`, which knows how to confine one. */
import * as Context from "#effect/Context"
import type { Program } from "#common/process"
import type { ProcessExited, SpawnFailed } from "../../RpcError.js"

/** What a confined server may reach. A path may be relative to the server's folder, or start with `~`. */
export interface Sandbox {
  /** By default it reads all that its user may, and writes only to a temporary folder of its own. */
  readonly filesystem?:
    | {
        /** The files and folders that it may write. */
        readonly allowWrite?: ReadonlyArray<string> | undefined
        /** Those inside `allowWrite` that it still may not write. */
        readonly denyWrite?: ReadonlyArray<string> | undefined
        /** The files and folders that it may not read. */
        readonly denyRead?: ReadonlyArray<string> | undefined
        /** Those inside `denyRead` that it may read after all. */
        readonly allowRead?: ReadonlyArray<string> | undefined
      }
    | undefined
  /** By default it reaches no host. */
  readonly network?:
    | {
        /** The hosts that it may reach, such as `api.example.com`, `*.example.com` or `127.0.0.1:5432`. */
        readonly allowedDomains?: ReadonlyArray<string> | undefined
        /** Those among `allowedDomains` that it still may not reach. */
        readonly deniedDomains?: ReadonlyArray<string> | undefined
      }
    | undefined
}

export type Problem = Pick<SpawnFailed, "reason" | "description">

export interface Invocation {
  readonly program: Program
  readonly env: Readonly<Record<string, string>>
}

export interface Terms {
  /** The server gets only what they all allow. */
  readonly sandboxes: ReadonlyArray<Sandbox>
  /** The milliseconds from SIGTERM to SIGKILL. */
  readonly termGrace: number
}

export interface Confinement {
  /** What to start in place of a server. */
  readonly wrap: (server: Invocation, terms: Terms) => Invocation | Problem
  /** Why the server never ran, if that is what an exit means. */
  readonly explain: (exit: ProcessExited) => Problem | undefined
}

export const Confinement: Context.Service<Confinement, Confinement> = Context.Service("effect-mcp-client/Confinement")

export const unavailable: Confinement = {
  wrap: () => ({
    reason: "NotConfined",
    description: "it is to run in a sandbox. Provide `Sandbox.layer()` from effect-mcp-client/node"
  }),
  explain: () => undefined
}
