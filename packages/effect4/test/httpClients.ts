/** The clients that docs/effect4.md recommends on Node. */
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"

export { setHeader } from "effect/http/HttpClientRequest"

export const nodeClient = NodeHttpClient.layerNodeHttpOptions({ keepAlive: true })

export const trusting = (ca: Buffer) => NodeHttpClient.layerNodeHttpOptions({ ca })

/** A proxy needs Effect 4's undici, which does not load on Node 20. */
export const throughProxy = undefined
