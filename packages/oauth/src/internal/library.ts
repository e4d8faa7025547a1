/**
 * The bridge to `oauth4webapi`, which writes and signs requests. It never sends one: its `fetch` hands the request
 * back, so that it goes out on the caller's fiber, through the platform's `HttpClient`.
 */
import * as Effect from "#effect/Effect"
import type * as OAuth4WebApi from "oauth4webapi"
import { describe, Failure } from "./Failure.js"
import type { OAuthRequest } from "./http.js"

export type Library = typeof OAuth4WebApi

/** Runs a step that needs the library, which is loaded on first need. `what` completes "could not". */
export const withLibrary = <A>(what: string, step: (oauth: Library) => Promise<A> | A): Effect.Effect<A, Failure> =>
  Effect.tryPromise({
    try: () => import("oauth4webapi").then(step),
    catch: (error) => new Failure({ reason: `could not ${what}: ${describe(error)}` })
  })

type Fetching = OAuth4WebApi.HttpRequestOptions<string, OAuth4WebApi.ProtectedResourceRequestBody>

/** The request that one of the library's functions would send, when it is called with the options given to `write`. */
export const compose = (
  what: string,
  write: (oauth: Library, options: Fetching) => Promise<Response>
): Effect.Effect<OAuthRequest, Failure> =>
  withLibrary(
    what,
    (oauth) =>
      new Promise<OAuthRequest>((resolve, reject) => {
        write(oauth, {
          // Every URL has passed a check of our own, which lets http through on loopback.
          [oauth.allowInsecureRequests]: true,
          [oauth.customFetch]: (url, { body, headers: written }) => {
            // The library names itself as the agent.
            const { "user-agent": _, ...headers } = written
            const text = body instanceof URLSearchParams ? body.toString() : typeof body === "string" ? body : undefined
            resolve({ url: new URL(url), headers, body: text })
            return Promise.resolve(new Response())
          }
        }).catch(reject)
      })
  )
