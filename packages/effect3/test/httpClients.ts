/** The clients that docs/reference/transports.md recommends on Node. */
/* oxlint-disable import/namespace -- the linter cannot see what `Undici` re-exports from a CommonJS package */
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import * as Undici from "@effect/platform-node/Undici"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { LookupFunction } from "node:net"

export { setHeader } from "@effect/platform/HttpClientRequest"

export const nodeClient = NodeHttpClient.layerUndici

const through = (make: () => Undici.Dispatcher) =>
  Layer.provide(
    NodeHttpClient.layerUndiciWithoutDispatcher,
    Layer.scoped(
      NodeHttpClient.Dispatcher,
      Effect.acquireRelease(Effect.sync(make), (dispatcher) => Effect.promise(() => dispatcher.destroy()))
    )
  )

export const trusting = (ca: Buffer) => through(() => new Undici.Agent({ connect: { ca } }))

export const resolvingWith = (lookup: LookupFunction) =>
  Effect.provideServiceEffect(NodeHttpClient.make, NodeHttpClient.HttpAgent, NodeHttpClient.makeAgent({ lookup }))

export const throughProxy = (url: string) => through(() => new Undici.ProxyAgent(url))
