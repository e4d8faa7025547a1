// What the benchmark needs of Effect 4. It is in this folder so that `effect` is that major.
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import * as NodeServices from "@effect/platform-node/NodeServices"
import * as ChildProcess from "effect/process/ChildProcess"

export * as Effect from "effect/Effect"
export * as Layer from "effect/Layer"
export * as ManagedRuntime from "effect/ManagedRuntime"
export * as Stream from "effect/Stream"
export * as KeyValueStore from "effect/persistence/KeyValueStore"

export const Services = NodeServices.layer
// Its undici does not load on Node 20.
export const Http = NodeHttpClient.layerNodeHttpOptions({ keepAlive: true })
export const commandOf = ({ args, command, env }) => ChildProcess.make(command, args, { env })
