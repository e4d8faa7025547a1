/** What the subpath `node` takes from `@effect/platform-node`. */
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import type { HttpClient } from "@effect/platform/HttpClient"
import * as Effect from "effect/Effect"
import type { Scope } from "effect/Scope"
import type { AgentOptions } from "node:https"

/** It is not built from the platform's Layer, which Effect would share with the program's other clients. */
export const httpClient = (options: AgentOptions): Effect.Effect<HttpClient, never, Scope> =>
  Effect.provideServiceEffect(
    NodeHttpClient.make,
    NodeHttpClient.HttpAgent,
    NodeHttpClient.makeAgent({ keepAlive: true, ...options })
  )
