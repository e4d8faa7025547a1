/**
 * Where a person's logins are kept, one for each server URL. Provide one of these Layers to a client's Layer. Without
 * one, each client keeps its login in memory. Grants that need no person never use the store.
 *
 * If new tokens cannot be saved, the client logs a warning, and every client in that process uses them. It tries again
 * every five seconds and when it closes. A refresh starts only under the store's lock, and once it has begun it runs to
 * its end, even if its client closes.
 */
import * as Context from "#effect/Context"
import type * as FileSystem from "#effect/FileSystem"
import * as Layer from "#effect/Layer"
import type * as Path from "#effect/Path"
import type * as KeyValueStore from "#effect/persistence/KeyValueStore"
import type { Login } from "./internal/Login.js"
import { OAuthStoreFailed } from "./internal/stores/stored.js"
import type { Service } from "./internal/stores/Service.js"
import { file, keyValue, memory } from "./internal/stores/stores.js"

export { type Login, OAuthStoreFailed, type Service }

/** The store. A client uses it if it is there, so it does not show among the client's requirements. */
export class OAuthStore extends Context.Service<OAuthStore, Service>()("effect-mcp-client/OAuthStore") {}

/**
 * Keeps logins for as long as the Layer lives. It is a new store each time that it is provided, so clients share one only
 * if it is provided once, around them all.
 *
 * ```ts
 * const Clients = Layer.provide(Layer.merge(Notes, Search), OAuthStore.layerMemory)
 * ```
 */
export const layerMemory: Layer.Layer<OAuthStore> = Layer.fresh(Layer.effect(OAuthStore, memory))

/**
 * Keeps each login under a key that begins `effect-mcp-client/oauth/`, in the `KeyValueStore` that each use of this
 * Layer is given. Processes that share it take turns to refresh, if each of its reads sees the writes that have ended.
 *
 * ```ts
 * const Logins = Layer.provide(OAuthStore.layerKeyValueStore, KeyValueStore.layerMemory)
 * ```
 */
export const layerKeyValueStore: Layer.Layer<OAuthStore, never, KeyValueStore.KeyValueStore> = Layer.fresh(
  Layer.effect(OAuthStore, keyValue)
)

/**
 * Keeps logins in one JSON file that only its owner can read. Processes may share it: `<path>.lock` is held for the
 * whole of a refresh, and expires ten seconds after its holder dies. A damaged file is reported and never overwritten.
 * The file and its folder are made at the first login.
 *
 * ```ts
 * const Notes = McpClient.layerHttp(url, { auth: OAuth.deviceCode() })
 * const Client = Layer.provide(Notes, OAuthStore.layerFile("logins.json"))
 * ```
 *
 * It has mode 0600, or its folder's permissions on Windows, and is not encrypted. It holds tokens, the DPoP key and the
 * secret of a dynamic registration, but no secret from your options. A file of a later version is not overwritten
 * either.
 */
export const layerFile = (path: string): Layer.Layer<OAuthStore, never, FileSystem.FileSystem | Path.Path> =>
  Layer.effect(OAuthStore, file(path))
