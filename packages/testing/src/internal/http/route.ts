/** What a fake server answers at one URL. */
import type * as Effect from "#effect/Effect"
import type { HttpRequest } from "#server/streamable"

export type { HttpRequest }

/** A failure stands for one of the network. */
export type Answer = Effect.Effect<Response, Error>

export interface Route {
  readonly url: URL
  readonly handle: (request: HttpRequest) => Answer
}

export const empty = (status: number, headers: Record<string, string> = {}): Response =>
  new Response(null, { status, headers })

/** An error with the code that Node would give it, by which a client knows that nothing was sent. */
export const networkError = (code: "ENOTFOUND" | "ECONNREFUSED", message: string): Error =>
  Object.assign(new Error(message), { code })

/** Where the metadata of a server is: its path comes after the well-known one (RFC 8414 and RFC 9728). */
export const wellKnown = (name: string, url: URL): URL =>
  new URL(`/.well-known/${name}${url.pathname.replace(/\/$/, "")}`, url)
