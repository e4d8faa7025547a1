/** The clients that docs/reference/transports.md recommends on Node. */
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import * as Effect from "effect/Effect"
import type { LookupFunction } from "node:net"

export { setHeader } from "effect/http/HttpClientRequest"

export const nodeClient = NodeHttpClient.layerNodeHttpOptions({ keepAlive: true })

export const trusting = (ca: Buffer) => NodeHttpClient.layerNodeHttpOptions({ ca })

export const resolvingWith = (lookup: LookupFunction) =>
  Effect.provideServiceEffect(
    NodeHttpClient.makeNodeHttp,
    NodeHttpClient.HttpAgent,
    NodeHttpClient.makeAgent({ lookup })
  )

/** A proxy needs Effect 4's undici, which does not load on Node 20. */
export const throughProxy = undefined
