// What the benchmark needs of Effect 3. It is in this folder so that `effect` is that major.
import * as NodeContext from "@effect/platform-node/NodeContext"
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import * as Command from "@effect/platform/Command"

export * as KeyValueStore from "@effect/platform/KeyValueStore"
export * as Effect from "effect/Effect"
export * as Layer from "effect/Layer"
export * as ManagedRuntime from "effect/ManagedRuntime"
export * as Stream from "effect/Stream"

export const Services = NodeContext.layer
export const Http = NodeHttpClient.layerUndici
export const commandOf = ({ args, command }) => Command.make(command, ...args)
